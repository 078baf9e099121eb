# Timing for qloom_core built alone, with virtual pins. It has one clock and needs no exceptions, so
# inside a larger design that design's own clock constraint is enough.
create_clock -name aclk -period 6.25 [get_ports aclk]
derive_clock_uncertainty
set_input_delay -clock aclk 1.5 [remove_from_collection [all_inputs] [get_ports aclk]]
set_output_delay -clock aclk 1.5 [all_outputs]
