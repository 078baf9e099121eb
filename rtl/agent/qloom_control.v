// Knows whether the core is busy, and counts clocks and saturations.
//
// A run ends when every learner has parked. `busy_o` falls, and `done_o` pulses, only once the last
// write has reached its memory.
`default_nettype none

module qloom_control #(
    parameter SLOT_BITS = 5
) (
    input  wire                 clk_i,
    input  wire                 rst_ni,
    input  wire                 start_i,      // the three commands, as pulses
    input  wire                 stop_i,
    input  wire                 clear_i,
    input  wire [SLOT_BITS-1:0] last_slot_i,  // of those that run
    input  wire                 parked_i,     // a learner has left the pipeline
    input  wire                 cleared_i,    // the last clear pass has entered it
    input  wire                 saturated_i,  // an update saturated
    output reg                  start_o,      // the commands that were not ignored
    output reg                  clear_o,
    output reg                  stopping_o,   // learners must park
    output reg                  busy_o,
    output wire                 done_o,
    output reg  [47:0]          cycles_o,
    output reg  [39:0]          saturations_o
);
  localparam DRAIN = 6;  // clocks from a clear pass to its write

  reg running_q, saturated_q;
  reg [SLOT_BITS-1:0] others_q;  // learners in the pipeline, less one
  wire all_parked = parked_i && others_q == 0;

  qloom_delay #(.DEPTH(DRAIN)) u_done (
      .clk_i(clk_i), .rst_ni(rst_ni), .data_i(all_parked || cleared_i), .data_o(done_o));

  always @(posedge clk_i) begin
    start_o     <= !busy_o && start_i && !clear_i;
    clear_o     <= !busy_o && clear_i;
    busy_o      <= busy_o ? !done_o : start_i || clear_i;
    running_q   <= start_o || running_q && !all_parked;
    stopping_o  <= busy_o && (stopping_o || stop_i);
    others_q    <= start_o ? last_slot_i : parked_i ? others_q - 1'b1 : others_q;
    saturated_q <= saturated_i;

    if (running_q) cycles_o <= cycles_o + 1'b1;
    if (saturated_q) saturations_o <= saturations_o + 1'b1;
    if (!rst_ni || clear_o) {cycles_o, saturations_o} <= 0;
    if (!rst_ni) {start_o, clear_o, busy_o, running_q, stopping_o, saturated_q} <= 0;
  end
endmodule

`default_nettype wire
