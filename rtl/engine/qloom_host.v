// What the engine's bus reaches: the registers, the counters, the layers' shapes and the windows.
`default_nettype none

module qloom_host #(
    parameter ROWS        = 8,  // as in qloom_engine
    parameter COLUMNS     = 16,
    parameter WEIGHT_BITS = 8,
    parameter WIDTH       = 256,
    parameter STEPS       = 1024,
    parameter TILES       = 512,
    parameter IMAGES      = "",
    parameter ROW_BITS    = 3,
    parameter CELL_BITS   = 2
) (
    input  wire                  clk_i,
    input  wire                  rst_ni,
    input  wire                  request_i,      // the access, as in qloom_engine_regs
    input  wire                  write_i,
    input  wire                  partial_i,
    input  wire [23:0]           word_i,
    input  wire [31:0]           wdata_i,
    output wire                  ack_o,
    output wire                  refused_o,
    output wire [31:0]           rdata_o,

    output wire                  enable_o,
    input  wire                  busy_i,
    input  wire [3:0]            layer_i,
    output wire [29:0]           shape_o,        // two clocks later

    input  wire                  beat_i,         // what the counters count
    input  wire [COLUMNS*16-1:0] observation_i,
    input  wire [ROWS-1:0]       saturated_i,
    input  wire                  done_i,

    output reg                   weights_sel_o,  // the windows onto the rows
    output reg                   biases_sel_o,
    output reg                   host_we_o,
    output reg  [21:0]           host_index_o,
    output reg  [31:0]           host_wdata_o,
    input  wire [31:0]           host_rdata_i    // six clocks later
);
  localparam [4:0] SHAPES = 1, BIASES = 2, WEIGHTS = 3;

  reg shapes_sel_q, clear_q;
  wire [60:0] access;
  wire [31:0] observations, saturated_inputs, saturations, shapes_rdata;
  wire [COLUMNS-1:0] clipped;
  wire clear;
  wire unused = access[60];

  qloom_engine_regs #(
      .WIDTH(WIDTH), .STEPS(STEPS), .TILES(TILES), .ROW_BITS(ROW_BITS), .CELL_BITS(CELL_BITS),
      .LOADED(IMAGES != "")
  ) u_regs (
      .clk_i(clk_i), .rst_ni(rst_ni), .busy_i(enable_o || busy_i), .request_i(request_i),
      .write_i(write_i), .partial_i(partial_i), .word_i(word_i), .wdata_i(wdata_i), .ack_o(ack_o),
      .refused_o(refused_o), .rdata_o(rdata_o), .id_i(32'h514E0001), .rows_i(ROWS),
      .columns_i(COLUMNS), .weight_bits_i(WEIGHT_BITS), .width_i(WIDTH), .steps_i(STEPS),
      .tiles_i(TILES), .enable_o(enable_o), .status_i(busy_i), .clear_o(clear),
      .observations_i(observations), .saturated_inputs_i(saturated_inputs), .saturations_i(saturations),
      .access_o(access), .window_rdata_i(host_rdata_i | shapes_rdata & {32{shapes_sel_q}}));

  always @(posedge clk_i) begin
    {host_we_o, host_index_o, host_wdata_o} <= {access[59], access[53:0]};
    shapes_sel_q  <= rst_ni && access[58:54] == SHAPES;
    biases_sel_o  <= rst_ni && access[58:54] == BIASES;
    weights_sel_o <= rst_ni && access[58:54] == WEIGHTS;
    clear_q       <= !rst_ni || clear;
  end

  qloom_rom #(.ROWS(16), .WIDTH(30), .IMAGES(IMAGES), .IMAGE("shapes.hex")) u_shapes (
      .clk_i(clk_i), .raddr_i(layer_i), .row_o(shape_o), .host_sel_i(shapes_sel_q),
      .host_we_i(host_we_o), .host_index_i(host_index_o), .host_wdata_i(host_wdata_o),
      .host_rdata_o(shapes_rdata));

  genvar c;
  generate
    for (c = 0; c < COLUMNS; c = c + 1) begin : g_column
      wire [15:0] code = observation_i[c*16+:16];
      assign clipped[c] = beat_i && code[14:0] == {15{!code[15]}};
    end
  endgenerate

  qloom_count #(.N(1)) u_observations (
      .clk_i(clk_i), .clear_i(clear_q), .flags_i(done_i), .count_o(observations));
  qloom_count #(.N(COLUMNS)) u_clipped (
      .clk_i(clk_i), .clear_i(clear_q), .flags_i(clipped), .count_o(saturated_inputs));
  qloom_count #(.N(ROWS)) u_saturations (
      .clk_i(clk_i), .clear_i(clear_q), .flags_i(saturated_i), .count_o(saturations));
endmodule

`default_nettype wire
