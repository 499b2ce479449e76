// Checks one layer that `hwsim export` wrote: a dense one on mac.v, and a filter on fir.v.
// In the layer's folder, with RTL standing for this one:
//
//     iverilog -g2012 -I . -o bench RTL/*.v && vvp bench
module bench;
    `include "parameters.vh"
    localparam ROWS = DELAYS * INPUTS;

    reg   [W_WIDTH-1:0] weights [0:ROWS*OUTPUTS-1];
    reg [SUM_WIDTH-1:0] biases  [0:OUTPUTS-1];
    reg   [X_WIDTH-1:0] inputs  [0:VECTORS*INPUTS-1];
    reg [SUM_WIDTH-1:0] sums    [0:VECTORS*OUTPUTS-1];
    reg   [Y_WIDTH-1:0] outputs [0:VECTORS*OUTPUTS-1];

    reg clock = 0, first;
    reg      [SUM_WIDTH-1:0] bias;
    reg        [X_WIDTH-1:0] x;
    reg        [W_WIDTH-1:0] w;
    reg   [ROWS*W_WIDTH-1:0] taps;
    reg [INPUTS*X_WIDTH-1:0] sample;
    wire     [SUM_WIDTH-1:0] sum;
    wire       [Y_WIDTH-1:0] y;
    generate
        if (DELAYS == 1) mac unit (clock, first, bias, x, w, sum, y);
        else fir unit (clock, first, taps, bias, sample, sum, y);
    endgenerate

    task tick;
        begin
            #1 clock = 1;
            #1 clock = 0;
        end
    endtask

    integer column, vector, i, at, wrong = 0;
    initial begin
        $readmemh("weights.hex", weights);
        $readmemh("bias.hex", biases);
        $readmemh("inputs.hex", inputs);
        $readmemh("sums.hex", sums);
        $readmemh("outputs.hex", outputs);
        for (column = 0; column < OUTPUTS; column = column + 1) begin
            bias = biases[column];
            for (i = 0; i < ROWS; i = i + 1) taps[i*W_WIDTH +: W_WIDTH] = weights[i*OUTPUTS+column];
            first = 1;
            tick;
            for (vector = 0; vector < VECTORS; vector = vector + 1) begin
                for (i = 0; i < INPUTS; i = i + 1)
                    if (DELAYS == 1) begin
                        {first, x, w} = {i == 0, inputs[vector*INPUTS+i], weights[i*OUTPUTS+column]};
                        tick;
                    end else sample[i*X_WIDTH +: X_WIDTH] = inputs[vector*INPUTS+i];
                if (DELAYS > 1) begin
                    first = 0;
                    tick;
                end
                at = vector * OUTPUTS + column;
                // A missing file leaves both sides unknown, and that must not pass.
                if ((sum == sums[at] && y == outputs[at]) !== 1'b1) begin
                    if (wrong < 10)
                        $display("vector %0d, output %0d: sum %h and y %h, expected %h and %h",
                                 vector, column, sum, y, sums[at], outputs[at]);
                    wrong = wrong + 1;
                end
            end
        end
        if (wrong || !VECTORS) $fatal(1, "FAIL: %0d of %0d outputs differ", wrong, VECTORS * OUTPUTS);
        $display("PASS: %0d outputs", VECTORS * OUTPUTS);
        $finish;
    end
endmodule
