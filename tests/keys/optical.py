KINDS = ["free-space"]
COHERENT = ["mesh", "holographic"]

DIM = {"photons_per_mac": 10}
POWERED = {"power": "1 uW", "read_time": "1 ns"}


def cases(kind, *rows):
    return [
        dict(given={"kind": kind, **given}, key=key, value=value, **dict(*extra))
        for given, key, value, *extra in rows
    ]


def shared_by(kind):
    receiver = {**POWERED, "local_oscillator": "1 uW"} if kind in COHERENT else POWERED
    return cases(
        kind,
        ({}, "photons_per_mac", 10),
        ({"read_time": "1 ns"}, "power", "1 uW"),
        (POWERED, "read_time", "2 ns"),
        (POWERED, "wavelength", "532 nm"),
        (POWERED, "quantum_efficiency", 0.5),
        (POWERED, "transmission", 0.1),
        (receiver, "receiver_noise", 40),
        (receiver, "current_noise", "10 pA/Hz^0.5"),
        ({"read_time": "1 ns"}, "intensity_noise", -130),
        (DIM, "tile", [2, 2]),
        ({}, "dac.bits", 4),
        ({"dac": {"bits": 4}}, "dac.range", 0.5),
        ({}, "adc.bits", 4),
        ({"adc": {"bits": 4}}, "adc.range", 0.5),
        ({"adc": {"range": 0.2}}, "adc.retries", 2),
        ({"adc": {"bits": 4}, "tile": [2, 2]}, "scale", "tile"),
        ({"adc": {"bits": 4}}, "scale", "column"),
        (DIM, "bias", "array"),
        ({}, "update.every", 2),
        ({}, "faults.stuck_low", 0.5),
        ({}, "faults.stuck_high", 0.5),
        ({}, "faults.dead_source", 0.5),
        ({}, "faults.dead_detector", 0.5),
    )


CASES = [case for kind in KINDS for case in shared_by(kind)]

CASES += cases(
    "free-space",
    (DIM, "encoding", "bias"),
    ({}, "mask", "micromirror"),
    ({}, "levels", 8),
    (DIM, "contrast", 5),
    ({}, "crosstalk", 0.02),
    ({}, "nonuniformity.source", 0.05),
    ({}, "nonuniformity.pixel", 0.05),
    ({}, "nonuniformity.detector", 0.05),
    ({"nonuniformity": {"pixel": 0.05}}, "nonuniformity.calibrated", True),
    ({}, "faults.dead_pixel", 0.5),
)
