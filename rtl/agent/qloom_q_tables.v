// Tables A and B, a row at a time, and the actions that each state has.
//
// A row that is read can also be copied from A to B, or zeroed in both. Updates never meet those
// at a write port: only `target` copies, which never updates B, and no learner runs during a clear.
`default_nettype none

module qloom_q_tables #(
    parameter STATE_BITS  = 4,
    parameter ACTIONS     = 8,
    parameter ACTION_BITS = 3,
    parameter Q_BITS      = 18,
    parameter ROWS        = 512,  // as in qloom_table
    parameter TRANSPARENT = 0,
    parameter IMAGES      = "",
    parameter ROW_BITS    = $clog2(ROWS)
) (
    input  wire                      clk_i,
    input  wire                      rst_ni,
    input  wire [ROW_BITS-1:0]       row_i,      // clock 0: the state, below a learner's slot
    input  wire                      copy_i,     // clock 0
    input  wire                      clear_i,    // clock 0
    output wire [ACTIONS*Q_BITS-1:0] row_a_o,    // clock 2
    output wire [ACTIONS*Q_BITS-1:0] row_b_o,    // clock 2
    output wire [ACTIONS-1:0]        allowed_o,  // clock 2

    input  wire                      we_i,       // write one cell
    input  wire                      in_b_i,     // of B, not A
    input  wire [ROW_BITS-1:0]       wrow_i,
    input  wire [ACTION_BITS-1:0]    waction_i,
    input  wire [Q_BITS-1:0]         value_i,

    input  wire                      host_we_i,  // the windows, as in qloom_lane_regs
    input  wire [21:0]               host_index_i,
    input  wire [31:0]               host_wdata_i,
    input  wire                      q_a_sel_i, q_b_sel_i, allowed_sel_i,
    output wire [31:0]               q_a_rdata_o, q_b_rdata_o, allowed_rdata_o
);
  localparam [ACTIONS-1:0] NONE = 0, FIRST = 1;

  wire copy, clear;
  wire [ROW_BITS-1:0] row;

  qloom_delay #(.WIDTH(2), .DEPTH(2)) u_sweep (
      .clk_i(clk_i), .rst_ni(rst_ni), .data_i({copy_i, clear_i}), .data_o({copy, clear}));
  qloom_delay #(.WIDTH(ROW_BITS), .DEPTH(2)) u_row (
      .clk_i(clk_i), .rst_ni(1'b1), .data_i(row_i), .data_o(row));

  wire [ACTIONS-1:0] one_cell = we_i ? FIRST << waction_i : NONE;
  wire [ACTIONS*Q_BITS-1:0] values = {ACTIONS{value_i & {Q_BITS{!clear}}}};

  qloom_table #(
      .ROWS(ROWS), .CELLS(ACTIONS), .CELL_BITS(ACTION_BITS), .WIDTH(Q_BITS),
      .TRANSPARENT(TRANSPARENT), .IMAGES(IMAGES), .IMAGE("q.hex")
  ) u_a (
      .clk_i(clk_i), .raddr_i(row_i), .row_o(row_a_o),
      .we_i(clear ? ~NONE : in_b_i ? NONE : one_cell),
      .waddr_i(clear ? row : wrow_i), .wdata_i(values),
      .host_sel_i(q_a_sel_i), .host_we_i(host_we_i), .host_index_i(host_index_i),
      .host_wdata_i(host_wdata_i), .host_rdata_o(q_a_rdata_o));

  qloom_table #(
      .ROWS(ROWS), .CELLS(ACTIONS), .CELL_BITS(ACTION_BITS), .WIDTH(Q_BITS),
      .TRANSPARENT(TRANSPARENT), .IMAGES(IMAGES), .IMAGE("q.hex")
  ) u_b (
      .clk_i(clk_i), .raddr_i(row_i), .row_o(row_b_o),
      .we_i(clear || copy ? ~NONE : in_b_i ? one_cell : NONE),
      .waddr_i(clear || copy ? row : wrow_i), .wdata_i(copy ? row_a_o : values),
      .host_sel_i(q_b_sel_i), .host_we_i(host_we_i), .host_index_i(host_index_i),
      .host_wdata_i(host_wdata_i), .host_rdata_o(q_b_rdata_o));

  qloom_rom #(
      .ROWS(1 << STATE_BITS), .CELLS(ACTIONS), .CELL_BITS(ACTION_BITS), .WIDTH(1), .IMAGES(IMAGES),
      .IMAGE("allowed.hex")
  ) u_allowed (
      .clk_i(clk_i), .raddr_i(row_i[STATE_BITS-1:0]), .row_o(allowed_o),
      .host_sel_i(allowed_sel_i), .host_we_i(host_we_i), .host_index_i(host_index_i),
      .host_wdata_i(host_wdata_i), .host_rdata_o(allowed_rdata_o));
endmodule

`default_nettype wire
