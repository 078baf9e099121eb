// Independent learners that share one pipeline. Observations come in, in any order of slots, and
// each is answered by that slot's next action or by a request for a reset.
//
// No stage ever stalls: queues at both ends absorb back-pressure. The clock numbers below count
// from the sequencer's output.
`default_nettype none

module qloom_agent #(
    parameter STATE_BITS  = 4,
    parameter ACTIONS     = 8,
    parameter ACTION_BITS = 3,
    parameter SLOTS       = 32,
    parameter SLOT_BITS   = 5,
    parameter Q_BITS      = 18
) (
    input  wire                  clk_i,
    input  wire                  rst_ni,

    input  wire                  observation_valid_i,  // always taken
    input  wire [SLOT_BITS-1:0]  observation_slot_i,
    input  wire [STATE_BITS-1:0] observation_state_i,
    input  wire [Q_BITS-1:0]     observation_reward_i,
    input  wire                  observation_terminated_i,
    input  wire                  observation_truncated_i,

    output wire                  action_valid_o,
    input  wire                  action_ready_i,
    output wire [SLOT_BITS-1:0]  action_slot_o,
    output wire [STATE_BITS-1:0] action_state_o,       // zero in a reset
    output wire [ACTION_BITS-1:0] action_index_o,      // zero in a reset
    output wire                  action_reset_o,

    input  wire                  start_i,              // from and to qloom_control
    input  wire                  clear_i,
    input  wire                  stopping_i,
    output wire                  parked_o,
    output wire                  cleared_o,
    output wire                  saturated_o,

    input  wire [1:0]            rule_i,               // the registers of these names
    input  wire                  nearest_i,
    input  wire                  by_episode_i,
    input  wire [SLOT_BITS-1:0]  last_slot_i,
    input  wire [STATE_BITS-1:0] last_state_i,
    input  wire [ACTION_BITS:0]  actions_i,
    input  wire [15:0]           step_limit_i,
    input  wire [23:0]           target_period_i,
    input  wire [23:0]           schedule_period_i,
    input  wire [31:0]           update_limit_i,
    input  wire [31:0]           episode_limit_i,

    input  wire                  host_we_i,            // the windows, as in qloom_regs
    input  wire [21:0]           host_index_i,
    input  wire [31:0]           host_wdata_i,
    input  wire random_sel_i, schedule_sel_i, episode_sel_i, progress_sel_i,
    input  wire log_sel_i, allowed_sel_i, q_a_sel_i, q_b_sel_i,
    output wire [31:0] random_rdata_o, schedule_rdata_o, episode_rdata_o, progress_rdata_o,
    output wire [31:0] log_rdata_o, allowed_rdata_o, q_a_rdata_o, q_b_rdata_o
);
  localparam ROUTE = 6, WRITE = 10 + ACTION_BITS, LEAVE = WRITE + 1;
  localparam ROW_BITS = SLOT_BITS + STATE_BITS;

  wire target = rule_i[0], double = rule_i[1];

  // Clock 0: the pass.
  wire wake_0, observe_0, resume_0, copy_0, clear_0, again, again_copy;
  wire [SLOT_BITS-1:0] slot_0, leave_slot;
  wire [STATE_BITS-1:0] state_0, leave_state;
  wire [Q_BITS+1:0] data_0;

  qloom_sequencer #(
      .STATE_BITS(STATE_BITS), .SLOTS(SLOTS), .SLOT_BITS(SLOT_BITS), .DATA_BITS(Q_BITS + 2)
  ) u_sequencer (
      .clk_i(clk_i), .rst_ni(rst_ni), .start_i(start_i), .clear_i(clear_i),
      .last_slot_i(last_slot_i), .last_state_i(last_state_i), .cleared_o(cleared_o),
      .observation_i(observation_valid_i), .observation_slot_i(observation_slot_i),
      .observation_state_i(observation_state_i),
      .observation_data_i({observation_reward_i, observation_terminated_i, observation_truncated_i}),
      .again_i(again), .again_copy_i(again_copy), .again_slot_i(leave_slot),
      .again_state_i(leave_state),
      .wake_o(wake_0), .observe_o(observe_0), .resume_o(resume_0), .copy_o(copy_0),
      .clear_o(clear_0), .slot_o(slot_0), .state_o(state_0), .data_o(data_0));

  wire observe_2, copy_2, clear_2, terminated_2, truncated_2;
  wire [SLOT_BITS-1:0] slot_1, slot_2;
  wire [STATE_BITS-1:0] state_2;
  wire [Q_BITS-1:0] reward_2;

  qloom_delay #(.WIDTH(3), .DEPTH(2)) u_kind_2 (
      .clk_i(clk_i), .rst_ni(rst_ni),
      .data_i({observe_0, copy_0, clear_0}), .data_o({observe_2, copy_2, clear_2}));
  qloom_delay #(.WIDTH(2 * SLOT_BITS)) u_slot (
      .clk_i(clk_i), .rst_ni(1'b1), .data_i({slot_0, slot_1}), .data_o({slot_1, slot_2}));
  qloom_delay #(.WIDTH(STATE_BITS + Q_BITS + 2), .DEPTH(2)) u_observation_2 (
      .clk_i(clk_i), .rst_ni(1'b1),
      .data_i({state_0, data_0}), .data_o({state_2, reward_2, terminated_2, truncated_2}));

  // Clocks 2 to 5: the learner's own registers.
  wire [63:0] word_2;
  wire [16:0] alpha_2, gamma_2, epsilon_3;
  wire [STATE_BITS-1:0] previous_2, state_3;
  wire [3:0] entry_3;
  wire learn_3, ended_3, in_episode_3, finished_5, copy_5, act_6;

  qloom_random #(.SLOTS(SLOTS), .SLOT_BITS(SLOT_BITS), .LEAP(ROUTE)) u_random (
      .clk_i(clk_i), .slot_i(slot_0), .word_o(word_2), .leap_i(act_6),
      .host_sel_i(random_sel_i), .host_we_i(host_we_i), .host_index_i(host_index_i),
      .host_wdata_i(host_wdata_i), .host_rdata_o(random_rdata_o));

  qloom_episode #(
      .SLOTS(SLOTS), .SLOT_BITS(SLOT_BITS), .STATE_BITS(STATE_BITS), .Q_BITS(Q_BITS)
  ) u_episode (
      .clk_i(clk_i), .rst_ni(rst_ni), .step_limit_i(step_limit_i), .slot_i(slot_0),
      .observed_i(observe_2), .state_i(state_2), .reward_i(reward_2), .terminated_i(terminated_2),
      .truncated_i(truncated_2), .previous_o(previous_2), .learn_o(learn_3), .ended_o(ended_3),
      .state_o(state_3), .in_episode_o(in_episode_3), .entry_i(entry_3),
      .host_sel_i(episode_sel_i), .log_sel_i(log_sel_i), .host_we_i(host_we_i),
      .host_index_i(host_index_i), .host_wdata_i(host_wdata_i), .host_rdata_o(episode_rdata_o),
      .log_rdata_o(log_rdata_o));

  qloom_schedule #(.SLOTS(SLOTS), .SLOT_BITS(SLOT_BITS)) u_schedule (
      .clk_i(clk_i), .rst_ni(rst_ni), .period_i(schedule_period_i), .slot_i(slot_0),
      .alpha_o(alpha_2), .gamma_o(gamma_2), .tick_i(by_episode_i ? ended_3 : learn_3),
      .epsilon_o(epsilon_3),
      .host_sel_i(schedule_sel_i), .host_we_i(host_we_i), .host_index_i(host_index_i),
      .host_wdata_i(host_wdata_i), .host_rdata_o(schedule_rdata_o));

  qloom_progress #(.SLOTS(SLOTS), .SLOT_BITS(SLOT_BITS)) u_progress (
      .clk_i(clk_i), .rst_ni(rst_ni), .target_i(target), .target_period_i(target_period_i),
      .update_limit_i(update_limit_i), .episode_limit_i(episode_limit_i), .slot_i(slot_1),
      .learn_i(learn_3), .ended_i(ended_3), .entry_o(entry_3), .finished_o(finished_5),
      .copy_o(copy_5),
      .host_sel_i(progress_sel_i), .host_we_i(host_we_i), .host_index_i(host_index_i),
      .host_wdata_i(host_wdata_i), .host_rdata_o(progress_rdata_o));

  // Clocks 4 to WRITE: the rows, the update and the next action.
  wire [ACTIONS*Q_BITS-1:0] row_a_4, row_b_4;
  wire [ACTIONS-1:0] allowed_4;
  wire same_state_3, write, in_b, saturated, acted;
  wire [ROW_BITS-1:0] write_row;
  wire [ACTION_BITS-1:0] write_action, action;
  wire [Q_BITS-1:0] value;

  qloom_delay u_same_state (
      .clk_i(clk_i), .rst_ni(1'b1), .data_i(state_2 == previous_2), .data_o(same_state_3));
  qloom_delay #(.DEPTH(WRITE - 3)) u_write (
      .clk_i(clk_i), .rst_ni(rst_ni), .data_i(learn_3), .data_o(write));
  qloom_delay #(.WIDTH(ROW_BITS), .DEPTH(WRITE - 2)) u_write_row (
      .clk_i(clk_i), .rst_ni(1'b1), .data_i({slot_2, previous_2}), .data_o(write_row));

  qloom_q_tables #(
      .STATE_BITS(STATE_BITS), .ACTIONS(ACTIONS), .ACTION_BITS(ACTION_BITS), .SLOTS(SLOTS),
      .SLOT_BITS(SLOT_BITS), .Q_BITS(Q_BITS)
  ) u_tables (
      .clk_i(clk_i), .rst_ni(rst_ni), .row_i({slot_2, state_2}), .copy_i(copy_2),
      .clear_i(clear_2), .row_a_o(row_a_4), .row_b_o(row_b_4), .allowed_o(allowed_4),
      .we_i(write), .in_b_i(in_b), .wrow_i(write_row), .waction_i(write_action), .value_i(value),
      .q_a_sel_i(q_a_sel_i), .q_b_sel_i(q_b_sel_i), .allowed_sel_i(allowed_sel_i),
      .host_we_i(host_we_i), .host_index_i(host_index_i), .host_wdata_i(host_wdata_i),
      .q_a_rdata_o(q_a_rdata_o), .q_b_rdata_o(q_b_rdata_o), .allowed_rdata_o(allowed_rdata_o));

  qloom_learner #(
      .ACTIONS(ACTIONS), .ACTION_BITS(ACTION_BITS), .SLOTS(SLOTS), .SLOT_BITS(SLOT_BITS),
      .Q_BITS(Q_BITS), .WRITE(WRITE)
  ) u_learner (
      .clk_i(clk_i), .target_i(target), .double_i(double), .nearest_i(nearest_i),
      .actions_i(actions_i), .slot_i(slot_0), .word_i(word_2), .alpha_i(alpha_2),
      .gamma_i(terminated_2 ? 17'd0 : gamma_2), .reward_i(reward_2), .epsilon_i(epsilon_3),
      .self_loop_i(learn_3 && same_state_3), .row_a_i(row_a_4), .row_b_i(row_b_4),
      .allowed_i(allowed_4), .in_b_o(in_b), .cell_o(write_action), .value_o(value),
      .saturated_o(saturated), .action_o(action), .acted_i(acted), .acted_slot_i(leave_slot));

  assign saturated_o = write && saturated;

  // Clock LEAVE: to the environment, round again, or to rest.
  wire reset;

  qloom_router #(.LEAVE(LEAVE)) u_router (
      .clk_i(clk_i), .rst_ni(rst_ni), .stopping_i(stopping_i),
      .pass_i(wake_0 || observe_0 || resume_0), .wake_i(wake_0), .in_episode_i(in_episode_3),
      .finished_i(finished_5), .copy_i(copy_5), .will_act_o(act_6), .act_o(acted),
      .reset_o(reset), .again_o(again), .copy_o(again_copy), .park_o(parked_o));

  qloom_delay #(.WIDTH(SLOT_BITS)) u_leave_slot (
      .clk_i(clk_i), .rst_ni(1'b1), .data_i(write_row[STATE_BITS+:SLOT_BITS]), .data_o(leave_slot));
  qloom_delay #(.WIDTH(STATE_BITS), .DEPTH(LEAVE - 3)) u_leave_state (
      .clk_i(clk_i), .rst_ni(1'b1), .data_i(state_3), .data_o(leave_state));

  qloom_fifo #(.WIDTH(ROW_BITS + ACTION_BITS + 1), .DEPTH_BITS(SLOT_BITS)) u_actions (
      .clk_i(clk_i), .rst_ni(rst_ni), .push_i(acted || reset),
      .data_i({leave_slot, {leave_state, action} & {STATE_BITS + ACTION_BITS{acted}}, reset}),
      .valid_o(action_valid_o), .ready_i(action_ready_i),
      .data_o({action_slot_o, action_state_o, action_index_o, action_reset_o}));
endmodule

`default_nettype wire
