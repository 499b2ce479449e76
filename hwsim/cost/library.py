"""Single circuits, priced at the chosen node: arithmetic, memories and converters."""

from math import log, sqrt
from typing import NamedTuple

from hwsim.cost.constants import UM2
from hwsim.cost.settings import Settings

_SMALLEST_SRAM_BITS = 8 * 8192
_HALF, _SINGLE = 11, 24  # the significands of float16 and float32


class Word(NamedTuple):
    """An integer of so many bits, or a float if it has a significand."""

    bits: int
    significand: int | None = None


class Circuit(NamedTuple):
    """Joules for each use, and m²."""

    energy: float
    area: float


def adder(settings: Settings, word: Word) -> Circuit:
    logic = settings.logic
    if word.significand is None:
        return _scaled(settings, logic.add_energy * word.bits, logic.add_area * word.bits)
    return _scaled(
        settings,
        _between(logic.float16_add_energy, logic.float32_add_energy, word.significand),
        _between(logic.float16_add_area, logic.float32_add_area, word.significand),
    )


def multiplier(settings: Settings, one: Word, other: Word) -> Circuit:
    logic, pairs = settings.logic, one.bits * other.bits
    if one.significand is None:
        return _scaled(settings, logic.multiply_energy * pairs, logic.multiply_area * pairs)
    return _scaled(
        settings,
        _between(logic.float16_multiply_energy, logic.float32_multiply_energy, one.significand),
        _between(logic.float16_multiply_area, logic.float32_multiply_area, one.significand),
    )


def register(settings: Settings, bits: float) -> Circuit:
    logic = settings.logic
    return _scaled(settings, logic.register_energy * bits, logic.register_area * bits)


def sram(settings: Settings, bits: float, word_bits: float) -> Circuit:
    """A memory of `bits`, each use of which moves `word_bits`."""
    logic, reach = settings.logic, sqrt(max(bits / _SMALLEST_SRAM_BITS, 1))
    return _scaled(settings, logic.sram_energy * reach * word_bits, logic.sram_area * bits)


def adc(settings: Settings, bits: int) -> Circuit:
    given = settings.converters
    if given.model == "walden":
        energy = given.step_energy * 2.0**bits
    else:
        capacitance = given.bit_capacitance * bits + given.noise_capacitance * 4.0**bits
        energy = capacitance * settings.supply**2
    area = 2.0**bits * 10 ** (1.206 - 0.0369 * bits) * UM2
    return Circuit(
        energy if given.adc_energy is None else given.adc_energy,
        area if given.adc_area is None else given.adc_area,
    )


def adc_time(settings: Settings, bits: int, cells: int) -> float:
    """One conversion of a line that so many `cells` load."""
    given = settings.converters
    law = bits * (given.bit_time + given.row_time * cells)
    return law if given.adc_time is None else given.adc_time


def dac(settings: Settings, bits: int) -> Circuit:
    given = settings.converters
    return Circuit(given.dac_capacitance * bits * settings.supply**2, given.dac_bit_area * bits)


def _scaled(settings: Settings, energy: float, area: float) -> Circuit:
    shrink = settings.node / settings.logic.node
    return Circuit(
        energy * shrink * (settings.supply / settings.logic.supply) ** 2, area * shrink**2
    )


def _between(half: float, single: float, significand: int) -> float:
    """The power of the significand's length that passes through float16 and float32."""
    if significand in (_HALF, _SINGLE) or not half * single:
        return half if significand <= _HALF else single
    return float(half * (single / half) ** (log(significand / _HALF) / log(_SINGLE / _HALF)))
