from hwsim import plugins

MEASUREMENTS = """device,target (uS),time (s),conductance (uS)
a,1,1,1.1
a,1,100,0.9
a,20,1,21
a,20,100,17
b,20,1,19
b,20,100,18.5
"""
FILES = {"files": {"cells.csv": MEASUREMENTS, "other.csv": MEASUREMENTS.replace(",17", ",15")}}
UNSIGNED = {"signed": False}
BRIEFLY = {"age": "0.1 s"}

NOISY = {"output_noise": 0.05}
PELGROM = {"mismatch": {"area": "4 um^2"}}
VERIFIED = {"cell": "reram", "verify": {"tolerance": 0.01}}
SLICED = {"weight_slicing": {"slices": 2, "bits": 2}}
PULSED = {"pulses": {"step": 0.005}}
TIKI_TAKA = {"pulses": {"rule": "tiki-taka", "step": 0.001, "transfer_rate": 10}}


def cases(*rows):
    return [
        dict(given={"kind": "analog", **given}, key=key, value=value, **dict(*extra))
        for given, key, value, *extra in rows
    ]


def cell(model, *rows, given=(), extra=()):
    """The keys that every cell has, and then this model's own."""
    plain = {"model": model, **dict(given)}
    shared = [
        # The window only matters beside something that is not scaled with it.
        ({"cell": plain, "wires": {"word": 100}}, "cell.g_max", "18 uS"),
        ({"cell": plain, "wires": {"word": 100}}, "cell.g_min", "3 uS"),
        ({"cell": plain, "wires": {"word": 100}}, "cell.on_off", 5),
        ({"cell": plain}, "cell.levels", 4),
        ({"cell": plain}, "cell.read_noise", 0.02),
    ]
    stages = plugins.registered("hwsim.cells")[model].load().stages()
    erring = plain | ({"tolerance": 0.02} if model == "floating-gate" else {})
    shared += [({"cell": erring}, "cell.without", [stage]) for stage in stages]
    own = [({"cell": plain | more}, f"cell.{key}", value) for more, key, value in rows]
    return cases(*((*row, extra) for row in shared + own))


CASES = [
    *cases(
        (NOISY, "tile", [8, 8]),
        ({}, "dac.bits", 4),
        ({}, "dac.range", 0.5),
        ({"dac": {"bits": 4}}, "dac.range", "vector"),
        ({}, "dac.range", "90%"),
        ({}, "adc.bits", 4),
        ({}, "adc.range", 0.5),
        ({"adc": {"bits": 4}}, "adc.range", "vector"),
        ({}, "adc.range", "90%"),
        ({"adc": {"range": 0.5}}, "adc.retries", 3),
        (NOISY, "scale", "column"),
        (NOISY | {"tile": [8, 4]}, "scale", "tile"),
        ({"cell": {"levels": 4}}, "bias", "array"),
        ({}, "update.every", 2),
        ({}, "state_bits", 4),
        ({}, "layers", {"layer": NOISY}),
        ({}, "faults.stuck_low", 0.1),
        ({}, "faults.stuck_high", 0.1),
        ({}, "cell", "pcm"),
        (NOISY, "mapping", "offset"),
        ({"cell": {"read_noise": 0.02}}, "mapping", "unsigned", UNSIGNED),
        (NOISY | {"mapping": "offset"}, "reference", "column"),
        (SLICED, "weight_slicing.slices", 3),
        (SLICED, "weight_slicing.bits", 3),
        (NOISY | {"dac": {"bits": 4}}, "input_slicing", True),
        ({}, "saturation", 1.0),
        ({}, "output_noise", 0.05),
        ({}, "wires.word", 10),
        ({}, "wires.bit", 10),
        ({}, "mismatch.cell", 0.05),
        ({}, "mismatch.area", "4 um^2"),
        (PELGROM, "mismatch.a_vt", "5 mV*um"),
        (PELGROM, "mismatch.a_beta", "0.1 um"),
        (PELGROM, "mismatch.overdrive", "0.5 V"),
        ({}, "mismatch.amplifier_gain", 0.05),
        ({}, "mismatch.amplifier_offset", 0.05),
        ({}, "die_spread.g_max", 0.05),
        ({}, "die_spread.gain", 0.05),
        (VERIFIED, "verify.tolerance", 0.05),
        (VERIFIED, "verify.attempts", 2),
        ({"cell": "pcm"}, "drift_compensation", True),
        (PULSED, "pulses.device", "soft-bounds"),
        (PULSED, "pulses.step", 0.02),
        (PULSED, "pulses.step_spread", 0.3),
        (PULSED, "pulses.step_noise", 0.3),
        (PULSED, "pulses.bound_spread", 0.3),
        (PULSED, "pulses.asymmetry", 0.3),
        (PULSED, "pulses.asymmetry_spread", 0.3),
        (PULSED, "pulses.rule", "tiki-taka"),
        (PULSED, "pulses.rule", "mixed-precision"),
        (PULSED, "pulses.train", 2),
        (PULSED, "pulses.balance", False),
        (PULSED, "pulses.shorten", False),
        (TIKI_TAKA, "pulses.transfer_rate", 30),
        (TIKI_TAKA, "pulses.gamma", 0),
        (TIKI_TAKA, "update.every", 2),
        ({"pulses": {"rule": "mixed-precision"}}, "update.every", 2),
    ),
    *cell("ideal"),
    *cell("pcm", ({}, "drift_spread", 0.2)),
    *cell("reram"),
    *cell("sonos"),
    *cell("measured", ({}, "file", "other.csv"), given={"file": "cells.csv"}, extra=FILES),
    *cell(
        "floating-gate",
        ({}, "tolerance", 0.02),
        ({}, "loss", 0.02),
        ({}, "loss_spread", 0.3),
        ({}, "drift_spread", 0.3),
        ({}, "temperature", "85 degC"),
        ({"temperature": "85 degC"}, "activation_energy", "0.5 eV"),
        ({}, "read_temperature", "85 degC"),
        ({"read_temperature": "85 degC"}, "subthreshold", True),
    ),
    *cell(
        "capacitor",
        ({}, "capacitance", "2 pF"),
        ({}, "voltage", "2 V"),
        ({}, "leakage", "2 pA"),
        ({}, "time_constant", "5 s"),
        ({}, "leakage_spread", 0.3),
        ({}, "drift_spread", 0.3),
        ({}, "temperature", "40 degC"),
        ({}, "refresh", "1 ms"),
        extra=BRIEFLY,
    ),
]
