LINES = {"dead_neuron": 0.2, "cut_connection": 0.05}
KINDS = ("digital", "fixed", "analog", "free-space", "mesh", "microring", "holographic")
CELLS = {"kind": "analog", "faults": {"stuck_high": 0.03}}
NOISY = {**CELLS, "output_noise": 0.3, "repair": {"spare_rows": 3, "permute": "columns"}}
BITS = {"preset": "int8", "faults": {"flipped": 0.02}}


def change(given, key, value, **repair):
    given = {**given, "repair": given.get("repair", {}) | repair}
    return {"given": given, "key": f"repair.{key}", "value": value}


CASES = [
    change({"kind": kind, "faults": LINES}, key, value)
    for kind in KINDS
    for key, value in [("spare_rows", 2), ("spare_columns", 2), ("triple", "arrays"), ("clip", 0.5)]
]
CASES += [
    *(change(CELLS, "permute", lines) for lines in ("rows", "columns", "both")),
    change(CELLS, "compensate", True),
    change({**CELLS, "kind": "free-space"}, "compensate", True),
    change(NOISY, "test.knowledge", "perfect"),
    change(NOISY, "test.reads", 16),
    change(NOISY, "test.threshold", 0.1),
    change(BITS, "triple", "weight-bits"),
    change(BITS, "secded", True),
    change(BITS, "uncorrectable", "zero", secded=True),
    change(BITS, "clip_to", "zero", clip=0.8),
]
