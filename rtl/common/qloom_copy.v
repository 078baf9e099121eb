// A register that synthesis does not merge with its equals, so that each lies beside its own loads.
`default_nettype none

module qloom_copy #(
    parameter WIDTH = 1
) (
    input  wire             clk_i,
    input  wire [WIDTH-1:0] data_i,
    output reg  [WIDTH-1:0] data_o
);
  (* keep *) always @(posedge clk_i) data_o <= data_i;
endmodule

`default_nettype wire
