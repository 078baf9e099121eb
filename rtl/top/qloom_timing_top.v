// The top that `qloom synth` routes: the core behind qloom_timing_pins.
`default_nettype none

module qloom_timing_top #(
    parameter STATES  = 16,   // most states
    parameter ACTIONS = 8,    // most actions
    parameter SLOTS   = 32,   // learners or actors in a lane
    parameter Q_BITS  = 24,   // width of Q values and rewards
    parameter COLUMNS = 512,  // room for outcomes
    parameter LANES   = 1,    // copies of the pipeline
    parameter SHARED  = 0     // 1 makes the slots actors
) (
    input  wire clk_i,     // the clock
    input  wire serial_i,  // feeds every input
    output wire serial_o   // depends on every output
);
  wire [167:0] in;
  wire [83:0] out;

  qloom_timing_pins #(.INPUTS(168), .OUTPUTS(84)) u_pins (
      .clk_i(clk_i), .serial_i(serial_i), .serial_o(serial_o), .in_o(in), .out_i(out));

  qloom_core #(
      .STATES(STATES), .ACTIONS(ACTIONS), .SLOTS(SLOTS), .Q_BITS(Q_BITS), .COLUMNS(COLUMNS),
      .LANES(LANES), .SHARED(SHARED)
  ) u_core (
      .aclk(clk_i), .aresetn(in[0]),
      .s_axi_awaddr(in[1+:26]), .s_axi_awvalid(in[27]), .s_axi_wdata(in[28+:32]),
      .s_axi_wstrb(in[60+:4]), .s_axi_wvalid(in[64]), .s_axi_bready(in[65]),
      .s_axi_araddr(in[66+:26]), .s_axi_arvalid(in[92]), .s_axi_rready(in[93]),
      .m_axis_tready(in[94]), .s_axis_tdata(in[95+:64]), .s_axis_tid(in[159+:8]),
      .s_axis_tvalid(in[167]),
      .irq(out[0]), .s_axi_awready(out[1]), .s_axi_wready(out[2]), .s_axi_bresp(out[3+:2]),
      .s_axi_bvalid(out[5]), .s_axi_arready(out[6]), .s_axi_rdata(out[7+:32]),
      .s_axi_rresp(out[39+:2]), .s_axi_rvalid(out[41]), .m_axis_tdata(out[42+:32]),
      .m_axis_tid(out[74+:8]), .m_axis_tvalid(out[82]), .s_axis_tready(out[83]));
endmodule

`default_nettype wire
