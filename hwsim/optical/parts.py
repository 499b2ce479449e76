"""What each optical multiplier is built of, for its cost."""

from collections.abc import Mapping
from math import prod
from typing import TYPE_CHECKING

from hwsim.arrays import Count
from hwsim.cost import Part, Settings, library
from hwsim.cost.tiles import Tiling
from hwsim.optical.design import PLANCK_TIMES_C

if TYPE_CHECKING:
    from hwsim.optical.core import OpticalCore
    from hwsim.optical.hologram import Hologram
    from hwsim.optical.mask import Mask
    from hwsim.optical.mesh_core import MeshCore


def of_mask(core: Mask, settings: Settings) -> list[Part]:
    given, pixels = settings.optics, prod(core.sites()["pixel"])
    mirrors = core.design.mask == "micromirror"
    frame = given.micromirror_time if mirrors else given.liquid_crystal_time
    weights = [
        Part(
            "mask",
            {},
            {"mask_frames": frame},
            pixels * given.pixel_area,
            pixels * given.pixel_power,
        ),
        _setting("mask", core, settings, {"weight_writes": core.rails}, frame),
    ]
    return _whole(core, settings, weights, given.flight_time, references=2 - core.rails)


def of_mesh(core: MeshCore, settings: Settings) -> list[Part]:
    given, circuit, tiles = settings.optics, core.circuit, prod(core.grid.shape)
    area = tiles * circuit.interferometers * given.interferometer_area
    weights = [
        Part("mesh", area=area, power=tiles * circuit.heaters * given.heater_power),
        _setting("mesh", core, settings, {"phase_writes": 1}, given.heater_time),
    ]
    modes = circuit.inputs, circuit.outputs
    depth = 1 + sum(n if circuit.pattern == "clements" else max(2 * n - 3, 0) for n in modes)
    whole = {"phase_writes": tiles * circuit.heaters}
    return _whole(core, settings, weights, depth * given.interferometer_delay, whole)


def of_rings(core: OpticalCore, settings: Settings) -> list[Part]:
    given, grid = settings.optics, core.grid
    rings, sources = grid.rows * grid.columns, prod(core.sites()["source"])
    weights = [
        Part("rings", area=rings * given.ring_area, power=rings * given.ring_power),
        _setting("rings", core, settings, {"weight_writes": 1}, given.heater_time),
    ]
    modulators = Part(
        "modulators",
        {"modulations": given.ring_modulator_energy},
        area=sources * given.ring_area,
        power=sources * given.ring_modulator_power,
    )
    return _whole(core, settings, weights, 0.0, modulators=modulators, lasers=grid.block)


def of_hologram(core: Hologram, settings: Settings, wipe_s: float) -> list[Part]:
    given, grid, tiles = settings.optics, core.grid, prod(core.grid.shape)
    watts = given.recording_power / given.wall_plug_efficiency
    page = grid.block * library.dac(settings, settings.converters.unstated_bits).energy
    times = {"exposure_s": 1.0, "crystal_wipes": wipe_s}
    weights = [
        Part("crystal", area=tiles * (given.crystal_area + grid.block * given.pixel_area)),
        Part(
            "crystal",
            {event: watts * time for event, time in times.items()} | {"exposures": page},
            {e: t / tiles for e, t in (times | {"exposures": given.liquid_crystal_time}).items()},
            programming=True,
            covers=("weight_writes", "tile_programs"),
        ),
    ]
    exposures = grid.shape[0] * grid.columns
    each_s = core.counts["exposure_s"] / core.counts["exposures"]
    whole = {"crystal_wipes": tiles, "exposures": exposures, "exposure_s": exposures * each_s}
    return _whole(core, settings, weights, given.flight_time, whole)


def _setting(
    name: str, core: OpticalCore, settings: Settings, drives: Mapping[str, int], time: float
) -> Part:
    """A DAC sets each pixel or heater, and all tiles settle at once."""
    dac = library.dac(settings, settings.converters.unstated_bits)
    return Part(
        name,
        {event: n * dac.energy for event, n in drives.items()},
        {"tile_programs": time / prod(core.grid.shape)},
        programming=True,
        covers=("weight_writes",),
    )


def _whole(
    core: OpticalCore,
    settings: Settings,
    weights: list[Part],
    flight_s: float,
    whole_write: Mapping[str, Count] | None = None,
    modulators: Part | None = None,
    lasers: int = 1,
    references: int = 0,
) -> list[Part]:
    """The `weights`, between the sources and detectors that all multipliers have."""
    given, design, grid, sites = settings.optics, core.design, core.grid, core.sites()
    read_s = design.read_time or given.unstated_read_time
    tiling = Tiling(settings, core, read_s + flight_s, references=references)
    photon = PLANCK_TIMES_C / design.wavelength / given.wall_plug_efficiency
    oscillator = (getattr(design, "local_oscillator", None) or 0) * read_s
    light = Part(
        "light" if design.lit else "light (level assumed)",
        {
            "emitted_photons": photon,
            "macs": 0.0 if design.lit else photon * given.unstated_photons,
            "conversions": oscillator / given.wall_plug_efficiency,
        },
        tiling.per_pass(*[tiling.read_time] * 3),
        lasers * given.laser_area,
        covers=("detected_photons",),
    )
    modulators = modulators or Part(
        "modulators",
        {"modulations": given.modulator_energy},
        area=prod(sites["source"]) * given.modulator_area,
    )
    receivers = Part(
        "detectors",
        {"detections": given.detector_energy, "conversions": given.amplifier_energy},
        area=prod(sites["detector"][1:])
        * (core.photodiodes * given.detector_area + given.amplifier_area),
    )
    whole = {"weight_writes": grid.rows * grid.columns, "tile_programs": tiling.tiles}
    return tiling.parts([*weights, light, modulators, receivers], {**whole, **(whole_write or {})})
