// The top that `qloom synth` routes: the core with a register on every port, behind three pins.
//
// Inputs come from one shift register and outputs fold into another, so nothing is optimised away
// and no pin pulls the logic towards the edge of the die. It does nothing useful on a board.
`default_nettype none

module qloom_timing_top #(
    parameter STATES  = 16,  // as in qloom_core
    parameter ACTIONS = 8,
    parameter SLOTS   = 32,
    parameter Q_BITS  = 24,
    parameter COLUMNS = 512,
    parameter LANES   = 1,
    parameter SHARED  = 0
) (
    input  wire clk_i,
    input  wire serial_i,
    output wire serial_o
);
  localparam INPUTS = 168, OUTPUTS = 84;

  reg [INPUTS-1:0] chain_q, in_q;
  reg [OUTPUTS-1:0] out_q, fold_q;
  wire [OUTPUTS-1:0] out;

  always @(posedge clk_i) begin
    chain_q <= {chain_q[INPUTS-2:0], serial_i};
    // Not a plain copy, which synthesis would merge with the chain and with the core's registers.
    in_q    <= in_q ^ chain_q;
    out_q   <= out;
    fold_q  <= fold_q << 1 ^ out_q;
  end

  assign serial_o = fold_q[OUTPUTS-1];

  qloom_core #(
      .STATES(STATES), .ACTIONS(ACTIONS), .SLOTS(SLOTS), .Q_BITS(Q_BITS), .COLUMNS(COLUMNS),
      .LANES(LANES), .SHARED(SHARED)
  ) u_core (
      .aclk(clk_i), .aresetn(in_q[0]),
      .s_axi_awaddr(in_q[1+:26]), .s_axi_awvalid(in_q[27]), .s_axi_wdata(in_q[28+:32]),
      .s_axi_wstrb(in_q[60+:4]), .s_axi_wvalid(in_q[64]), .s_axi_bready(in_q[65]),
      .s_axi_araddr(in_q[66+:26]), .s_axi_arvalid(in_q[92]), .s_axi_rready(in_q[93]),
      .m_axis_tready(in_q[94]), .s_axis_tdata(in_q[95+:64]), .s_axis_tid(in_q[159+:8]),
      .s_axis_tvalid(in_q[167]),
      .irq(out[0]), .s_axi_awready(out[1]), .s_axi_wready(out[2]), .s_axi_bresp(out[3+:2]),
      .s_axi_bvalid(out[5]), .s_axi_arready(out[6]), .s_axi_rdata(out[7+:32]),
      .s_axi_rresp(out[39+:2]), .s_axi_rvalid(out[41]), .m_axis_tdata(out[42+:32]),
      .m_axis_tid(out[74+:8]), .m_axis_tvalid(out[82]), .s_axis_tready(out[83]));
endmodule

`default_nettype wire
