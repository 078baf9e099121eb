// The part of qloom_agent that makes its slots independent learners, served in any order.
//
// It remembers each slot's last action with that action's cells, so the tables need one read port.
// A slot has one action in flight at most, so nothing else can change those cells meanwhile.
// qloom_agent says what each port carries; a number in a name is a clock.
`default_nettype none

module qloom_learners #(
    parameter STATE_BITS  = 4,
    parameter ACTIONS     = 8,
    parameter ACTION_BITS = 3,
    parameter SLOTS       = 32,
    parameter SLOT_BITS   = 5,
    parameter Q_BITS      = 18,
    parameter WRITE       = 10 + ACTION_BITS,
    parameter ROW_BITS    = SLOT_BITS + STATE_BITS
) (
    input  wire                      clk_i, rst_ni, start_i, clear_i, stopping_i, frozen_i,
    output wire                      busy_o, saturated_o,
    input  wire [SLOT_BITS-1:0]      last_slot_i,
    input  wire [STATE_BITS-1:0]     last_state_i,

    input  wire                      observation_valid_i,
    input  wire [SLOT_BITS-1:0]      observation_slot_i,
    input  wire [STATE_BITS-1:0]     observation_state_i,
    input  wire [Q_BITS+1:0]         observation_data_i,

    output wire [SLOT_BITS-1:0]      slot_0_o,
    output wire                      observe_2_o, copy_2_o, clear_2_o,
    output wire [ROW_BITS-1:0]       row_2_o,
    output wire [Q_BITS+1:0]         data_2_o,
    output wire [Q_BITS-1:0]         old_2_o,
    input  wire [STATE_BITS-1:0]     previous_2_i, state_3_i,
    input  wire                      in_b_2_i, learn_3_i, in_episode_3_i, double_4_i,
    input  wire [ACTIONS*Q_BITS-1:0] row_a_4_i, row_b_4_i,
    input  wire [ACTION_BITS-1:0]    tie_4_i,
    input  wire [ACTIONS-1:0]        candidates_5_i,
    input  wire                      finished_5_i, copy_5_i,
    output wire                      act_6_o,

    input  wire [Q_BITS-1:0]         value_i,  // clock WRITE: from qloom_backup
    input  wire                      clipped_i,
    output wire                      write_o, write_b_o,  // clock WRITE: where that value goes
    output wire [ROW_BITS-1:0]       write_row_o,
    output wire [ACTION_BITS-1:0]    write_action_o,

    output wire                      act_o, reset_o,  // clock WRITE + 1
    output wire [SLOT_BITS-1:0]      slot_o,
    output wire [STATE_BITS-1:0]     state_o,
    output wire [ACTION_BITS-1:0]    action_o
);
  localparam LEAVE = WRITE + 1;

  // Clocks 0 to 2: the pass, and the slot's last action.
  wire wake_0, observe_0, resume_0, copy_0, clear_0, again, again_copy, parked;
  wire [SLOT_BITS-1:0] slot_1, slot_2, left_slot;
  wire [STATE_BITS-1:0] state_0, state_2;
  wire [Q_BITS+1:0] data_0;

  qloom_sequencer #(
      .STATE_BITS(STATE_BITS), .SLOTS(SLOTS), .SLOT_BITS(SLOT_BITS), .DATA_BITS(Q_BITS + 2)
  ) u_sequencer (
      .clk_i(clk_i), .rst_ni(rst_ni), .start_i(start_i), .clear_i(clear_i),
      .last_slot_i(last_slot_i), .last_state_i(last_state_i), .parked_i(parked), .busy_o(busy_o),
      .observation_i(observation_valid_i), .observation_slot_i(observation_slot_i),
      .observation_state_i(observation_state_i), .observation_data_i(observation_data_i),
      .again_i(again), .again_copy_i(again_copy), .again_slot_i(slot_o), .again_state_i(state_o),
      .wake_o(wake_0), .observe_o(observe_0), .resume_o(resume_0), .copy_o(copy_0),
      .clear_o(clear_0), .slot_o(slot_0_o), .state_o(state_0), .data_o(data_0));

  qloom_delay #(.WIDTH(3), .DEPTH(2)) u_kind_2 (
      .clk_i(clk_i), .rst_ni(rst_ni),
      .data_i({observe_0, copy_0, clear_0}), .data_o({observe_2_o, copy_2_o, clear_2_o}));
  qloom_delay #(.WIDTH(4 * SLOT_BITS)) u_slots (
      .clk_i(clk_i), .rst_ni(1'b1),
      .data_i({slot_0_o, slot_1, write_row_o[STATE_BITS+:SLOT_BITS], slot_o}),
      .data_o({slot_1, slot_2, slot_o, left_slot}));
  qloom_delay #(.WIDTH(STATE_BITS + Q_BITS + 2), .DEPTH(2)) u_observation_2 (
      .clk_i(clk_i), .rst_ni(1'b1), .data_i({state_0, data_0}), .data_o({state_2, data_2_o}));

  wire [ACTION_BITS-1:0] last;
  wire [Q_BITS-1:0] last_a, last_b, next_a, next_b;

  qloom_slot_word #(.SLOTS(SLOTS), .SLOT_BITS(SLOT_BITS), .WIDTH(ACTION_BITS + 2 * Q_BITS)) u_last (
      .clk_i(clk_i), .slot_i(slot_1), .data_o({last, last_a, last_b}),
      .we_i(act_o), .data_i({action_o, next_a, next_b}), .wslot_i(left_slot));

  assign row_2_o = {slot_2, state_2};
  assign old_2_o = in_b_2_i ? last_b : last_a;

  // Clock WRITE: the new value.
  wire update_3 = learn_3_i && !frozen_i;

  qloom_delay #(.DEPTH(WRITE - 3)) u_write (
      .clk_i(clk_i), .rst_ni(rst_ni), .data_i(update_3), .data_o(write_o));
  qloom_delay #(.WIDTH(1 + ROW_BITS + ACTION_BITS), .DEPTH(WRITE - 2)) u_cell (
      .clk_i(clk_i), .rst_ni(1'b1), .data_i({in_b_2_i, slot_2, previous_2_i, last}),
      .data_o({write_b_o, write_row_o, write_action_o}));

  assign saturated_o = write_o && clipped_i;

  // Clock LEAVE: the next action, and whether the learner takes it.
  wire same_state_3, stale_4, in_b_4;
  wire [ACTION_BITS-1:0] last_4;
  wire [Q_BITS-1:0] other_4;

  qloom_delay #(.WIDTH(2)) u_stale (
      .clk_i(clk_i), .rst_ni(1'b1),
      .data_i({state_2 == previous_2_i, update_3 && same_state_3}), .data_o({same_state_3, stale_4}));
  qloom_delay #(.WIDTH(1 + ACTION_BITS + Q_BITS), .DEPTH(2)) u_stale_cell (
      .clk_i(clk_i), .rst_ni(1'b1),
      .data_i({in_b_2_i, last, in_b_2_i ? last_a : last_b}), .data_o({in_b_4, last_4, other_4}));

  qloom_policy #(
      .ACTIONS(ACTIONS), .ACTION_BITS(ACTION_BITS), .Q_BITS(Q_BITS), .FRESH(WRITE - 4)
  ) u_policy (
      .clk_i(clk_i), .double_i(double_4_i), .row_a_i(row_a_4_i), .row_b_i(row_b_4_i),
      .tie_i(tie_4_i), .stale_i(stale_4), .cell_i(last_4), .in_b_i(in_b_4), .other_i(other_4),
      .candidates_i(candidates_5_i), .fresh_i(value_i),
      .action_o(action_o), .a_o(next_a), .b_o(next_b));

  qloom_router #(.LEAVE(LEAVE)) u_router (
      .clk_i(clk_i), .rst_ni(rst_ni), .stopping_i(stopping_i),
      .pass_i(wake_0 || observe_0 || resume_0), .wake_i(wake_0), .in_episode_i(in_episode_3_i),
      .finished_i(finished_5_i), .copy_i(copy_5_i), .will_act_o(act_6_o), .act_o(act_o),
      .reset_o(reset_o), .again_o(again), .copy_o(again_copy), .park_o(parked));

  qloom_delay #(.WIDTH(STATE_BITS), .DEPTH(LEAVE - 3)) u_state (
      .clk_i(clk_i), .rst_ni(1'b1), .data_i(state_3_i), .data_o(state_o));
endmodule

`default_nettype wire
