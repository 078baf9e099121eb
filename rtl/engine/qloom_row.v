// One output of each tile: its weights and its bias, their dot product, and the activation.
//
// Times are in clocks after a step is issued, with SUMMED = 7 + log2(COLUMNS).
`default_nettype none

module qloom_row #(
    parameter NUMBER      = 0,    // among the rows
    parameter COLUMNS     = 16,   // these as in qloom_engine
    parameter WEIGHT_BITS = 8,
    parameter STEPS       = 1024,
    parameter TILES       = 512,
    parameter IMAGES      = "",
    parameter SUM_BITS    = 34,
    parameter ROW_BITS    = 3,
    parameter CELL_BITS   = 2
) (
    input  wire                     clk_i,
    input  wire [$clog2(STEPS)-1:0] step_i,        // at 0
    input  wire                     first_i,       // at 3: the step is its tile's first
    input  wire [COLUMNS*18-1:0]    inputs_i,      // at 3
    input  wire [$clog2(TILES)-1:0] tile_i,        // at SUMMED - 3
    input  wire                     relu_i,        // at SUMMED - 1
    output wire [17:0]              value_o,       // at SUMMED + 4
    output wire                     saturated_o,   // likewise
    output wire [17:0]              tanh_o,        // of the value, at SUMMED + 10

    input  wire                     weights_sel_i,  // the two windows, as in qloom_engine_regs
    input  wire                     biases_sel_i,
    input  wire                     host_we_i,
    input  wire [21:0]              host_index_i,
    input  wire [31:0]              host_wdata_i,
    output reg  [31:0]              host_rdata_o    // five clocks later; zero for another row
);
  localparam CELLS = (COLUMNS * WEIGHT_BITS + 31) / 32;
  localparam STEP_BITS = $clog2(STEPS), TILE_BITS = $clog2(TILES);
  localparam [7:0] DIGIT = NUMBER[7:0] + (NUMBER < 10 ? "0" : "a" - 8'd10);
  localparam [21:0] ROW_MASK = ~({22{1'b1}} << ROW_BITS), CELL_MASK = ~({22{1'b1}} << CELL_BITS);

  wire [STEP_BITS-1:0] step;
  wire [TILE_BITS-1:0] tile;
  wire [CELLS*32-1:0] weights;
  wire [SUM_BITS-1:0] sum;
  wire [31:0] bias, wdata, weights_rdata, biases_rdata;
  wire [21:0] index;
  wire relu, weights_sel, biases_sel, we;
  wire unused = &{1'b0, weights};

  qloom_copy #(.WIDTH(STEP_BITS + TILE_BITS + 58)) u_near (
      .clk_i(clk_i),
      .data_i({step_i, tile_i, relu_i,
               weights_sel_i && (host_index_i >> CELL_BITS & ROW_MASK) == NUMBER[21:0],
               biases_sel_i && (host_index_i & ROW_MASK) == NUMBER[21:0],
               host_we_i, host_index_i, host_wdata_i}),
      .data_o({step, tile, relu, weights_sel, biases_sel, we, index, wdata}));

  qloom_rom #(
      .ROWS(STEPS), .CELLS(CELLS), .CELL_BITS(CELL_BITS), .WIDTH(32), .IMAGES(IMAGES),
      .IMAGE({"weights_", DIGIT, ".hex"})
  ) u_weights (
      .clk_i(clk_i), .raddr_i(step), .row_o(weights), .host_sel_i(weights_sel), .host_we_i(we),
      .host_index_i(index >> ROW_BITS & ~CELL_MASK | index & CELL_MASK), .host_wdata_i(wdata),
      .host_rdata_o(weights_rdata));

  qloom_rom #(.ROWS(TILES), .WIDTH(32), .IMAGES(IMAGES), .IMAGE({"biases_", DIGIT, ".hex"})) u_biases (
      .clk_i(clk_i), .raddr_i(tile), .row_o(bias), .host_sel_i(biases_sel), .host_we_i(we),
      .host_index_i(index >> ROW_BITS), .host_wdata_i(wdata), .host_rdata_o(biases_rdata));

  qloom_dot #(.COLUMNS(COLUMNS), .WEIGHT_BITS(WEIGHT_BITS), .SUM_BITS(SUM_BITS)) u_dot (
      .clk_i(clk_i), .first_i(first_i), .inputs_i(inputs_i),
      .weights_i(weights[COLUMNS*WEIGHT_BITS-1:0]), .sum_o(sum));

  qloom_requantise #(.SUM_BITS(SUM_BITS)) u_requantise (
      .clk_i(clk_i), .sum_i(sum), .shift_i(bias[31:26]), .bias_i(bias[25:0]), .relu_i(relu),
      .value_o(value_o), .saturated_o(saturated_o));

  qloom_tanh u_tanh (.clk_i(clk_i), .value_i(value_o), .tanh_o(tanh_o));

  always @(posedge clk_i)
    host_rdata_o <= weights_rdata & {32{weights_sel}} | biases_rdata & {32{biases_sel}};
endmodule

`default_nettype wire
