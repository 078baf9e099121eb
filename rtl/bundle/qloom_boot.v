// After each reset, plays a script of writes onto an AXI4-Lite bus, and then gives way to its master.
//
// It stands in the three write channels. Until it is done the master waits, and sees no response.
`default_nettype none

module qloom_boot #(
    parameter WRITES                 = 1,  // in the script: 1 to 64
    parameter [58*WRITES-1:0] SCRIPT = 0   // each {address, data}, the first in the top bits
) (
    input  wire        aclk,           // the clock
    input  wire        aresetn,        // synchronous reset, active low

    input  wire [25:0] s_axi_awaddr,   // write address, from the master
    input  wire        s_axi_awvalid,  // it is offered
    output wire        s_axi_awready,  // it is taken
    input  wire [31:0] s_axi_wdata,    // write data
    input  wire [3:0]  s_axi_wstrb,    // its byte strobes
    input  wire        s_axi_wvalid,   // it is offered
    output wire        s_axi_wready,   // it is taken
    output wire        s_axi_bvalid,   // a write response is offered
    input  wire        s_axi_bready,   // it is taken

    output wire [25:0] m_axi_awaddr,   // write address, to a slave that takes it with its data
    output wire        m_axi_awvalid,  // it is offered
    input  wire        m_axi_awready,  // it is taken
    output wire [31:0] m_axi_wdata,    // write data
    output wire [3:0]  m_axi_wstrb,    // its byte strobes
    output wire        m_axi_wvalid,   // it is offered
    input  wire        m_axi_wready,   // it is taken
    input  wire        m_axi_bvalid,   // a write response is offered
    output wire        m_axi_bready    // it is taken
);
  localparam LAST = WRITES - 1;

  reg [57:0] script[0:63], write_q;
  reg [5:0] next_q;
  reg booting_q, fetch_q, valid_q;

  integer n;
  initial
    for (n = 0; n < 64; n = n + 1) script[n] = n < WRITES ? SCRIPT[58*(LAST-n%WRITES)+:58] : 58'd0;

  always @(posedge aclk) begin
    write_q <= script[next_q];
    fetch_q <= booting_q && m_axi_bvalid && next_q != LAST[5:0];
    valid_q <= fetch_q || valid_q && !m_axi_wready;
    if (booting_q && m_axi_bvalid) {booting_q, next_q} <= {next_q != LAST[5:0], next_q + 1'b1};
    if (!aresetn) {booting_q, fetch_q, valid_q, next_q} <= {3'b110, 6'd0};
  end

  assign {m_axi_awaddr, m_axi_wdata, m_axi_wstrb, m_axi_awvalid, m_axi_wvalid, m_axi_bready} =
      booting_q ? {write_q, 4'hF, valid_q, valid_q, 1'b1}
                : {s_axi_awaddr, s_axi_wdata, s_axi_wstrb, s_axi_awvalid, s_axi_wvalid, s_axi_bready};
  assign {s_axi_awready, s_axi_wready, s_axi_bvalid} =
      booting_q ? 3'd0 : {m_axi_awready, m_axi_wready, m_axi_bvalid};
endmodule

`default_nettype wire
