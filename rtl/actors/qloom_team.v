// The actors' common counters, and the halts that they call: at a limit, for a target copy, or on a
// stop. It also makes the passes that copy and that clear the tables.
//
// A halt falls between two turns, exactly. Later turns that had set out are dropped at clock 2,
// before they change anything. Their answers stay where they are, so once the answers to all
// actions are in, the turns begin again as if there had been no halt.
`default_nettype none

module qloom_team #(
    parameter STATE_BITS  = 4,
    parameter ACTION_BITS = 3,
    parameter SLOT_BITS   = 5,
    parameter CELL_BITS   = 1 + STATE_BITS + ACTION_BITS
) (
    input  wire                  clk_i,
    input  wire                  rst_ni,
    input  wire                  start_i,          // as in qloom_agent
    input  wire                  clear_i,
    input  wire                  stopping_i,
    output wire                  busy_o,
    input  wire                  target_i,
    input  wire [SLOT_BITS-1:0]  last_slot_i,
    input  wire [STATE_BITS-1:0] last_state_i,
    input  wire [23:0]           target_period_i,
    input  wire [31:0]           update_limit_i,
    input  wire [31:0]           episode_limit_i,

    output reg                   run_o,            // to and from qloom_turns
    output reg  [SLOT_BITS-1:0]  next_o,
    input  wire                  turn_i,           // clock 1
    output reg                   turn_o,           // clock 2: the same, unless there was a halt
    output wire                  take_o,           // clock 2: and none comes now, so it counts
    output reg                   taken_o,          // clock 3: the same
    input  wire                  learn_i,          // clock 3: it makes an update
    input  wire                  ended_i,          // clock 3: and ends an episode
    input  wire                  answered_i,       // an observation has come
    output wire [3:0]            updates_o,        // modulo 16

    output reg                   copy_o,           // copy the row of `sweep_o`
    output reg                   clear_o,          // zero that row, and that cell
    output reg  [CELL_BITS-1:0]  sweep_o,          // a state, in the low bits

    input  wire                  host_sel_i,       // the window, as in qloom_lane_regs
    input  wire                  host_we_i,
    input  wire [21:0]           host_index_i,
    input  wire [31:0]           host_wdata_i,
    output reg  [31:0]           host_rdata_o
);
  wire [31:0] updates, episodes;
  wire [23:0] since_copy;
  wire last_update, last_episode, last_of_period, updates_done, episodes_done, unused_reached;
  wire unused = &{1'b0, host_index_i};
  reg [3:0] we_q;
  reg decide_q, copied_q;

  qloom_tally u_updates (
      .clk_i(clk_i), .limit_i(update_limit_i), .step_i(learn_i), .zero_i(1'b0), .we_i(we_q[1]),
      .wdata_i(host_wdata_i), .settle_i(decide_q), .count_o(updates), .last_o(last_update),
      .reached_o(updates_done));
  qloom_tally u_episodes (
      .clk_i(clk_i), .limit_i(episode_limit_i), .step_i(ended_i), .zero_i(1'b0), .we_i(we_q[2]),
      .wdata_i(host_wdata_i), .settle_i(decide_q), .count_o(episodes), .last_o(last_episode),
      .reached_o(episodes_done));
  qloom_tally #(.WIDTH(24)) u_since_copy (
      .clk_i(clk_i), .limit_i(target_period_i), .step_i(learn_i && target_i), .zero_i(copied_q),
      .we_i(we_q[3]), .wdata_i(host_wdata_i[23:0]), .settle_i(decide_q), .count_o(since_copy),
      .last_o(last_of_period), .reached_o(unused_reached));

  // A run is stretches of turns. After each it drains, and then decides whether to go on.
  reg running_q, draining_q, update_halts_q, episode_halts_q, update_copies_q;
  reg [SLOT_BITS:0] awaited_q;

  wire copy = learn_i && update_copies_q;
  wire halt = learn_i && update_halts_q || ended_i && episode_halts_q;
  wire drained = draining_q && awaited_q == 0 && !taken_o && !copy_o;
  wire go_on = !updates_done && !episodes_done && !stopping_i;

  assign take_o = turn_o && !halt;
  assign busy_o = running_q || clear_o;
  assign updates_o = updates[3:0];

  always @(posedge clk_i) begin
    running_q  <= start_i || running_q && !(decide_q && !go_on);
    run_o      <= decide_q ? go_on : run_o && !halt && !stopping_i;
    draining_q <= start_i || run_o && (halt || stopping_i) || draining_q && !drained;
    decide_q   <= drained;
    turn_o     <= turn_i && run_o && !halt && !stopping_i;
    taken_o    <= take_o;
    awaited_q  <= awaited_q + {{SLOT_BITS{answered_i && !taken_o}}, answered_i != taken_o};

    update_halts_q  <= last_update || target_i && last_of_period;
    episode_halts_q <= last_episode;
    update_copies_q <= target_i && last_of_period;

    copied_q <= copy;
    copy_o   <= copied_q || copy_o && sweep_o[STATE_BITS-1:0] != last_state_i;
    clear_o  <= clear_i || clear_o && !(&sweep_o);
    sweep_o  <= copy_o || clear_o ? sweep_o + 1'b1 : {CELL_BITS{1'b0}};

    if (taken_o) next_o <= next_o == 0 ? last_slot_i : next_o - 1'b1;
    if (start_i && next_o > last_slot_i) next_o <= last_slot_i;
    if (we_q[0]) next_o <= host_wdata_i[SLOT_BITS-1:0];

    we_q <= host_sel_i && host_we_i ? 4'd1 << host_index_i[1:0] : 4'd0;
    if (host_sel_i)
      case (host_index_i[1:0])
        0: host_rdata_o <= {{32 - SLOT_BITS{1'b0}}, next_o};
        1: host_rdata_o <= updates;
        2: host_rdata_o <= episodes;
        3: host_rdata_o <= {8'd0, since_copy};
      endcase

    if (!rst_ni)
      {running_q, run_o, draining_q, decide_q, turn_o, taken_o, awaited_q, copied_q, copy_o, clear_o} <= 0;
  end

  initial next_o = 0;
endmodule

`default_nettype wire
