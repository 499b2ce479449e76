DIGITAL = {"kind": "digital"}

CASES = [
    *(
        {"given": DIGITAL, "key": "dtype", "value": name}
        for name in ("float32", "float16", "bfloat16")
    ),
    {"given": DIGITAL, "key": "faults.stuck_low", "value": 0.05},
    {"given": DIGITAL, "key": "faults.stuck_high", "value": 0.05},
    {"given": DIGITAL, "key": "layers.layer.dtype", "value": "float16"},
]
STUCK = {**DIGITAL, "faults": {"stuck_low": 0.05}}
CASES += [
    {"given": STUCK, "key": "faults.stuck_low.rate", "value": 0.1},
    {"given": STUCK, "key": "faults.stuck_low.bits", "value": [63]},
    {"given": STUCK, "key": "faults.stuck_low.layers", "value": ["another"]},
]
