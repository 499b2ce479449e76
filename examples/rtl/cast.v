// The cast of ap_fixed: drop DROP low bits by ROUNDING, then fit WIDTH bits by OVERFLOW.
// A negative DROP appends zeros. The modes have the numbers that parameters.vh gives them.
module cast #(
    parameter IN = 16, WIDTH = 8, SIGNED = 1, DROP = 0, ROUNDING = 0, OVERFLOW = 2
) (
    input  signed [IN-1:0] value,
    output     [WIDTH-1:0] code
);
    localparam TRN = 0, RND = 1, RND_MIN_INF = 2, TRN_ZERO = 3, RND_ZERO = 4, RND_INF = 5,
               RND_CONV = 6;
    localparam SAT = 0, SAT_SYM = 1, WRAP = 2, SAT_ZERO = 3;

    localparam DOWN = DROP > 0 ? DROP : 0, UP = DROP < 0 ? -DROP : 0;
    localparam N = IN + DOWN + UP + WIDTH + 2;  // synthesis trims the bits that are not needed
    localparam signed [N-1:0] ONE = 1;
    localparam signed [N-1:0] HIGH = (ONE << (WIDTH - SIGNED)) - 1;
    localparam signed [N-1:0] LOW = !SIGNED ? 0 : OVERFLOW == SAT_SYM && WIDTH > 1 ? -HIGH : -HIGH - 1;

    wire signed [N-1:0] wide = value;
    wire signed [N-1:0] below = (wide <<< UP) >>> DOWN;
    wire        [N-1:0] twice_rest = (wide & ((ONE << DOWN) - 1)) << 1;
    wire past_half = twice_rest > (ONE << DOWN), tie = twice_rest == (ONE << DOWN);
    wire negative = value[IN-1];

    wire up = ROUNDING == TRN         ? 1'b0
            : ROUNDING == TRN_ZERO    ? negative && twice_rest != 0
            : ROUNDING == RND         ? past_half || tie
            : ROUNDING == RND_MIN_INF ? past_half
            : ROUNDING == RND_ZERO    ? past_half || (tie && negative)
            : ROUNDING == RND_INF     ? past_half || (tie && !negative)
            :                           past_half || (tie && below[0]);
    wire signed [N-1:0] whole = up ? below + ONE : below;

    assign code = OVERFLOW == WRAP || (whole >= LOW && whole <= HIGH) ? whole[WIDTH-1:0]
                : OVERFLOW == SAT_ZERO ? {WIDTH{1'b0}}
                : whole < LOW ? LOW[WIDTH-1:0] : HIGH[WIDTH-1:0];
endmodule
