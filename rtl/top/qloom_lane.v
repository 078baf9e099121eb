// One lane of qloom_core: an agent, its on-chip environment and, if it is the only one, the streams.
//
// The lanes stand in a ring, through which the bus's accesses and the commands pass with a register
// in each lane. So no wire but the reset has to cross the chip in one clock.
`default_nettype none

module qloom_lane #(
    parameter LANE        = 0,  // its number; the rest as in qloom_core
    parameter LANES       = 1,
    parameter SHARED      = 0,
    parameter STATE_BITS  = 4,
    parameter ACTIONS     = 8,
    parameter ACTION_BITS = 3,
    parameter SLOTS       = 32,
    parameter SLOT_BITS   = 5,
    parameter Q_BITS      = 18,
    parameter COLUMNS     = 512,
    parameter IMAGES      = ""
) (
    input  wire        clk_i,
    input  wire        rst_ni,

    input  wire [60:0] access_i,     // the ring, as in qloom_lane_regs
    output wire [60:0] access_o,
    input  wire [31:0] rdata_i,
    output wire [31:0] rdata_o,
    input  wire [2:0]  command_i,    // {start, clear, stopping}, as in qloom_control
    output reg  [2:0]  command_o,
    input  wire        working_i,    // some lane so far is busy
    output reg         working_o,
    input  wire [5:0]  saturated_i,  // in so many of them an update saturated
    output reg  [5:0]  saturated_o,

    output wire [31:0] m_axis_tdata,
    output wire [7:0]  m_axis_tid,
    output wire        m_axis_tvalid,
    input  wire        m_axis_tready,
    input  wire [63:0] s_axis_tdata,
    input  wire [7:0]  s_axis_tid,
    input  wire        s_axis_tvalid,
    output wire        s_axis_tready,
    output wire        stream_error_o
);
  reg own_reset_nq;
  wire rst_n = LANES > 1 ? own_reset_nq : rst_ni;

  initial own_reset_nq = 1'b0;
  (* keep *) always @(posedge clk_i) own_reset_nq <= rst_ni;

  wire host_we, nearest, by_episode, frozen, wants_outside;
  wire [1:0] rule;
  wire [4:0] start_bits;
  wire [6:0] actions;
  wire [10:0] learners;
  wire [15:0] step_limit;
  wire [16:0] states;
  wire [21:0] host_index;
  wire [23:0] target_period, schedule_period;
  wire [31:0] update_limit, episode_limit, host_wdata;
  wire
      agent_random_sel, transfer_random_sel, schedule_sel, episode_sel, progress_sel, log_sel,
      start_threshold_sel, start_successor_sel, allowed_sel, spans_sel, outcome_threshold_sel,
      outcome_successor_sel, outcome_reward_sel, q_a_sel, q_b_sel, team_sel, backlog_sel,
      answer_sel, choice_sel;
  wire [31:0]
      agent_random_rdata, transfer_random_rdata, schedule_rdata, episode_rdata, progress_rdata,
      log_rdata, start_threshold_rdata, start_successor_rdata, allowed_rdata, spans_rdata,
      outcome_threshold_rdata, outcome_successor_rdata, outcome_reward_rdata, q_a_rdata, q_b_rdata,
      team_rdata, backlog_rdata, answer_rdata, choice_rdata;

  qloom_lane_regs #(
      .LANE(LANE), .LANES(LANES), .SHARED(SHARED), .SLOT_BITS(SLOT_BITS), .STATE_BITS(STATE_BITS),
      .ACTION_BITS(ACTION_BITS)
  ) u_regs (
      .clk_i(clk_i), .rst_ni(rst_n), .access_i(access_i), .access_o(access_o), .rdata_i(rdata_i),
      .rdata_o(rdata_o), .rule_o(rule), .nearest_o(nearest), .by_episode_o(by_episode),
      .frozen_o(frozen), .outside_o(wants_outside),
      .learners_o(learners), .states_o(states), .actions_o(actions), .step_limit_o(step_limit),
      .target_period_o(target_period), .schedule_period_o(schedule_period),
      .update_limit_o(update_limit), .episode_limit_o(episode_limit), .start_bits_o(start_bits),
      .we_o(host_we), .index_o(host_index), .wdata_o(host_wdata),
      .agent_random_sel_o(agent_random_sel), .agent_random_rdata_i(agent_random_rdata),
      .transfer_random_sel_o(transfer_random_sel), .transfer_random_rdata_i(transfer_random_rdata),
      .schedule_sel_o(schedule_sel), .schedule_rdata_i(schedule_rdata), .episode_sel_o(episode_sel),
      .episode_rdata_i(episode_rdata), .progress_sel_o(progress_sel),
      .progress_rdata_i(progress_rdata), .log_sel_o(log_sel), .log_rdata_i(log_rdata),
      .start_threshold_sel_o(start_threshold_sel), .start_threshold_rdata_i(start_threshold_rdata),
      .start_successor_sel_o(start_successor_sel), .start_successor_rdata_i(start_successor_rdata),
      .allowed_sel_o(allowed_sel), .allowed_rdata_i(allowed_rdata), .spans_sel_o(spans_sel),
      .spans_rdata_i(spans_rdata), .outcome_threshold_sel_o(outcome_threshold_sel),
      .outcome_threshold_rdata_i(outcome_threshold_rdata),
      .outcome_successor_sel_o(outcome_successor_sel),
      .outcome_successor_rdata_i(outcome_successor_rdata),
      .outcome_reward_sel_o(outcome_reward_sel), .outcome_reward_rdata_i(outcome_reward_rdata),
      .q_a_sel_o(q_a_sel), .q_a_rdata_i(q_a_rdata), .q_b_sel_o(q_b_sel), .q_b_rdata_i(q_b_rdata),
      .team_sel_o(team_sel), .team_rdata_i(team_rdata), .backlog_sel_o(backlog_sel),
      .backlog_rdata_i(backlog_rdata), .answer_sel_o(answer_sel), .answer_rdata_i(answer_rdata),
      .choice_sel_o(choice_sel), .choice_rdata_i(choice_rdata));

  // Learners fill the lanes in order, so this one runs all of its slots, some, or none.
  localparam [10:0] HERE = LANE;
  localparam LAST_SLOT = SLOTS - 1;

  reg [10:0] last_learner_q;
  reg [SLOT_BITS-1:0] last_slot_q;
  reg [STATE_BITS-1:0] last_state_q;
  reg in_use_q, start_q, saturated_q;
  wire busy, saturated;
  wire outside = LANES == 1 && wants_outside;
  wire unused = &{1'b0, states, actions};

  always @(posedge clk_i) begin
    last_learner_q <= learners - 1'b1;
    in_use_q <= LANE == 0 || last_learner_q >> SLOT_BITS > HERE - 1'b1;
    last_slot_q <= last_learner_q >> SLOT_BITS == HERE
        ? last_learner_q[SLOT_BITS-1:0] : LAST_SLOT[SLOT_BITS-1:0];
    last_state_q <= states[STATE_BITS-1:0] - 1'b1;

    command_o   <= command_i;
    start_q     <= command_i[2] && in_use_q;
    working_o   <= working_i || busy;
    saturated_q <= saturated;
    saturated_o <= saturated_i + {5'd0, saturated_q};
    if (!rst_n) {command_o, start_q, working_o, saturated_q, saturated_o} <= 0;
  end

  // The agent.
  wire action_valid, action_reset, observation_valid, observation_terminated, observation_truncated;
  wire [SLOT_BITS-1:0] action_slot, observation_slot;
  wire [STATE_BITS-1:0] action_state, observation_state;
  wire [ACTION_BITS-1:0] action_index;
  wire [Q_BITS-1:0] observation_reward;

  qloom_agent #(
      .STATE_BITS(STATE_BITS), .ACTIONS(ACTIONS), .ACTION_BITS(ACTION_BITS), .SLOTS(SLOTS),
      .SLOT_BITS(SLOT_BITS), .Q_BITS(Q_BITS), .SHARED(SHARED), .IMAGES(IMAGES)
  ) u_agent (
      .clk_i(clk_i), .rst_ni(rst_n),
      .observation_valid_i(observation_valid), .observation_slot_i(observation_slot),
      .observation_state_i(observation_state), .observation_reward_i(observation_reward),
      .observation_terminated_i(observation_terminated),
      .observation_truncated_i(observation_truncated),
      .action_valid_o(action_valid), .action_slot_o(action_slot), .action_state_o(action_state),
      .action_index_o(action_index), .action_reset_o(action_reset),
      .start_i(start_q), .clear_i(command_o[1]), .stopping_i(command_o[0]), .busy_o(busy),
      .saturated_o(saturated), .frozen_i(frozen),
      .last_slot_i(last_slot_q), .last_state_i(last_state_q), .actions_i(actions[ACTION_BITS:0]),
      .rule_i(rule), .nearest_i(nearest), .by_episode_i(by_episode), .step_limit_i(step_limit),
      .target_period_i(target_period), .schedule_period_i(schedule_period),
      .update_limit_i(update_limit), .episode_limit_i(episode_limit),
      .host_we_i(host_we), .host_index_i(host_index), .host_wdata_i(host_wdata),
      .random_sel_i(agent_random_sel), .random_rdata_o(agent_random_rdata),
      .schedule_sel_i(schedule_sel), .schedule_rdata_o(schedule_rdata), .episode_sel_i(episode_sel),
      .episode_rdata_o(episode_rdata), .progress_sel_i(progress_sel),
      .progress_rdata_o(progress_rdata), .log_sel_i(log_sel), .log_rdata_o(log_rdata),
      .allowed_sel_i(allowed_sel), .allowed_rdata_o(allowed_rdata), .q_a_sel_i(q_a_sel),
      .q_a_rdata_o(q_a_rdata), .q_b_sel_i(q_b_sel), .q_b_rdata_o(q_b_rdata),
      .team_sel_i(team_sel), .team_rdata_o(team_rdata), .backlog_sel_i(backlog_sel),
      .backlog_rdata_o(backlog_rdata), .answer_sel_i(answer_sel), .answer_rdata_o(answer_rdata),
      .choice_sel_i(choice_sel), .choice_rdata_o(choice_rdata));

  // The two environments, of which `outside` chooses one.
  wire chip_valid, chip_terminated, port_valid, port_terminated, port_truncated;
  wire [SLOT_BITS-1:0] chip_slot, port_slot;
  wire [STATE_BITS-1:0] chip_state, port_state;
  wire [Q_BITS-1:0] chip_reward, port_reward;

  qloom_transfer #(
      .STATE_BITS(STATE_BITS), .ACTION_BITS(ACTION_BITS), .SLOTS(SLOTS), .SLOT_BITS(SLOT_BITS),
      .Q_BITS(Q_BITS), .COLUMNS(COLUMNS)
  ) u_transfer (
      .clk_i(clk_i), .rst_ni(rst_n), .start_bits_i(start_bits),
      .action_valid_i(action_valid && !outside), .action_slot_i(action_slot),
      .action_state_i(action_state), .action_index_i(action_index), .action_reset_i(action_reset),
      .observation_valid_o(chip_valid), .observation_slot_o(chip_slot),
      .observation_state_o(chip_state), .observation_reward_o(chip_reward),
      .observation_terminated_o(chip_terminated),
      .host_we_i(host_we), .host_index_i(host_index), .host_wdata_i(host_wdata),
      .random_sel_i(transfer_random_sel), .random_rdata_o(transfer_random_rdata),
      .spans_sel_i(spans_sel), .spans_rdata_o(spans_rdata), .threshold_sel_i(outcome_threshold_sel),
      .threshold_rdata_o(outcome_threshold_rdata), .successor_sel_i(outcome_successor_sel),
      .successor_rdata_o(outcome_successor_rdata), .reward_sel_i(outcome_reward_sel),
      .reward_rdata_o(outcome_reward_rdata), .start_threshold_sel_i(start_threshold_sel),
      .start_threshold_rdata_o(start_threshold_rdata), .start_successor_sel_i(start_successor_sel),
      .start_successor_rdata_o(start_successor_rdata));

  qloom_streams #(
      .STATE_BITS(STATE_BITS), .ACTION_BITS(ACTION_BITS), .SLOT_BITS(SLOT_BITS), .Q_BITS(Q_BITS)
  ) u_streams (
      .aclk(clk_i), .aresetn(rst_n), .last_state_i(last_state_q), .error_o(stream_error_o),
      .action_valid_i(action_valid && outside), .action_slot_i(action_slot),
      .action_state_i(action_state), .action_index_i(action_index), .action_reset_i(action_reset),
      .m_axis_tdata(m_axis_tdata), .m_axis_tid(m_axis_tid), .m_axis_tvalid(m_axis_tvalid),
      .m_axis_tready(m_axis_tready), .s_axis_tdata(s_axis_tdata), .s_axis_tid(s_axis_tid),
      .s_axis_tvalid(s_axis_tvalid), .s_axis_tready(s_axis_tready),
      .observation_valid_o(port_valid), .observation_slot_o(port_slot),
      .observation_state_o(port_state), .observation_reward_o(port_reward),
      .observation_terminated_o(port_terminated), .observation_truncated_o(port_truncated));

  assign observation_valid = chip_valid || port_valid;
  assign observation_slot = outside ? port_slot : chip_slot;
  assign observation_state = outside ? port_state : chip_state;
  assign observation_reward = outside ? port_reward : chip_reward;
  assign observation_terminated = outside ? port_terminated : chip_terminated;
  assign observation_truncated = outside && port_truncated;
endmodule

`default_nettype wire
