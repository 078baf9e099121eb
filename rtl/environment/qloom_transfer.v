// The on-chip environment: tables of outcomes and of start states, and an LFSR for each slot.
//
// It answers each action or reset six clocks later, and never stalls. A reset, and a step that
// terminates, give a start state. A reset has no reward. The agent does the truncating.
`default_nettype none

module qloom_transfer #(
    parameter STATE_BITS  = 4,
    parameter ACTION_BITS = 3,
    parameter SLOTS       = 32,
    parameter SLOT_BITS   = 5,
    parameter Q_BITS      = 18,
    parameter COLUMNS     = 512
) (
    input  wire                   clk_i,
    input  wire                   rst_ni,
    input  wire [4:0]             start_bits_i,  // the register

    input  wire                   action_valid_i,
    input  wire [SLOT_BITS-1:0]   action_slot_i,
    input  wire [STATE_BITS-1:0]  action_state_i,
    input  wire [ACTION_BITS-1:0] action_index_i,
    input  wire                   action_reset_i,

    output wire                   observation_valid_o,
    output wire [SLOT_BITS-1:0]   observation_slot_o,
    output wire [STATE_BITS-1:0]  observation_state_o,
    output wire [Q_BITS-1:0]      observation_reward_o,
    output wire                   observation_terminated_o,

    input  wire                   host_we_i,     // the windows, as in qloom_lane_regs
    input  wire [21:0]            host_index_i,
    input  wire [31:0]            host_wdata_i,
    input  wire random_sel_i, spans_sel_i, threshold_sel_i, successor_sel_i, reward_sel_i,
    input  wire start_threshold_sel_i, start_successor_sel_i,
    output wire [31:0] random_rdata_o, spans_rdata_o, threshold_rdata_o, successor_rdata_o,
    output wire [31:0] reward_rdata_o, start_threshold_rdata_o, start_successor_rdata_o
);
  localparam COLUMN_BITS = $clog2(COLUMNS);
  localparam LEAP = 3, ANSWER = 6;

  wire leap, reset;
  wire [63:0] word;

  qloom_delay #(.DEPTH(LEAP)) u_leap (
      .clk_i(clk_i), .rst_ni(rst_ni), .data_i(action_valid_i), .data_o(leap));
  qloom_delay #(.DEPTH(ANSWER - LEAP)) u_valid (
      .clk_i(clk_i), .rst_ni(rst_ni), .data_i(leap), .data_o(observation_valid_o));
  qloom_delay #(.WIDTH(SLOT_BITS + 1), .DEPTH(ANSWER)) u_slot (
      .clk_i(clk_i), .rst_ni(1'b1),
      .data_i({action_slot_i, action_reset_i}), .data_o({observation_slot_o, reset}));

  qloom_random #(.SLOTS(SLOTS), .SLOT_BITS(SLOT_BITS), .LEAP(LEAP)) u_random (
      .clk_i(clk_i), .slot_i(action_slot_i), .word_o(word), .leap_i(leap),
      .host_sel_i(random_sel_i), .host_we_i(host_we_i), .host_index_i(host_index_i),
      .host_wdata_i(host_wdata_i), .host_rdata_o(random_rdata_o));

  // A span is stored without the gap that the bus word has between its base and its bits.
  wire [COLUMN_BITS-1:0] base;
  wire [4:0] bits;
  wire [31:0] stored_span;

  qloom_rom #(.ROWS(1 << (STATE_BITS + ACTION_BITS)), .WIDTH(5 + COLUMN_BITS)) u_spans (
      .clk_i(clk_i), .raddr_i({action_state_i, action_index_i}), .row_o({bits, base}),
      .host_sel_i(spans_sel_i), .host_we_i(host_we_i), .host_index_i(host_index_i),
      .host_wdata_i({{27 - COLUMN_BITS{1'b0}}, host_wdata_i[28:24], host_wdata_i[COLUMN_BITS-1:0]}),
      .host_rdata_o(stored_span));

  assign spans_rdata_o =
      {3'd0, stored_span[COLUMN_BITS+:5], {24 - COLUMN_BITS{1'b0}}, stored_span[COLUMN_BITS-1:0]};

  wire [STATE_BITS:0] successor, start;
  wire [Q_BITS-1:0] reward;
  wire [31:0] unused_rdata;
  wire unused_reward;
  wire unused = &{1'b0, start[0], stored_span};

  qloom_sampler #(.COLUMNS(COLUMNS), .SUCCESSOR_BITS(STATE_BITS + 1), .Q_BITS(Q_BITS)) u_outcomes (
      .clk_i(clk_i), .base_i(base), .bits_i(bits), .draw_i(word[31:0]),
      .successor_o(successor), .reward_o(reward),
      .host_we_i(host_we_i), .host_index_i(host_index_i), .host_wdata_i(host_wdata_i),
      .threshold_sel_i(threshold_sel_i), .successor_sel_i(successor_sel_i),
      .reward_sel_i(reward_sel_i), .threshold_rdata_o(threshold_rdata_o),
      .successor_rdata_o(successor_rdata_o), .reward_rdata_o(reward_rdata_o));

  qloom_sampler #(.COLUMNS(1 << STATE_BITS), .SUCCESSOR_BITS(STATE_BITS + 1), .Q_BITS(1)) u_starts (
      .clk_i(clk_i), .base_i({STATE_BITS{1'b0}}), .bits_i(start_bits_i), .draw_i(word[63:32]),
      .successor_o(start), .reward_o(unused_reward),
      .host_we_i(host_we_i), .host_index_i(host_index_i), .host_wdata_i(host_wdata_i),
      .threshold_sel_i(start_threshold_sel_i), .successor_sel_i(start_successor_sel_i),
      .reward_sel_i(1'b0), .threshold_rdata_o(start_threshold_rdata_o),
      .successor_rdata_o(start_successor_rdata_o), .reward_rdata_o(unused_rdata));

  assign observation_state_o = reset || successor[0] ? start[STATE_BITS:1] : successor[STATE_BITS:1];
  assign observation_reward_o = reset ? {Q_BITS{1'b0}} : reward;
  assign observation_terminated_o = !reset && successor[0];
endmodule

`default_nettype wire
