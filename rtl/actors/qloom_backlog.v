// The last 16 updates, which the late tables lack. Update n takes update n - 16 out.
//
// That is a fixed number of updates and not of clocks, so what a turn sees never depends on timing.
// An update must be pushed at most 14 clocks after its own `pop_i`.
`default_nettype none

module qloom_backlog #(
    parameter STATE_BITS  = 4,
    parameter ACTION_BITS = 3,
    parameter Q_BITS      = 18,
    parameter CELL_BITS   = 1 + STATE_BITS + ACTION_BITS  // {in B, state, action}
) (
    input  wire                 clk_i,
    input  wire                 start_i,      // two clocks before the first pop, or earlier
    input  wire [3:0]           updates_i,    // made before that start, modulo 16

    input  wire                 push_i,
    input  wire                 used_i,       // low for a frozen step, which writes nothing
    input  wire [CELL_BITS-1:0] cell_i,
    input  wire [Q_BITS-1:0]    value_i,

    input  wire                 pop_i,        // the next three are taken
    output reg                  used_o,
    output reg  [CELL_BITS-1:0] cell_o,
    output reg  [Q_BITS-1:0]    value_o,

    input  wire                 host_sel_i,   // the window, as in qloom_lane_regs
    input  wire                 host_we_i,
    input  wire [21:0]          host_index_i,
    input  wire [31:0]          host_wdata_i,
    output reg  [31:0]          host_rdata_o
);
  (* ram_style = "distributed", no_rw_check *) reg [CELL_BITS:0] cells[0:15];
  (* ram_style = "distributed", no_rw_check *) reg [Q_BITS-1:0] values[0:15];
  reg [3:0] head_q, tail_q;
  reg [1:0] host_we_q;
  reg fetch_q;

  wire [CELL_BITS:0] host_cell =
      {host_wdata_i[31:30], host_wdata_i[0+:STATE_BITS], host_wdata_i[24+:ACTION_BITS]};
  wire unused = &{1'b0, host_index_i, host_wdata_i};

  integer n;
  initial for (n = 0; n < 16; n = n + 1) {cells[n], values[n]} = 0;

  always @(posedge clk_i) begin
    if (push_i || host_we_q[0]) cells[tail_q] <= host_we_q[0] ? host_cell : {used_i, cell_i};
    if (push_i || host_we_q[1]) values[tail_q] <= host_we_q[1] ? host_wdata_i[Q_BITS-1:0] : value_i;
    if (push_i) tail_q <= tail_q + 1'b1;
    if (pop_i || fetch_q) begin
      {used_o, cell_o, value_o} <= {cells[head_q], values[head_q]};
      head_q <= head_q + 1'b1;
    end
    if (start_i || host_sel_i) {head_q, tail_q} <= {2{start_i ? updates_i : host_index_i[4:1]}};
    fetch_q   <= start_i || host_sel_i;
    host_we_q <= host_sel_i && host_we_i ? 2'd1 << host_index_i[0] : 2'd0;

    if (host_sel_i) begin
      host_rdata_o <= 0;
      if (host_index_i[0]) host_rdata_o[Q_BITS-1:0] <= value_o;
      else
        {host_rdata_o[31:30], host_rdata_o[0+:STATE_BITS], host_rdata_o[24+:ACTION_BITS]} <=
            {used_o, cell_o};
    end
  end
endmodule

`default_nettype wire
