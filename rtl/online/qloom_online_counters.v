// What a host watches: counters that wrap, and a running mean of the reward. Learning uses none.
//
// Each reward moves the mean 1/1,024 of the way towards itself.
`default_nettype none

module qloom_online_counters #(
    parameter Q_BITS     = 16,  // width of a reward
    parameter COUNT_BITS = 32   // width of a counter: 2 to 32
) (
    input  wire              clk_i,          // the clock
    input  wire              clear_i,        // zero everything
    input  wire              observed_i,     // there was an observation
    input  wire              bad_i,          // it was bad
    input  wire              ended_i,        // it ended an episode
    input  wire              learnt_i,       // it makes an update
    input  wire              rewarded_i,     // it gave the reward for an action
    input  wire [Q_BITS-1:0] reward_i,       // that reward
    input  wire              saturated_i,    // an update's target was clipped
    output wire [31:0]       steps_o,        // observations
    output wire [31:0]       updates_o,      // those that made an update
    output wire [31:0]       episodes_o,     // those that ended an episode
    output wire [31:0]       bad_o,          // those that were bad
    output wire [31:0]       saturations_o,  // targets clipped
    output wire [31:0]       mean_o          // the mean reward's code, floored and sign-extended
);
  localparam COUNTERS = 5, SHIFT = 10;

  wire [COUNTERS-1:0] seen = {{4{observed_i}} & {1'b1, learnt_i, ended_i, bad_i}, saturated_i};
  wire [COUNTERS*32-1:0] counts;

  genvar n;
  generate
    for (n = 0; n < COUNTERS; n = n + 1) begin : g_counter
      reg seen_q;
      reg [31:0] count_q;

      always @(posedge clk_i) begin
        seen_q <= seen[n];
        if (seen_q) count_q[COUNT_BITS-1:0] <= count_q[COUNT_BITS-1:0] + 1'b1;
        if (clear_i) {seen_q, count_q} <= 0;
      end

      assign counts[n*32+:32] = count_q;
    end
  endgenerate

  assign {steps_o, updates_o, episodes_o, bad_o, saturations_o} = counts;

  // Observations are at least two clocks apart, so the subtraction has a clock of its own.
  reg [Q_BITS+SHIFT-1:0] sum_q;
  reg [Q_BITS:0] error_q;
  reg add_q;
  wire [Q_BITS-1:0] mean = sum_q[SHIFT+:Q_BITS];

  always @(posedge clk_i) begin
    add_q   <= observed_i && rewarded_i;
    error_q <= {reward_i[Q_BITS-1], reward_i} - {mean[Q_BITS-1], mean};
    if (add_q) sum_q <= sum_q + {{SHIFT - 1{error_q[Q_BITS]}}, error_q};
    if (clear_i) {add_q, sum_q} <= 0;
  end

  assign mean_o = {{33 - Q_BITS{mean[Q_BITS-1]}}, mean[Q_BITS-2:0]};
endmodule

`default_nettype wire
