// An LFSR for each slot. The slot comes at clock 0 and its word at clock 2. The word leaps only if
// `leap_i` is high at clock LEAP, so the draws do not depend on how often a slot passes through.
`default_nettype none

module qloom_random #(
    parameter SLOTS     = 32,
    parameter SLOT_BITS = 5,
    parameter LEAP      = 3    // at least 3
) (
    input  wire                 clk_i,
    input  wire [SLOT_BITS-1:0] slot_i,
    output wire [63:0]          word_o,
    input  wire                 leap_i,

    input  wire                 host_sel_i,  // the window, as in qloom_lane_regs
    input  wire                 host_we_i,
    input  wire [21:0]          host_index_i,
    input  wire [31:0]          host_wdata_i,
    output wire [31:0]          host_rdata_o
);
  wire [63:0] leapt, next;
  wire [SLOT_BITS-1:0] wslot;

  qloom_random_regs #(.SLOTS(SLOTS), .SLOT_BITS(SLOT_BITS)) u_regs (
      .clk_i(clk_i), .slot_i(slot_i), .rng_o(word_o), .we_i(leap_i), .wslot_i(wslot), .rng_i(next),
      .host_sel_i(host_sel_i), .host_we_i(host_we_i), .host_index_i(host_index_i),
      .host_wdata_i(host_wdata_i), .host_rdata_o(host_rdata_o));

  qloom_lfsr u_lfsr (.word_i(word_o), .word_o(leapt));

  qloom_delay #(.WIDTH(64), .DEPTH(LEAP - 2)) u_next (
      .clk_i(clk_i), .rst_ni(1'b1), .data_i(leapt), .data_o(next));
  qloom_delay #(.WIDTH(SLOT_BITS), .DEPTH(LEAP)) u_wslot (
      .clk_i(clk_i), .rst_ni(1'b1), .data_i(slot_i), .data_o(wslot));
endmodule

`default_nettype wire
