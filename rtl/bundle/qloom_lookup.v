// A frozen policy: a state in and its best action out, one each clock and in order.
//
//   s_axis_tdata  [31:0] state
//   m_axis_tdata  [63:32] the action's value, sign-extended  [31] no action  [15:0] action
//
// The table is the hex file {IMAGES, "q.hex"}, in which the lowest code marks a missing action. Of
// equal actions the lowest wins. A state that has no action, or is past the last, gives bit 31 and
// zeros. An action is offered 4 + ACTION_BITS clocks after its state is taken.
`default_nettype none

module qloom_lookup #(
    parameter STATES  = 16,  // rows of the table
    parameter ACTIONS = 8,   // cells in a row: 1 to 256
    parameter Q_BITS  = 8,   // width of a cell: 2 to 32
    parameter IMAGES  = ""   // what the path of the hex file begins with
) (
    input  wire        aclk,           // the clock
    input  wire        aresetn,        // synchronous reset, active low
    input  wire [31:0] s_axis_tdata,   // a state
    input  wire        s_axis_tvalid,  // an input beat is offered
    output reg         s_axis_tready,  // it is taken
    output wire [63:0] m_axis_tdata,   // its best action
    output wire        m_axis_tvalid,  // an output beat is offered
    input  wire        m_axis_tready   // it is taken
);
  localparam ROWS = STATES > 1 ? STATES : 2, STATE_BITS = $clog2(ROWS);
  localparam ACTION_BITS = ACTIONS > 1 ? $clog2(ACTIONS) : 1;
  localparam [Q_BITS-1:0] MISSING = {1'b1, {Q_BITS - 1{1'b0}}};

  // The pipeline never stalls, so a state is taken only while the queue has a place for its action.
  reg [4:0] owed_q;
  wire taken = s_axis_tvalid && s_axis_tready, given = m_axis_tvalid && m_axis_tready;

  always @(posedge aclk) begin
    owed_q        <= owed_q + {{4{given && !taken}}, given != taken};
    s_axis_tready <= owed_q < 15;
    if (!aresetn) {owed_q, s_axis_tready} <= 0;
  end

  wire [ACTIONS*Q_BITS-1:0] row;
  wire [ACTION_BITS-1:0] best, action;
  wire [Q_BITS-1:0] best_value, value;
  wire [31:0] unused_rdata;
  wire [1:0] unused_tree;
  wire arrived, known, none;
  wire found = known && best_value != MISSING;

  qloom_rom #(
      .ROWS(ROWS), .CELLS(ACTIONS), .CELL_BITS(0), .WIDTH(Q_BITS), .IMAGES(IMAGES), .IMAGE("q.hex")
  ) u_table (
      .clk_i(aclk), .raddr_i(s_axis_tdata[STATE_BITS-1:0]), .row_o(row),
      .reg_bus_i(61'd0), .reg_rdata_o(unused_rdata));

  qloom_max_tree #(.N(ACTIONS), .KEY_BITS(Q_BITS), .DATA_BITS(1)) u_tree (
      .clk_i(aclk), .valid_i({ACTIONS{1'b1}}), .keys_i(row), .data_i({ACTIONS{1'b0}}),
      .tie_i({ACTION_BITS{1'b0}}), .valid_o(unused_tree[0]), .index_o(best), .key_o(best_value),
      .data_o(unused_tree[1]));

  qloom_delay #(.WIDTH(2), .DEPTH(2 + ACTION_BITS)) u_taken (
      .clk_i(aclk), .rst_ni(aresetn),
      .data_i({taken, s_axis_tdata < STATES}), .data_o({arrived, known}));

  qloom_fifo #(.WIDTH(Q_BITS + 1 + ACTION_BITS), .DEPTH_BITS(4)) u_actions (
      .clk_i(aclk), .rst_ni(aresetn), .push_i(arrived),
      .data_i(found ? {best_value, 1'b0, best} : {{Q_BITS{1'b0}}, 1'b1, {ACTION_BITS{1'b0}}}),
      .valid_o(m_axis_tvalid), .ready_i(m_axis_tready), .data_o({value, none, action}));

  assign m_axis_tdata = {
    {33 - Q_BITS{value[Q_BITS-1]}}, value[Q_BITS-2:0], none, {31 - ACTION_BITS{1'b0}}, action
  };
endmodule

`default_nettype wire
