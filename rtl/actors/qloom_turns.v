// Gives actors their turns in a fixed order, from the last slot down and round again, one a clock
// at best. A turn waits for its actor's answer, so no delay can change the order.
//
// The turn is a token that passes between neighbours, which keeps wide logic out of its loop. It
// pauses for a clock between two turns that update the same cell, as qloom_cells requires.
`default_nettype none

module qloom_turns #(
    parameter SLOTS     = 32,
    parameter SLOT_BITS = 5
) (
    input  wire                 clk_i,
    input  wire                 run_i,          // while low, every actor counts as answered
    input  wire [SLOT_BITS-1:0] first_i,        // and the token waits here
    input  wire [SLOT_BITS-1:0] last_slot_i,
    input  wire                 forget_i,       // the host may have changed any last action

    input  wire                 acted_i,        // an actor's action has left,
    input  wire [SLOT_BITS-1:0] acted_slot_i,
    input  wire                 same_i,         // for the same cell as the one before it
    input  wire                 answered_i,     // two clocks after that, or later
    input  wire [SLOT_BITS-1:0] answered_slot_i,

    output reg  [SLOT_BITS-1:0] slot_o,         // clock 0
    output reg                  turn_o          // clock 1: that slot had its turn
);
  localparam [SLOTS-1:0] NONE = 0, FIRST = 1;

  reg [SLOTS-1:0] token_q, paused_q, answered_q, same_q, last_q;

  wire [SLOTS-1:0] going = token_q & answered_q;
  wire [SLOTS-1:0] coming = going >> 1 | (going[0] ? last_q : NONE);
  wire [SLOTS-1:0] acted = acted_i ? FIRST << acted_slot_i : NONE;

  integer n;
  always @* begin
    slot_o = 0;
    for (n = 0; n < SLOTS; n = n + 1) slot_o = slot_o | n[SLOT_BITS-1:0] & {SLOT_BITS{token_q[n]}};
  end

  always @(posedge clk_i) begin
    last_q     <= FIRST << last_slot_i;
    turn_o     <= |going;
    token_q    <= token_q & ~answered_q | coming & ~same_q | paused_q;
    paused_q   <= coming & same_q;
    answered_q <= answered_q & ~token_q | (answered_i ? FIRST << answered_slot_i : NONE);
    same_q     <= same_q & ~acted | (same_i ? acted : NONE);
    if (!run_i) begin
      {turn_o, token_q} <= 0;
      paused_q   <= FIRST << first_i;
      answered_q <= ~NONE;
    end
    if (forget_i) same_q <= ~NONE;
  end
endmodule

`default_nettype wire
