// The Q-learning core: SLOTS independent learners on one pipeline, at one update a clock.
//
// The bus loads a problem of up to STATES x ACTIONS and each learner's settings. The learners then
// run against the on-chip environment, or against one on the stream ports. docs/core.md is the
// manual, and docs/registers.md the register map.
`default_nettype none

module qloom_core #(
    parameter STATES  = 16,   // 1 to 65,536
    parameter ACTIONS = 8,    // 1 to 64
    parameter SLOTS   = 32,   // 1 to 256; 22 + log2(ACTIONS) or more fill the pipeline
    parameter Q_BITS  = 24,   // 8 to 32: the width of Q values and rewards
    parameter COLUMNS = 512   // 2 to 2^20: room for outcomes, each pair's rounded up to a power of two
) (
    input  wire        aclk,
    input  wire        aresetn,        // synchronous; keeps tables and per-learner registers
    output reg         irq,            // high while a bit of `events` is set

    input  wire [25:0] s_axi_awaddr,   // AXI4-Lite: control, tables, counters and the episode log
    input  wire        s_axi_awvalid,
    output wire        s_axi_awready,
    input  wire [31:0] s_axi_wdata,
    input  wire [3:0]  s_axi_wstrb,
    input  wire        s_axi_wvalid,
    output wire        s_axi_wready,
    output wire [1:0]  s_axi_bresp,
    output wire        s_axi_bvalid,
    input  wire        s_axi_bready,
    input  wire [25:0] s_axi_araddr,
    input  wire        s_axi_arvalid,
    output wire        s_axi_arready,
    output wire [31:0] s_axi_rdata,
    output wire [1:0]  s_axi_rresp,
    output wire        s_axi_rvalid,
    input  wire        s_axi_rready,

    output wire [31:0] m_axis_tdata,   // actions, laid out in qloom_streams
    output wire [7:0]  m_axis_tid,
    output wire        m_axis_tvalid,
    input  wire        m_axis_tready,

    input  wire [63:0] s_axis_tdata,   // observations; with no outside environment, tie `tvalid` low
    input  wire [7:0]  s_axis_tid,
    input  wire        s_axis_tvalid,
    output wire        s_axis_tready
);
  localparam STATE_BITS = STATES > 1 ? $clog2(STATES) : 1;
  localparam ACTION_BITS = ACTIONS > 1 ? $clog2(ACTIONS) : 1;
  localparam SLOT_BITS = SLOTS > 1 ? $clog2(SLOTS) : 1;

  generate
    if (STATES < 1 || STATES > 65536) begin : g_check_states
      qloom_error_STATES_must_be_1_to_65536 u_error ();
    end
    if (ACTIONS < 1 || ACTIONS > 64) begin : g_check_actions
      qloom_error_ACTIONS_must_be_1_to_64 u_error ();
    end
    if (SLOTS < 1 || SLOTS > 256) begin : g_check_slots
      qloom_error_SLOTS_must_be_1_to_256 u_error ();
    end
    if (Q_BITS < 8 || Q_BITS > 32) begin : g_check_q_bits
      qloom_error_Q_BITS_must_be_8_to_32 u_error ();
    end
    if (COLUMNS < 2 || COLUMNS > 1 << 20) begin : g_check_columns
      qloom_error_COLUMNS_must_be_2_to_1048576 u_error ();
    end
    if (STATE_BITS + ACTION_BITS > 20 || SLOT_BITS + STATE_BITS + ACTION_BITS > 22) begin : g_check_size
      qloom_error_SLOTS_times_STATES_times_ACTIONS_exceeds_the_address_map u_error ();
    end
  endgenerate

  // The bus.
  wire request, write, partial, ack, refused, host_we;
  wire [23:0] word;
  wire [21:0] host_index;
  wire [31:0] wdata, rdata, host_wdata;

  qloom_axil u_axil (
      .aclk(aclk), .aresetn(aresetn), .s_axi_awaddr(s_axi_awaddr), .s_axi_awvalid(s_axi_awvalid),
      .s_axi_awready(s_axi_awready), .s_axi_wdata(s_axi_wdata), .s_axi_wstrb(s_axi_wstrb),
      .s_axi_wvalid(s_axi_wvalid), .s_axi_wready(s_axi_wready), .s_axi_bresp(s_axi_bresp),
      .s_axi_bvalid(s_axi_bvalid), .s_axi_bready(s_axi_bready), .s_axi_araddr(s_axi_araddr),
      .s_axi_arvalid(s_axi_arvalid), .s_axi_arready(s_axi_arready), .s_axi_rdata(s_axi_rdata),
      .s_axi_rresp(s_axi_rresp), .s_axi_rvalid(s_axi_rvalid), .s_axi_rready(s_axi_rready),
      .request_o(request), .write_o(write), .partial_o(partial), .word_o(word), .wdata_o(wdata),
      .ack_i(ack), .refused_i(refused), .rdata_i(rdata));

  wire start, stop, clear, busy, done, stream_error, nearest, by_episode, outside;
  wire [2:0] events;
  wire [1:0] rule;
  wire [4:0] start_bits;
  wire [6:0] actions;
  wire [8:0] learners;
  wire [15:0] step_limit;
  wire [16:0] states;
  wire [23:0] target_period, schedule_period;
  wire [31:0] update_limit, episode_limit;
  wire [39:0] saturations;
  wire [47:0] cycles;
  wire
      agent_random_sel, transfer_random_sel, schedule_sel, episode_sel, progress_sel, log_sel,
      start_threshold_sel, start_successor_sel, allowed_sel, spans_sel, outcome_threshold_sel,
      outcome_successor_sel, outcome_reward_sel, q_a_sel, q_b_sel;
  wire [31:0]
      agent_random_rdata, transfer_random_rdata, schedule_rdata, episode_rdata, progress_rdata,
      log_rdata, start_threshold_rdata, start_successor_rdata, allowed_rdata, spans_rdata,
      outcome_threshold_rdata, outcome_successor_rdata, outcome_reward_rdata, q_a_rdata, q_b_rdata;

  qloom_regs #(
      .STATES(STATES), .ACTIONS(ACTIONS), .SLOTS(SLOTS), .COLUMNS(COLUMNS), .STATE_BITS(STATE_BITS),
      .ACTION_BITS(ACTION_BITS)
  ) u_regs (
      .clk_i(aclk), .rst_ni(aresetn), .busy_i(busy), .request_i(request), .write_i(write),
      .partial_i(partial), .word_i(word), .wdata_i(wdata), .ack_o(ack), .refused_o(refused),
      .rdata_o(rdata),
      .id_i(32'h514C0001), .max_states_i(STATES), .max_actions_i(ACTIONS), .slots_i(SLOTS),
      .q_bits_i(Q_BITS), .columns_i(COLUMNS),
      .start_o(start), .stop_o(stop), .clear_o(clear), .status_i(busy), .cycles_i(cycles),
      .saturations_i(saturations), .done_i(done), .done_o(events[0]),
      .bus_error_i(ack && refused), .bus_error_o(events[1]),
      .stream_error_i(stream_error), .stream_error_o(events[2]),
      .rule_o(rule), .nearest_o(nearest), .by_episode_o(by_episode), .outside_o(outside),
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
      .q_a_sel_o(q_a_sel), .q_a_rdata_i(q_a_rdata), .q_b_sel_o(q_b_sel), .q_b_rdata_i(q_b_rdata));

  reg [SLOT_BITS-1:0] last_slot_q;
  reg [STATE_BITS-1:0] last_state_q;
  wire unused = &{1'b0, learners, states, actions};

  always @(posedge aclk) begin
    last_slot_q  <= learners[SLOT_BITS-1:0] - 1'b1;
    last_state_q <= states[STATE_BITS-1:0] - 1'b1;
    irq          <= aresetn && |events;
  end

  // The agent.
  wire begin_run, begin_clear, stopping, parked, cleared, saturated;
  wire action_valid, action_reset, observation_valid, observation_terminated, observation_truncated;
  wire [SLOT_BITS-1:0] action_slot, observation_slot;
  wire [STATE_BITS-1:0] action_state, observation_state;
  wire [ACTION_BITS-1:0] action_index;
  wire [Q_BITS-1:0] observation_reward;

  qloom_control #(.SLOT_BITS(SLOT_BITS)) u_control (
      .clk_i(aclk), .rst_ni(aresetn), .start_i(start), .stop_i(stop), .clear_i(clear),
      .last_slot_i(last_slot_q), .parked_i(parked), .cleared_i(cleared), .saturated_i(saturated),
      .start_o(begin_run), .clear_o(begin_clear), .stopping_o(stopping), .busy_o(busy),
      .done_o(done), .cycles_o(cycles), .saturations_o(saturations));

  qloom_agent #(
      .STATE_BITS(STATE_BITS), .ACTIONS(ACTIONS), .ACTION_BITS(ACTION_BITS), .SLOTS(SLOTS),
      .SLOT_BITS(SLOT_BITS), .Q_BITS(Q_BITS)
  ) u_agent (
      .clk_i(aclk), .rst_ni(aresetn),
      .observation_valid_i(observation_valid), .observation_slot_i(observation_slot),
      .observation_state_i(observation_state), .observation_reward_i(observation_reward),
      .observation_terminated_i(observation_terminated),
      .observation_truncated_i(observation_truncated),
      .action_valid_o(action_valid), .action_ready_i(m_axis_tready || !outside),
      .action_slot_o(action_slot), .action_state_o(action_state), .action_index_o(action_index),
      .action_reset_o(action_reset),
      .start_i(begin_run), .clear_i(begin_clear), .stopping_i(stopping), .parked_o(parked),
      .cleared_o(cleared), .saturated_o(saturated),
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
      .q_a_rdata_o(q_a_rdata), .q_b_sel_i(q_b_sel), .q_b_rdata_o(q_b_rdata));

  // The two environments, of which `outside` chooses one.
  wire chip_valid, chip_terminated, port_valid, port_terminated, port_truncated;
  wire [SLOT_BITS-1:0] chip_slot, port_slot;
  wire [STATE_BITS-1:0] chip_state, port_state;
  wire [Q_BITS-1:0] chip_reward, port_reward;

  qloom_transfer #(
      .STATE_BITS(STATE_BITS), .ACTION_BITS(ACTION_BITS), .SLOTS(SLOTS), .SLOT_BITS(SLOT_BITS),
      .Q_BITS(Q_BITS), .COLUMNS(COLUMNS)
  ) u_transfer (
      .clk_i(aclk), .rst_ni(aresetn), .start_bits_i(start_bits),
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
      .aclk(aclk), .aresetn(aresetn), .last_state_i(last_state_q), .error_o(stream_error),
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
