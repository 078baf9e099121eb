// One draw each clock from an alias table, whatever the number of outcomes.
//
// A distribution is 2^bits columns from `base_i`, a multiple of 2^bits. The lowest bits of the draw
// pick a column. Its top 24 pick side 0 if they are below the column's threshold, or else side 1.
// A certain outcome stands on both sides, so probabilities of 0 and 1 are exact.
`default_nettype none

module qloom_sampler #(
    parameter COLUMNS        = 512,  // at least 2
    parameter SUCCESSOR_BITS = 5,
    parameter Q_BITS         = 18,
    parameter COLUMN_BITS    = $clog2(COLUMNS)
) (
    input  wire                      clk_i,
    input  wire [COLUMN_BITS-1:0]    base_i,       // clock 0
    input  wire [4:0]                bits_i,       // clock 0
    input  wire [31:0]               draw_i,       // clock 0
    output wire [SUCCESSOR_BITS-1:0] successor_o,  // clock 4
    output wire [Q_BITS-1:0]         reward_o,     // clock 4

    input  wire                      host_we_i,    // the windows, as in qloom_lane_regs
    input  wire [21:0]               host_index_i,
    input  wire [31:0]               host_wdata_i,
    input  wire                      threshold_sel_i, successor_sel_i, reward_sel_i,
    output wire [31:0]               threshold_rdata_o, successor_rdata_o, reward_rdata_o
);
  reg [COLUMN_BITS-1:0] column_q;
  wire [23:0] threshold, chance;
  wire [2*SUCCESSOR_BITS-1:0] successors;
  wire [2*Q_BITS-1:0] rewards;
  wire unused = &{1'b0, draw_i};

  always @(posedge clk_i)
    column_q <= base_i | draw_i[COLUMN_BITS-1:0] & ~({COLUMN_BITS{1'b1}} << bits_i);

  qloom_rom #(.ROWS(COLUMNS), .WIDTH(24)) u_threshold (
      .clk_i(clk_i), .raddr_i(column_q), .row_o(threshold),
      .host_sel_i(threshold_sel_i), .host_we_i(host_we_i), .host_index_i(host_index_i),
      .host_wdata_i(host_wdata_i), .host_rdata_o(threshold_rdata_o));
  qloom_rom #(.ROWS(COLUMNS), .CELLS(2), .CELL_BITS(1), .WIDTH(SUCCESSOR_BITS)) u_successor (
      .clk_i(clk_i), .raddr_i(column_q), .row_o(successors),
      .host_sel_i(successor_sel_i), .host_we_i(host_we_i), .host_index_i(host_index_i),
      .host_wdata_i(host_wdata_i), .host_rdata_o(successor_rdata_o));
  qloom_rom #(.ROWS(COLUMNS), .CELLS(2), .CELL_BITS(1), .WIDTH(Q_BITS)) u_reward (
      .clk_i(clk_i), .raddr_i(column_q), .row_o(rewards),
      .host_sel_i(reward_sel_i), .host_we_i(host_we_i), .host_index_i(host_index_i),
      .host_wdata_i(host_wdata_i), .host_rdata_o(reward_rdata_o));
  qloom_delay #(.WIDTH(24), .DEPTH(3)) u_chance (
      .clk_i(clk_i), .rst_ni(1'b1), .data_i(draw_i[31:8]), .data_o(chance));

  reg side_q;
  reg [2*SUCCESSOR_BITS-1:0] successors_q;
  reg [2*Q_BITS-1:0] rewards_q;

  always @(posedge clk_i) begin
    side_q       <= chance >= threshold;
    successors_q <= successors;
    rewards_q    <= rewards;
  end

  assign successor_o =
      side_q ? successors_q[SUCCESSOR_BITS+:SUCCESSOR_BITS] : successors_q[0+:SUCCESSOR_BITS];
  assign reward_o = side_q ? rewards_q[Q_BITS+:Q_BITS] : rewards_q[0+:Q_BITS];
endmodule

`default_nettype wire
