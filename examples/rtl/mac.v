// One term: next = cast(sum + x * w), or cast(sum + cast(x * w)).
module term (x, w, sum, next);
    `include "parameters.vh"
    input    [X_WIDTH-1:0] x;
    input    [W_WIDTH-1:0] w;
    input  [SUM_WIDTH-1:0] sum;
    output [SUM_WIDTH-1:0] next;

    localparam EXACT = X_WIDTH + W_WIDTH + 2;
    localparam SUM_UP = SUM_DROP > 0 ? SUM_DROP : 0, TERM_UP = SUM_DROP < 0 ? -SUM_DROP : 0;
    localparam N = EXACT + PRODUCT_WIDTH + SUM_WIDTH + SUM_UP + TERM_UP;

    // Every word gets a sign bit, so that signed and unsigned formats mix.
    wire signed [X_WIDTH:0] a = {X_SIGNED && x[X_WIDTH-1], x};
    wire signed [W_WIDTH:0] b = {W_SIGNED && w[W_WIDTH-1], w};
    wire signed [EXACT-1:0] product = a * b;

    wire [PRODUCT_WIDTH-1:0] narrow;
    cast #(EXACT, PRODUCT_WIDTH, PRODUCT_SIGNED, PRODUCT_DROP, PRODUCT_ROUNDING, PRODUCT_OVERFLOW)
        product_cast (product, narrow);
    wire signed [PRODUCT_WIDTH:0] rounded = {PRODUCT_SIGNED && narrow[PRODUCT_WIDTH-1], narrow};

    wire signed [N-1:0] added = PRODUCT_CAST ? rounded : product;
    wire signed [N-1:0] so_far = $signed({SUM_SIGNED && sum[SUM_WIDTH-1], sum});
    wire signed [N-1:0] total = (so_far <<< SUM_UP) + (added <<< TERM_UP);
    cast #(N, SUM_WIDTH, SUM_SIGNED, SUM_UP, SUM_ROUNDING, SUM_OVERFLOW) sum_cast (total, next);
endmodule

// From the final sum to the output: y = cast(sum * Y_MULTIPLIER).
module requantise (sum, y);
    `include "parameters.vh"
    input [SUM_WIDTH-1:0] sum;
    output  [Y_WIDTH-1:0] y;

    localparam N = SUM_WIDTH + 10;  // the multiplier has at most 8 bits
    wire signed [N-1:0] scaled = $signed({SUM_SIGNED && sum[SUM_WIDTH-1], sum}) * Y_MULTIPLIER;
    cast #(N, Y_WIDTH, Y_SIGNED, Y_DROP, Y_ROUNDING, Y_OVERFLOW) output_cast (scaled, y);
endmodule

// A multiply-accumulate unit that takes one term on each clock. With `first`, the bias starts the sum.
module mac (clock, first, bias, x, w, sum, y);
    `include "parameters.vh"
    input clock, first;
    input      [SUM_WIDTH-1:0] bias;
    input        [X_WIDTH-1:0] x;
    input        [W_WIDTH-1:0] w;
    output reg [SUM_WIDTH-1:0] sum;
    output       [Y_WIDTH-1:0] y;

    wire [SUM_WIDTH-1:0] next;
    term step (x, w, first ? bias : sum, next);
    requantise scale (sum, y);
    always @(posedge clock) sum <= next;
endmodule
