// A direct-form FIR filter from INPUTS channels to one output. It takes one sample on each clock,
// and holds that sample's result after the edge. Tap k of input i is word k * INPUTS + i of `taps`.
// The terms are added in that order, which matters where the sum rounds or overflows.
module fir (clock, reset, taps, bias, sample, sum, y);
    `include "parameters.vh"
    localparam ROWS = DELAYS * INPUTS;
    input clock, reset;
    input   [ROWS*W_WIDTH-1:0] taps;
    input      [SUM_WIDTH-1:0] bias;
    input [INPUTS*X_WIDTH-1:0] sample;
    output     [SUM_WIDTH-1:0] sum;
    output       [Y_WIDTH-1:0] y;

    reg [ROWS*X_WIDTH-1:0] line;  // the newest sample is lowest
    always @(posedge clock) line <= reset ? 0 : {line, sample};

    wire [SUM_WIDTH-1:0] partial [0:ROWS];
    assign partial[0] = bias;
    genvar row;
    generate
        for (row = 0; row < ROWS; row = row + 1) begin : chain
            term step (line[row*X_WIDTH +: X_WIDTH], taps[row*W_WIDTH +: W_WIDTH],
                       partial[row], partial[row+1]);
        end
    endgenerate
    assign sum = partial[ROWS];
    requantise scale (sum, y);
endmodule
