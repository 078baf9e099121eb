// Takes the commands, knows whether the core is busy, and counts clocks and saturations.
//
// `busy_o` falls, and `done_o` pulses, only once the last write has reached its memory.
`default_nettype none

module qloom_control (
    input  wire        clk_i,
    input  wire        rst_ni,
    input  wire        start_i,      // the three commands, as pulses
    input  wire        stop_i,
    input  wire        clear_i,
    output reg         start_o,      // to the first lane: the commands that were not ignored
    output reg         clear_o,
    output reg         stopping_o,
    input  wire        working_i,    // from the last lane: some lane is busy,
    input  wire [5:0]  saturated_i,  // and so many updates saturated
    output reg         busy_o,
    output wire        done_o,
    output reg  [47:0] cycles_o,
    output reg  [39:0] saturations_o
);
  localparam DRAIN = 5;  // clocks from the end of a lane's work to its last write

  reg running_q, working_q;
  reg [5:0] saturated_q;
  wire ended = busy_o && working_q && !working_i;

  qloom_delay #(.DEPTH(DRAIN)) u_done (
      .clk_i(clk_i), .rst_ni(rst_ni), .data_i(ended), .data_o(done_o));

  always @(posedge clk_i) begin
    start_o     <= !busy_o && start_i && !clear_i;
    clear_o     <= !busy_o && clear_i;
    busy_o      <= busy_o ? !done_o : start_i || clear_i;
    running_q   <= start_o || running_q && !ended;
    stopping_o  <= busy_o && (stopping_o || stop_i);
    working_q   <= working_i;
    saturated_q <= busy_o ? saturated_i : 6'd0;

    if (running_q) cycles_o <= cycles_o + 1'b1;
    saturations_o <= saturations_o + {34'd0, saturated_q};
    if (!rst_ni || clear_o) {cycles_o, saturations_o} <= 0;
    if (!rst_ni) {start_o, clear_o, busy_o, running_q, stopping_o, saturated_q} <= 0;
  end
endmodule

`default_nettype wire
