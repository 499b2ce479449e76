"""Weight memory behind an error-correcting code. The further bits have faults like the rest."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hwsim.arrays import Bools, Count, Floats, Ints
from hwsim.cost import Bill, Part, Settings
from hwsim.engines.bits import Masks
from hwsim.engines.integer import Word, as_integers
from hwsim.errors import InputError
from hwsim.substrate.core import Core, Slot
from hwsim.substrate.faults import Defects
from hwsim.substrate.faults.defects import Shape
from hwsim.substrate.faults.wrappers import faulty_core
from hwsim.substrate.kind import Hardware
from hwsim.substrate.repair import logic
from hwsim.substrate.repair.added import as_dense, drawn_faults, slot_for, with_faults
from hwsim.substrate.repair.codes import Code, Hsiao, Repetition
from hwsim.substrate.wrapper import Wrapper

_OUTCOMES = ("corrected_words", "uncorrectable_words")


@dataclass(frozen=True, eq=False)
class _Decoding(Masks):
    """Masks that give the words as they leave the decoder."""

    checks: list[Masks]
    store: _Store
    watched: bool = True

    def __getitem__(self, index: Any) -> _Decoding:
        return self._each(lambda masks: Masks.__getitem__(masks, index))

    def stuck(self) -> _Decoding:
        return replace(self._each(Masks.stuck), watched=False)

    def on_codes(self, codes: Ints, word: Word) -> Ints:
        data = (as_integers(codes, object if word.width > 62 else np.int64)) & self.store.ones
        return self._net(data.astype(np.uint64)).on_codes(codes, word)

    def on_floats(self, values: Floats) -> Floats:
        data = values.view(f"u{values.dtype.itemsize}").astype(np.uint64)
        return self._net(data).on_floats(values)

    def _each(self, change: Callable[[Masks], Masks]) -> _Decoding:
        own, checks = change(self), [change(masks) for masks in self.checks]
        return replace(self, forced=own.forced, inverted=own.inverted, checks=checks)

    def _net(self, data: Ints) -> Masks:
        """The errors that are left. A word with no fault decodes to itself, so it is skipped."""
        every, store = [self, *self.checks], self.store
        touched = np.any([(masks.forced | masks.inverted) != 0 for masks in every], axis=0)
        if store.mask is not None:
            touched &= store.mask
        at = np.nonzero(touched)
        sound = np.broadcast_to(data, touched.shape)[at]
        written = zip([sound, *store.code.encode(sound)], every, strict=True)
        held = [word & ~masks.forced[at] ^ masks.inverted[at] for word, masks in written]
        found = store.code.decode(held[0], held[1:])
        errors = np.zeros(touched.shape, np.uint64)
        errors[at] = sound ^ np.where(found.uncorrectable & store.zeroes, 0, found.data)
        if self.watched:
            tallies = np.zeros((2, len(touched), touched.shape[2]), np.int64)
            for tally, flags in zip(tallies, found[1:], strict=True):
                np.add.at(tally, (at[0], at[2]), flags)
            store.saw(tallies)
        return Masks(np.zeros((1, 1, 1), np.uint64), errors)


class _Store(Defects):
    """An array's faults, as its multipliers see them once `protect` has been called."""

    code: Code
    _checks: list[Defects] | None = None

    def protect(self, design: Hardware, core: Core) -> None:
        slot, width = core.slot, core.sites()["weight_bit"][-1]
        if width > 64:
            raise InputError(
                f"repair: a code covers at most 64 bits, and these weights have {width}"
            )
        if design.repair.secded:
            self.code = Hsiao(width)
            faults = {name: one for name, one in as_dense(design, core).items() if not one.bits}
        else:
            self.code, faults = Repetition(width), drawn_faults(slot)
        design = with_faults(design, faults)
        self._checks = [
            slot_for(design, slot, f"check bits {n}").defects for n in range(len(self.code.widths))
        ]
        for checks in self._checks:
            checks.moment = self.moment
        self.ones, self.mask = 2**width - 1, slot.mask
        self.zeroes = design.repair.uncorrectable == "zero"
        self.standing = np.zeros((2, 1, slot.columns), np.int64)
        """For each of `_OUTCOMES`, chip and column: the words that any read would meet."""
        self.passing: Ints | None = None
        """The same, summed over the vectors of this read, if each had faults of its own."""

    def words(self, prefix: str, shape: Shape, width: int) -> Masks | None:
        own = super().words(prefix, shape, width)
        if own is None or prefix or self._checks is None:
            return own
        sound = Masks(*[np.zeros_like(own.forced)] * 2)
        beside = zip(self._checks, self.code.widths, strict=True)
        checks = [defects.words("", shape, bits) or sound for defects, bits in beside]
        return _Decoding(own.forced, own.inverted, checks, self)

    def saw(self, tallies: Ints) -> None:
        if self.moment.reads is None:
            self.standing = tallies
        else:
            self.passing = tallies if self.passing is None else self.passing + tallies

    def release(self) -> None:
        super().release()
        for checks in self._checks or ():
            checks.release()


class Protected(Wrapper):
    """Counts and prices the code. Every word is decoded each time that it is read."""

    def __init__(self, design: Hardware, slot: Slot, weights: Floats, bias: Floats | None) -> None:
        self._store = store = _Store(design, slot.name, slot.keys, slot.defects.injection)
        super().__init__(faulty_core(design, replace(slot, defects=store), weights, bias))
        store.protect(design, self.inner)
        self.inner.strike()

    def forward(self, x: Floats, where: Bools | None = None, delays: int = 1) -> Floats:
        return self._counted(self.inner.forward(x, where, delays), where)

    def backward(self, d: Floats, where: Bools | None = None) -> Floats:
        return self._counted(self.inner.backward(d, where), where)

    def column(self, x: Floats, index: int, where: Floats | None = None) -> Floats:
        return self._counted(self.inner.column(x, index, where), where, [index])

    def maxmin(self, x: Floats, transposed: bool = False) -> Floats:
        return self._counted(self.inner.maxmin(x, transposed), None)

    def _counted(self, y: Floats, where: Any, columns: Any = slice(None)) -> Floats:
        store = self._store
        seen = y.shape[1] * store.standing if store.passing is None else store.passing
        store.passing, seen = None, seen[..., columns]
        self.count("decoded_words", y.shape[1] * self.slot.rows * seen.shape[2], where)
        for event, words in zip(_OUTCOMES, seen.sum(axis=2), strict=True):
            self.count(event, words, where)
        return y

    def events(self) -> dict[str, Count]:
        bits = self.slot.rows * self.slot.columns * sum(self._store.code.widths)
        return dict.fromkeys(_OUTCOMES, 0) | super().events() | {"check_bits": bits}

    def added_parts(self, settings: Settings) -> list[Part]:
        lanes = min(self.slot.rows * self.slot.columns, settings.parallelism.multipliers)
        decoders = logic.gates(settings, "decoders", "decoded_words", self._store.code.gates, lanes)
        return [replace(decoders, covers=_OUTCOMES)]

    def bill(self, settings: Settings) -> Bill:
        """The further bits widen every word of the memory, wherever that is kept."""
        more = sum(self._store.code.widths) / self.sites()["weight_bit"][-1]
        bill = super().bill(settings)
        memory = (item for item in bill if item.name in ("weight memory", "reloading"))
        return bill + [
            item._replace(
                name="check bits",
                energy=more * item.energy,
                time=more * item.time * (item.name == "reloading"),
                area=more * item.area,
                power=more * item.power,
            )
            for item in memory
        ]
