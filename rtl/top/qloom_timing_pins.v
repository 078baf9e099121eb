// Puts a register on every port of a design under test, behind two pins and a clock.
//
// Inputs come from one shift register and outputs fold into another, so nothing is optimised away
// and no pin pulls the logic towards the edge of the die. It does nothing useful on a board.
`default_nettype none

module qloom_timing_pins #(
    parameter INPUTS  = 2,  // the design's input bits: at least 2
    parameter OUTPUTS = 1   // its output bits
) (
    input  wire               clk_i,     // the clock
    input  wire               serial_i,  // feeds every input
    output wire               serial_o,  // depends on every output
    output reg  [INPUTS-1:0]  in_o,      // to the design's inputs
    input  wire [OUTPUTS-1:0] out_i      // from the design's outputs
);
  reg [INPUTS-1:0] chain_q;
  reg [OUTPUTS-1:0] out_q, fold_q;

  always @(posedge clk_i) begin
    chain_q <= {chain_q[INPUTS-2:0], serial_i};
    // Not a plain copy, which synthesis would merge with the chain and with the design's registers.
    in_o    <= in_o ^ chain_q;
    out_q   <= out_i;
    fold_q  <= fold_q << 1 ^ out_q;
  end

  assign serial_o = fold_q[OUTPUTS-1];
endmodule

`default_nettype wire
