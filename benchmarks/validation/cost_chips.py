"""Set the cost model beside published chips: python benchmarks/validation/cost_chips.py

ISAAC is rebuilt from its own table of components, which tests the counting. The others take the
default constants, and only their structure, process and nominal supply from their papers.
"""

from typing import NamedTuple

import numpy as np

import hwsim

MM2 = 1e-6
VECTORS = 64


class Row(NamedTuple):
    chip: str
    figure: str
    model: float
    published: float

    @property
    def ratio(self):
        return self.model / self.published


def one_read(hardware, shape, settings, uniform=False):
    """The cost of one signed vector through one array of Gaussian or uniform weights."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (VECTORS, shape[0]))
    chips = hardware.build(engine="numpy")
    array = chips.array(rng.uniform(-1, 1, shape) if uniform else rng.normal(size=shape))
    array.calibrate(x)
    array.forward(x)
    return chips.cost(settings, VECTORS).per_inference()


def isaac_unit():
    """One of the 2,016 units of Shafiee et al., ISCA 2016: 8 arrays of 128 x 128 two-bit cells."""
    cycle, node, lines, g_max = 100e-9, 32e-9, 8 * 128, 25e-6
    # What has no events here is shared out among the arrays: the unit's sample-and-holds and
    # registers, and the tile's eDRAM, bus, router, digital units and register.
    rest_w = (0.01 + 1.47 + (20.7 + 7 + 10.5 + 0.97 + 1.68) / 12) * 1e-3
    rest_m2 = (0.00004 + 0.00287 + (0.083 + 0.090 + 0.038 + 0.0009 + 0.0032) / 12) * MM2
    sum_bits = 16 + 16 + 3
    absent = ["multiply_energy", "multiply_area", "register_energy", "register_area"]
    settings = {
        "node": node,
        "parallelism": {"columns_per_adc": 128, "pipelined": True},
        "tile_power": rest_w / 8,
        "tile_area": rest_m2 / 8,
        "converters": {
            "adc_energy": 16e-3 * cycle / lines,
            "adc_time": cycle / 128,
            "adc_area": 0.0096 * MM2 / 8,
            "dac_capacitance": 4e-3 * cycle / lines / 0.9**2,
            "dac_bit_area": 0.00017 * MM2 / lines,
        },
        "crossbar": {
            "read_time": cycle,
            # 0.3 mW an array, with half of the rows driven and the cells at half of g_max.
            "read_voltage": (0.3e-3 / (128**2 * g_max / 4)) ** 0.5,
            "cell_squares": 0.0002 * MM2 / (lines * 128) / node**2,
        },
        "logic": {
            "node": node,
            "add_energy": 0.2e-3 * cycle / lines / sum_bits,
            "add_area": 0.00024 * MM2 / 8 / sum_bits,
            **dict.fromkeys([*absent, "sram_energy", "sram_area", "leakage"], 0),
        },
    }
    hardware = hwsim.hardware(
        kind="analog",
        cell={"g_max": g_max},
        mapping="offset",
        tile=[128, 128],
        weight_slicing={"slices": 8, "bits": 2},
        input_slicing=True,
        dac={"bits": 16},
        adc={"bits": 8},
    )
    return one_read(hardware, (128, 128), settings, uniform=True)


def isaac():
    unit, units = isaac_unit(), 168 * 12
    watts, mm2 = unit.energy / unit.latency, unit.area / MM2
    chip_mm2 = units * mm2 + 22.88  # with the links to other chips
    gops = units * 2 * 128**2 / unit.latency / 1e9
    return [
        Row("ISAAC", "tile, mW", 12e3 * watts, 330),
        Row("ISAAC", "tile, mm²", 12 * mm2, 0.372),
        Row("ISAAC", "chip, W", units * watts + 10.4, 65.8),
        Row("ISAAC", "chip, mm²", chip_mm2, 85.4),
        Row("ISAAC", "GOPS/mm²", gops / chip_mm2, 479),
    ]


def _cores(name, cost, cores, macs, tops, tops_per_watt):
    return [
        Row(name, "energy of a read, nJ", cost.energy * 1e9, 2 * macs / tops_per_watt / 1e3),
        Row(name, "time of a read, ns", cost.latency * 1e9, 2 * macs * cores / tops / 1e3),
    ]


def hermes():
    """Le Gallo et al., Nat. Electron. 6, 680 (2023): 64 cores, read in one phase."""
    hardware = hwsim.hardware("pcm", tile=[256, 256])
    cost = one_read(hardware, (256, 256), {"node": 14e-9, "supply": 0.8})
    area = Row("HERMES", "core, mm²", cost.area / MM2, 0.635)
    return [*_cores("HERMES", cost, 64, 256**2, 63.1, 9.76), area]


def neurram():
    """Wan et al., Nature 608, 504 (2022): 48 cores, whose inputs come one bit at a time."""
    rows = []
    for inputs, outputs, tops, tops_per_watt in [(4, 6, 0.744, 16.0), (8, 10, 0.264, 6.44)]:
        converters = {"dac": {"bits": inputs}, "adc": {"bits": outputs}}
        hardware = hwsim.hardware("reram", input_slicing=True, **converters)
        cost = one_read(hardware, (128, 256), {"node": 130e-9, "supply": 1.2})
        name = f"NeuRRAM, {inputs} bits in, {outputs} out"
        rows += _cores(name, cost, 48, 128 * 256, tops, tops_per_watt)
    return rows


def tpu():
    """Jouppi et al., ISCA 2017: 92 TOPS at its peak, and 40 W when busy."""
    settings = {"node": 28e-9, "clock": 700e6, "parallelism": {"multipliers": 256**2}}
    cost = one_read(hwsim.hardware("int8", accumulator_bits=32), (256, 256), settings)
    area = Row("TPU v1", "matrix unit, mm²", cost.components["arithmetic"].area / MM2, 0.24 * 331)
    return [*_cores("TPU v1", cost, 1, 256**2, 92, 92 / 40), area]


def table():
    lines = ["| chip | figure | hwsim | published | ratio |", "|---|---|---|---|---|"]
    for row in [*isaac(), *tpu(), *hermes(), *neurram()]:
        figures = (f"{float(f'{value:.3g}'):g}" for value in (row.model, row.published, row.ratio))
        lines.append(f"| {row.chip} | {row.figure} | {' | '.join(figures)} |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(table())
