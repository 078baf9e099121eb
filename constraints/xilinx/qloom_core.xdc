# Timing for qloom_core built out of context. It has one clock and needs no exceptions, so inside a
# larger design that design's own clock constraint is enough.
create_clock -name aclk -period 6.25 [get_ports aclk]
set_input_delay -clock aclk 1.5 [get_ports -filter {DIRECTION == IN && NAME != aclk}]
set_output_delay -clock aclk 1.5 [all_outputs]
