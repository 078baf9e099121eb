// One register for each slot, in distributed RAM that starts as zeros.
//
// `data_o` is that of `slot_i` a clock before. `wslot_i` comes a clock after `we_i` and `data_i`,
// so that a bank of these can share one address register.
`default_nettype none

module qloom_slot_word #(
    parameter SLOTS     = 32,
    parameter SLOT_BITS = 5,
    parameter WIDTH     = 32
) (
    input  wire                 clk_i,
    input  wire [SLOT_BITS-1:0] slot_i,
    output reg  [WIDTH-1:0]     data_o,
    input  wire                 we_i,
    input  wire [WIDTH-1:0]     data_i,
    input  wire [SLOT_BITS-1:0] wslot_i
);
  (* ram_style = "distributed", no_rw_check *)
  reg [WIDTH-1:0] words[0:SLOTS-1];
  reg [WIDTH-1:0] data_q;
  reg we_q;

  integer slot;
  initial for (slot = 0; slot < SLOTS; slot = slot + 1) words[slot] = 0;

  always @(posedge clk_i) begin
    data_o <= words[slot_i];
    if (we_q) words[wslot_i] <= data_q;
    we_q   <= we_i;
    data_q <= data_i;
  end
endmodule

`default_nettype wire
