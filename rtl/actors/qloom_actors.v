// The part of qloom_agent that makes its slots actors, which share one pair of tables.
//
// Each update applies to its cell's newest value, in qloom_cells. The agent's tables are the late
// ones: they get each value 16 updates later, and give the bootstrap and the action. So an action
// need not wait for the update before it. qloom_agent says what each port carries; a number in a
// name is a clock.
`default_nettype none

module qloom_actors #(
    parameter STATE_BITS  = 4,
    parameter ACTIONS     = 8,
    parameter ACTION_BITS = 3,
    parameter SLOTS       = 32,
    parameter SLOT_BITS   = 5,
    parameter Q_BITS      = 18,
    parameter WRITE       = 10 + ACTION_BITS
) (
    input  wire                      clk_i, rst_ni, start_i, clear_i, stopping_i, frozen_i, target_i,
    output wire                      busy_o, saturated_o,
    input  wire [SLOT_BITS-1:0]      last_slot_i,
    input  wire [STATE_BITS-1:0]     last_state_i,
    input  wire [23:0]               target_period_i,
    input  wire [31:0]               update_limit_i, episode_limit_i,

    input  wire                      observation_valid_i,
    input  wire [SLOT_BITS-1:0]      observation_slot_i,
    input  wire [STATE_BITS-1:0]     observation_state_i,
    input  wire [Q_BITS+1:0]         observation_data_i,

    output wire [SLOT_BITS-1:0]      slot_0_o,
    output wire                      observe_2_o, copy_2_o, clear_2_o,
    output wire [STATE_BITS-1:0]     row_2_o,
    output wire [Q_BITS+1:0]         data_2_o,
    input  wire [STATE_BITS-1:0]     previous_2_i, state_3_i,
    input  wire [16:0]               alpha_2_i,
    input  wire                      in_b_2_i, learn_2_i, learn_3_i, ended_3_i, in_episode_3_i,
    input  wire                      double_4_i,
    input  wire [ACTIONS*Q_BITS-1:0] row_a_4_i, row_b_4_i,
    input  wire [ACTION_BITS-1:0]    tie_4_i,
    input  wire [ACTIONS-1:0]        candidates_5_i,
    output wire                      act_6_o,

    input  wire [Q_BITS+17:0]        sum_i,  // clock WRITE - 1: from qloom_backup, for a Q of zero
    output wire                      write_o, write_b_o,  // clock 2: the oldest update of the backlog
    output wire [STATE_BITS-1:0]     write_row_o,
    output wire [ACTION_BITS-1:0]    write_action_o,
    output wire [Q_BITS-1:0]         write_value_o,

    output wire                      act_o, reset_o,  // clock 5 + ACTION_BITS
    output wire [SLOT_BITS-1:0]      slot_o,
    output wire [STATE_BITS-1:0]     state_o,
    output wire [ACTION_BITS-1:0]    action_o,

    input  wire                      host_we_i,  // the windows, as in qloom_lane_regs
    input  wire [21:0]               host_index_i,
    input  wire [31:0]               host_wdata_i,
    input  wire team_sel_i, backlog_sel_i, answer_sel_i, choice_sel_i, newest_sel_i, newest_b_i,
    output wire [31:0] team_rdata_o, backlog_rdata_o, answer_rdata_o, choice_rdata_o, newest_rdata_o
);
  localparam LEAVE = 5 + ACTION_BITS, PAIR_BITS = STATE_BITS + ACTION_BITS, CELL_BITS = 1 + PAIR_BITS;

  // Clocks 0 to 2: whose turn it is, and what that actor did and saw.
  wire run, turn_1, turn_2, take_2, taken_3, held;
  wire [SLOT_BITS-1:0] first;
  wire [3:0] updates;
  wire [CELL_BITS-1:0] sweep;
  reg acted_q, same_q, known_q;
  reg [SLOT_BITS-1:0] acted_slot_q;
  reg [PAIR_BITS-1:0] pair_q;

  always @(posedge clk_i) begin
    {acted_q, acted_slot_q} <= {act_o || reset_o, slot_o};
    same_q  <= act_o && (!known_q || pair_q == {state_o, action_o});
    if (act_o) pair_q <= {state_o, action_o};
    known_q <= !start_i && (known_q || act_o);
  end

  qloom_turns #(.SLOTS(SLOTS), .SLOT_BITS(SLOT_BITS)) u_turns (
      .clk_i(clk_i), .run_i(run), .first_i(first), .last_slot_i(last_slot_i), .forget_i(start_i),
      .acted_i(acted_q), .acted_slot_i(acted_slot_q), .same_i(same_q),
      .answered_i(observation_valid_i), .answered_slot_i(observation_slot_i),
      .slot_o(slot_0_o), .turn_o(turn_1));

  qloom_team #(.STATE_BITS(STATE_BITS), .ACTION_BITS(ACTION_BITS), .SLOT_BITS(SLOT_BITS)) u_team (
      .clk_i(clk_i), .rst_ni(rst_ni), .start_i(start_i), .clear_i(clear_i), .stopping_i(stopping_i),
      .busy_o(busy_o), .target_i(target_i), .last_slot_i(last_slot_i), .last_state_i(last_state_i),
      .target_period_i(target_period_i), .update_limit_i(update_limit_i),
      .episode_limit_i(episode_limit_i), .run_o(run), .next_o(first), .turn_i(turn_1),
      .turn_o(turn_2), .take_o(take_2), .taken_o(taken_3), .learn_i(learn_3_i), .ended_i(ended_3_i),
      .answered_i(observation_valid_i), .updates_o(updates), .copy_o(copy_2_o), .clear_o(clear_2_o),
      .sweep_o(sweep),
      .host_sel_i(team_sel_i), .host_we_i(host_we_i), .host_index_i(host_index_i),
      .host_wdata_i(host_wdata_i), .host_rdata_o(team_rdata_o));

  wire [15:0] next_state;
  wire [31:0] reward;
  wire [5:0] last;
  wire [STATE_BITS+15:0] wide_state = {16'd0, observation_state_i};
  wire [Q_BITS+31:0] wide_reward = {{32{observation_data_i[Q_BITS+1]}}, observation_data_i[2+:Q_BITS]};
  wire [ACTION_BITS+5:0] wide_action = {6'd0, action_o};
  wire unused = &{1'b0, next_state, reward, last, wide_state, wide_reward, wide_action};

  qloom_answer_regs #(.SLOTS(SLOTS), .SLOT_BITS(SLOT_BITS)) u_answers (
      .clk_i(clk_i), .slot_i(slot_0_o), .held_o(held), .next_state_o(next_state), .reward_o(reward),
      .terminated_o(data_2_o[1]), .truncated_o(data_2_o[0]),
      .we_i(observation_valid_i), .wslot_i(observation_slot_i), .held_i(1'b1),
      .next_state_i(wide_state[15:0]), .reward_i(wide_reward[31:0]),
      .terminated_i(observation_data_i[1]), .truncated_i(observation_data_i[0]),
      .host_sel_i(answer_sel_i), .host_we_i(host_we_i), .host_index_i(host_index_i),
      .host_wdata_i(host_wdata_i), .host_rdata_o(answer_rdata_o));
  qloom_choice_regs #(.SLOTS(SLOTS), .SLOT_BITS(SLOT_BITS)) u_choices (
      .clk_i(clk_i), .slot_i(slot_0_o), .action_o(last),
      .we_i(act_o), .wslot_i(slot_o), .action_i(wide_action[5:0]),
      .host_sel_i(choice_sel_i), .host_we_i(host_we_i), .host_index_i(host_index_i),
      .host_wdata_i(host_wdata_i), .host_rdata_o(choice_rdata_o));

  assign observe_2_o = take_2 && held;
  assign row_2_o = turn_2 ? next_state[STATE_BITS-1:0] : sweep[STATE_BITS-1:0];
  assign data_2_o[2+:Q_BITS] = reward[Q_BITS-1:0];

  // Clock WRITE: the new value, on its way to the late tables.
  wire counted, written, waiting;
  wire [CELL_BITS-1:0] written_cell;
  wire [Q_BITS-1:0] value;

  qloom_cells #(.CELL_BITS(CELL_BITS), .Q_BITS(Q_BITS), .WRITE(WRITE)) u_cells (
      .clk_i(clk_i), .rst_ni(rst_ni), .cell_i({in_b_2_i, previous_2_i, last[ACTION_BITS-1:0]}),
      .alpha_i(alpha_2_i), .update_i(learn_3_i && !frozen_i), .sum_i(sum_i), .write_o(written),
      .cell_o(written_cell), .value_o(value), .saturated_o(saturated_o),
      .clear_i(clear_2_o), .clear_cell_i(sweep),
      .host_sel_i(newest_sel_i), .host_we_i(host_we_i),
      .host_index_i({{21 - PAIR_BITS{1'b0}}, newest_b_i, host_index_i[PAIR_BITS-1:0]}),
      .host_wdata_i(host_wdata_i), .host_rdata_o(newest_rdata_o));

  qloom_delay #(.DEPTH(WRITE - 3)) u_counted (
      .clk_i(clk_i), .rst_ni(rst_ni), .data_i(learn_3_i), .data_o(counted));

  qloom_backlog #(.STATE_BITS(STATE_BITS), .ACTION_BITS(ACTION_BITS), .Q_BITS(Q_BITS)) u_backlog (
      .clk_i(clk_i), .start_i(start_i), .updates_i(updates),
      .push_i(counted), .used_i(written), .cell_i(written_cell), .value_i(value),
      .pop_i(learn_2_i), .used_o(waiting), .cell_o({write_b_o, write_row_o, write_action_o}),
      .value_o(write_value_o),
      .host_sel_i(backlog_sel_i), .host_we_i(host_we_i), .host_index_i(host_index_i),
      .host_wdata_i(host_wdata_i), .host_rdata_o(backlog_rdata_o));

  assign write_o = learn_2_i && waiting;

  // Clock LEAVE: the next action, or a reset.
  wire unused_found, reset_6;
  wire [2*Q_BITS:0] unused_cells;

  qloom_greedy #(.ACTIONS(ACTIONS), .ACTION_BITS(ACTION_BITS), .Q_BITS(Q_BITS)) u_greedy (
      .clk_i(clk_i), .double_i(double_4_i), .row_a_i(row_a_4_i), .row_b_i(row_b_4_i),
      .tie_i(tie_4_i), .candidates_i(candidates_5_i), .found_o(unused_found), .action_o(action_o),
      .key_o(unused_cells[Q_BITS:0]), .a_o(unused_cells[Q_BITS+1+:Q_BITS]));

  qloom_delay #(.WIDTH(2), .DEPTH(3)) u_route_6 (
      .clk_i(clk_i), .rst_ni(rst_ni),
      .data_i({taken_3 && in_episode_3_i, taken_3 && !in_episode_3_i}), .data_o({act_6_o, reset_6}));
  qloom_delay #(.WIDTH(2), .DEPTH(LEAVE - 6)) u_route (
      .clk_i(clk_i), .rst_ni(rst_ni), .data_i({act_6_o, reset_6}), .data_o({act_o, reset_o}));
  qloom_delay #(.WIDTH(SLOT_BITS), .DEPTH(LEAVE)) u_slot (
      .clk_i(clk_i), .rst_ni(1'b1), .data_i(slot_0_o), .data_o(slot_o));
  qloom_delay #(.WIDTH(STATE_BITS), .DEPTH(LEAVE - 3)) u_state (
      .clk_i(clk_i), .rst_ni(1'b1), .data_i(state_3_i), .data_o(state_o));
endmodule

`default_nettype wire
