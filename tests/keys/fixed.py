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
    *(
        {"given": INT8, "key": f"{of}bits", "value": 5}
        for of in ("", "input_", "weight_", "output_")
    ),
    {"given": INT8, "key": "accumulator_bits", "value": 12},
    {"given": INT8, "key": "scales", "value": "power-of-two"},
    {"given": INT8 | {"scales": "power-of-two"}, "key": "scales", "value": "real"},
    {"given": INT8, "key": "unsigned_inputs", "value": True, "signed": False},
    {"given": INT8, "key": "input_percentile", "value": 80},
    {"given": INT8, "key": "input_headroom", "value": 2},
    {"given": INT8, "key": "output_headroom", "value": 2},
    *(
        {"given": EXACT, "key": key, "value": COARSE}
        for key in ("input", "weight", "accumulator", "output", "product", "bias", "error")
    ),
    {"given": INT8, "key": "update.guard_bits", "value": 0},
    {"given": UNGUARDED, "key": "update.rounding", "value": "truncate"},
    {"given": UNGUARDED, "key": "update.rounding", "value": "stochastic"},
    {
        "given": UNGUARDED | {"update.rounding": "truncate"},
        "key": "update.rounding",
        "value": "nearest",
    },
    {"given": INT8, "key": "activation.unit", "value": "table"},
    {"given": INT8, "key": "activation.unit", "value": "piecewise-linear"},
    {"given": INT8, "key": "activation.format", "value": COARSE},
    {"given": TABLE, "key": "activation.entries", "value": 64},
    {"given": TABLE, "key": "activation.range", "value": 2},
    {"given": TABLE, "key": "activation.index", "value": "floor"},
    {"given": TABLE, "key": "activation.index", "value": "toward-zero"},
    {"given": TABLE | {"activation.index": "floor"}, "key": "activation.index", "value": "nearest"},
    {"given": INT8, "key": "faults.stuck_low", "value": 0.1},
    {"given": INT8, "key": "faults.stuck_high", "value": 0.1},
    {"given": INT8, "key": "layers", "value": {"layer": {"bits": 5}}},
]
