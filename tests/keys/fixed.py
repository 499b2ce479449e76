INT8 = {"preset": "int8"}
EXACT = {
    "kind": "fixed",
    "input": "ap_fixed<12,4,AP_RND,AP_SAT>",
    "weight": "ap_fixed<8,3,AP_RND,AP_SAT>",
}
TABLE = INT8 | {"activation.unit": "table", "activation.entries": 32}
UNGUARDED = INT8 | {"update.guard_bits": 0}
COARSE = "ap_fixed<6,3,AP_RND,AP_SAT>"

CASES = [
    *(dict(given=INT8, key=f"{of}bits", value=5) for of in ("", "input_", "weight_", "output_")),
    dict(given=INT8, key="accumulator_bits", value=12),
    dict(given=INT8, key="scales", value="power-of-two"),
    dict(given=INT8 | {"scales": "power-of-two"}, key="scales", value="real"),
    dict(given=INT8, key="unsigned_inputs", value=True, signed=False),
    dict(given=INT8, key="input_percentile", value=80),
    *(
        dict(given=EXACT, key=key, value=COARSE)
        for key in ("input", "weight", "accumulator", "output", "product", "bias", "error")
    ),
    dict(given=INT8, key="update.guard_bits", value=0),
    dict(given=UNGUARDED, key="update.rounding", value="truncate"),
    dict(given=UNGUARDED, key="update.rounding", value="stochastic"),
    dict(given=UNGUARDED | {"update.rounding": "truncate"}, key="update.rounding", value="nearest"),
    dict(given=INT8, key="activation.unit", value="table"),
    dict(given=INT8, key="activation.unit", value="piecewise-linear"),
    dict(given=INT8, key="activation.format", value=COARSE),
    dict(given=TABLE, key="activation.entries", value=64),
    dict(given=TABLE, key="activation.range", value=2),
    dict(given=TABLE, key="activation.index", value="floor"),
    dict(given=TABLE, key="activation.index", value="toward-zero"),
    dict(given=TABLE | {"activation.index": "floor"}, key="activation.index", value="nearest"),
    dict(given=INT8, key="faults.stuck_low", value=0.1),
    dict(given=INT8, key="faults.stuck_high", value=0.1),
    dict(given=INT8, key="layers", value={"layer": {"bits": 5}}),
]
