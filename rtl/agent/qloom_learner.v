// The learning step: from a row of Q values to the updated cell and the next action. One each clock.
//
// It remembers each slot's last action with that action's cells, so the tables need one read port.
// A slot has one action in flight at most, so nothing else can change those cells meanwhile.
`default_nettype none

module qloom_learner #(
    parameter ACTIONS     = 8,
    parameter ACTION_BITS = 3,
    parameter SLOTS       = 32,
    parameter SLOT_BITS   = 5,
    parameter Q_BITS      = 18,
    parameter WRITE       = 10 + ACTION_BITS  // the clock of the new value; not a choice
) (
    input  wire                      clk_i,
    input  wire                      target_i,      // the rule
    input  wire                      double_i,
    input  wire                      nearest_i,     // round to nearest
    input  wire [ACTION_BITS:0]      actions_i,     // how many the problem has

    input  wire [SLOT_BITS-1:0]      slot_i,        // clock 0
    input  wire [63:0]               word_i,        // clock 2: coin, tie-break, noise, exploration
    input  wire [16:0]               alpha_i,       // clock 2
    input  wire [16:0]               gamma_i,       // clock 2: zero after termination
    input  wire [Q_BITS-1:0]         reward_i,      // clock 2
    input  wire [16:0]               epsilon_i,     // clock 3
    input  wire                      self_loop_i,   // clock 3: the cell updated is in this row
    input  wire [ACTIONS*Q_BITS-1:0] row_a_i,       // clock 4
    input  wire [ACTIONS*Q_BITS-1:0] row_b_i,       // clock 4
    input  wire [ACTIONS-1:0]        allowed_i,     // clock 4

    output wire                      in_b_o,        // clock WRITE: the table to write
    output wire [ACTION_BITS-1:0]    cell_o,        // clock WRITE: the last action
    output wire [Q_BITS-1:0]         value_o,       // clock WRITE
    output wire                      saturated_o,   // clock WRITE
    output wire [ACTION_BITS-1:0]    action_o,      // clock WRITE + 1: the next action
    input  wire                      acted_i,       // clock WRITE + 1: it was taken,
    input  wire [SLOT_BITS-1:0]      acted_slot_i   // clock WRITE + 1: by this slot
);
  localparam ROWS = 4, UPDATE = WRITE - 8;  // the clocks at which these take their inputs

  // Clock 2: the last action.
  wire [ACTION_BITS-1:0] last;
  wire [Q_BITS-1:0] last_a, last_b, next_a, next_b;
  reg [SLOT_BITS-1:0] slot_q, acted_slot_q;

  always @(posedge clk_i) {slot_q, acted_slot_q} <= {slot_i, acted_slot_i};

  qloom_slot_word #(.SLOTS(SLOTS), .SLOT_BITS(SLOT_BITS), .WIDTH(ACTION_BITS + 2 * Q_BITS)) u_last (
      .clk_i(clk_i), .slot_i(slot_q), .data_o({last, last_a, last_b}),
      .we_i(acted_i), .data_i({action_o, next_a, next_b}), .wslot_i(acted_slot_q));

  wire in_b = double_i && word_i[63];
  wire [15:0] noise = nearest_i ? 16'h8000 : word_i[47:32];
  wire unused = &{1'b0, word_i[62:48]};

  // The update.
  wire [Q_BITS-1:0] q, reward, boot;
  wire [16:0] alpha, gamma;
  wire [15:0] late_noise;

  qloom_delay #(.WIDTH(2 * Q_BITS), .DEPTH(UPDATE - 2)) u_values (
      .clk_i(clk_i), .rst_ni(1'b1),
      .data_i({in_b ? last_b : last_a, reward_i}), .data_o({q, reward}));
  qloom_delay #(.WIDTH(50), .DEPTH(UPDATE - 2)) u_fractions (
      .clk_i(clk_i), .rst_ni(1'b1),
      .data_i({alpha_i, gamma_i, noise}), .data_o({alpha, gamma, late_noise}));
  qloom_delay #(.WIDTH(1 + ACTION_BITS), .DEPTH(WRITE - 2)) u_written (
      .clk_i(clk_i), .rst_ni(1'b1), .data_i({in_b, last}), .data_o({in_b_o, cell_o}));

  wire choose_b, value_b, double, stale, stale_in_b;
  wire [ACTION_BITS-1:0] tie, stale_cell;
  wire [Q_BITS-1:0] other;

  qloom_delay #(.WIDTH(4 + 2 * ACTION_BITS + Q_BITS), .DEPTH(ROWS - 2)) u_to_rows (
      .clk_i(clk_i), .rst_ni(1'b1),
      .data_i({target_i || in_b, target_i || double_i && !in_b, double_i, in_b,
               word_i[48+:ACTION_BITS], last, in_b ? last_a : last_b}),
      .data_o({choose_b, value_b, double, stale_in_b, tie, stale_cell, other}));
  qloom_delay #(.DEPTH(ROWS - 3)) u_stale (
      .clk_i(clk_i), .rst_ni(1'b1), .data_i(self_loop_i), .data_o(stale));

  qloom_bootstrap #(.ACTIONS(ACTIONS), .ACTION_BITS(ACTION_BITS), .Q_BITS(Q_BITS)) u_bootstrap (
      .clk_i(clk_i), .row_a_i(row_a_i), .row_b_i(row_b_i), .allowed_i(allowed_i),
      .choose_b_i(choose_b), .value_b_i(value_b), .tie_i(tie), .value_o(boot));

  qloom_update #(.Q_BITS(Q_BITS)) u_update (
      .clk_i(clk_i), .q_i(q), .reward_i(reward), .alpha_i(alpha), .gamma_i(gamma),
      .noise_i(late_noise), .boot_i(boot), .q_o(value_o), .saturated_o(saturated_o));

  // The next action.
  wire [ACTIONS-1:0] candidates;

  qloom_egreedy #(.ACTIONS(ACTIONS), .ACTION_BITS(ACTION_BITS)) u_egreedy (
      .clk_i(clk_i), .actions_i(actions_i), .draw_i(word_i[31:0]), .epsilon_i(epsilon_i),
      .allowed_i(allowed_i), .candidates_o(candidates));

  qloom_policy #(
      .ACTIONS(ACTIONS), .ACTION_BITS(ACTION_BITS), .Q_BITS(Q_BITS), .FRESH(WRITE - ROWS)
  ) u_policy (
      .clk_i(clk_i), .double_i(double), .row_a_i(row_a_i), .row_b_i(row_b_i), .tie_i(tie),
      .stale_i(stale), .cell_i(stale_cell), .in_b_i(stale_in_b), .other_i(other),
      .candidates_i(candidates), .fresh_i(value_o),
      .action_o(action_o), .a_o(next_a), .b_o(next_b));
endmodule

`default_nettype wire
