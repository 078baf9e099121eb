// A qloom_table that only the bus writes.
`default_nettype none

module qloom_rom #(
    parameter ROWS      = 512,  // as in qloom_table
    parameter CELLS     = 1,
    parameter CELL_BITS = 0,
    parameter WIDTH     = 18,
    parameter IMAGES    = "",
    parameter IMAGE     = "",
    parameter ROW_BITS  = $clog2(ROWS)
) (
    input  wire                   clk_i,
    input  wire [ROW_BITS-1:0]    raddr_i,
    output wire [CELLS*WIDTH-1:0] row_o,       // two clocks later

    input  wire                   host_sel_i,  // the window, as in qloom_lane_regs
    input  wire                   host_we_i,
    input  wire [21:0]            host_index_i,
    input  wire [31:0]            host_wdata_i,
    output wire [31:0]            host_rdata_o
);
  // Giving the idle write port the bus's own address and data leaves no multiplexer to build.
  qloom_table #(
      .ROWS(ROWS), .CELLS(CELLS), .CELL_BITS(CELL_BITS), .WIDTH(WIDTH), .IMAGES(IMAGES), .IMAGE(IMAGE)
  ) u_table (
      .clk_i(clk_i), .raddr_i(raddr_i), .row_o(row_o), .we_i({CELLS{1'b0}}),
      .waddr_i(host_index_i[CELL_BITS+:ROW_BITS]), .wdata_i({CELLS{host_wdata_i[WIDTH-1:0]}}),
      .host_sel_i(host_sel_i), .host_we_i(host_we_i), .host_index_i(host_index_i),
      .host_wdata_i(host_wdata_i), .host_rdata_o(host_rdata_o));
endmodule

`default_nettype wire
