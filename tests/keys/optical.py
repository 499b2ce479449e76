KINDS = ["free-space", "mesh", "microring", "holographic"]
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
        ({}, "state_bits", 4),
        ({}, "layers.layer.photons_per_mac", 10),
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

NOISY = {"receiver_noise": 40, "local_oscillator": "1 uW", **POWERED}
CASES += [case for kind in COHERENT for case in cases(kind, (NOISY, "local_oscillator", "1 mW"))]

CASES += cases(
    "mesh",
    ({"loss_db": 0.5}, "pattern", "reck"),
    ({}, "splitter_error", 0.02),
    ({"splitter_error": 0.02}, "splitter_correction", True),
    ({}, "phase_noise", 0.01),
    ({}, "phase_bits", 6),
    ({}, "loss_db", 0.5),
    ({}, "thermal_crosstalk", 0.01),
    ({"thermal_crosstalk": 0.01}, "crosstalk_correction", True),
    ({}, "faults.stuck_phase", 0.2),
)

WARM = {"temperature": {"offset": 0.05}}
CASES += cases(
    "microring",
    (WARM, "quality", 2e4),
    ({}, "spacing", 8),
    ({"spacing": 8}, "free_spectral_range", "3 nm"),
    (WARM, "weight_range", 0.5),
    ({"spacing": 8}, "crosstalk_correction", True),
    (DIM, "drop_loss_db", 2),
    ({"spacing": 8}, "heater_bits", 6),
    ({}, "thermal_crosstalk", 0.01),
    ({}, "resonance_error", 0.02),
    ({}, "temperature.offset", "50 mK"),
    ({}, "temperature.noise", 0.05),
    ({}, "temperature.drift", "0.1 K/year"),
    (WARM, "temperature.shift", "0.01 nm/K"),
    ({}, "faults.stuck_ring", 0.5),
)

CASES += cases(
    "holographic",
    (POWERED, "m_number", 0.1),
    ({"m_number": 0.1, **POWERED}, "write_time", "1 s"),
    ({"exposure": "1 s"}, "erase_time", "1 min"),
    ({}, "exposure", "1 s"),
    ({}, "rewrite", "changed", {"shows": "events"}),
    ({"read_time": "1 s"}, "read_intensity", 0.1),
    ({}, "dark_lifetime", "2 year"),
    ({}, "scatter", 0.02),
    ({}, "bragg_crosstalk", 0.02),
    ({}, "page.amplitude_levels", 8),
    ({}, "page.phase_levels", 5),
    ({}, "page.phase_error", 0.2),
    ({}, "page.contrast", 4),
    ({}, "page.aperture", 0.5),
    ({}, "faults.dead_pixel", 0.5),
)
