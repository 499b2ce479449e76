"""The causes of error that a design has, and the same design without some of them."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from hwsim.substrate.description import merge

if TYPE_CHECKING:
    from hwsim.substrate.kind import Hardware

_PRECISION = re.compile(r"(?!faults|\w+_slicing)(.*[._])?(bits|levels)|photons_per_mac|power")


class Effect(NamedTuple):
    """One cause of error. `Hardware.effects` gives them by name."""

    off: Mapping[str, Any]
    """The keys that take it away. `None` is a key's default, and a list is added to the key's."""
    tuning: tuple[str, ...] = ()
    """Further keys that shape it, and do no harm once it is off."""
    needs: tuple[str, ...] = ()
    """The effects without which it cannot be on, or would be another thing."""
    words: tuple[str, ...] = ()
    """The sites whose bits it sets. A fault on those bits needs it."""


def reset(*keys: str, tuning: tuple[str, ...] = (), needs: tuple[str, ...] = ()) -> Effect:
    """An effect that is off when these keys have their defaults."""
    return Effect(dict.fromkeys(keys), tuning, needs)


def needing(effects: Mapping[str, Effect], needed: str, *names: str) -> dict[str, Effect]:
    """`effects`, in which each of `names` also needs `needed`."""
    return {
        name: effect._replace(needs=(*effect.needs, needed)) if name in names else effect
        for name, effect in effects.items()
    }


def present(design: Hardware, layers: Iterable[str]) -> dict[str, frozenset[str]]:
    """The effects that some of these layers have, each with all the others that it needs."""
    needs: dict[str, set[str]] = {}
    for part in map(design.for_layer, layers):
        own = _active(part)
        for name, effect in own.items():
            needs.setdefault(name, set()).update(own.keys() & set(effect.needs))
        for fault in part.faults:
            site = part.fault_sites[fault]
            needs[f"{fault} faults"].update(name for name in own if site in own[name].words)
    for through in needs:
        for needed in needs.values():
            if through in needed:
                needed |= needs[through]
    return {name: frozenset(needed - {name}) for name, needed in needs.items()}


def without(
    design: Hardware, off: Callable[[str], Collection[str]], layers: Iterable[str]
) -> Hardware:
    """The design with the effects `off(layer)` switched off in each of these layers.

    Random draws are keyed by layer and effect, so what stays on is the same on each chip.
    """
    # An empty preset makes a layer start anew.
    tables = {n: {"preset": None, **_switched(design.for_layer(n), off(n))} for n in layers}
    return design.select(design.table() | {"layers": tables})


def is_precision(design: Hardware, key: str) -> bool:
    """Whether a higher value of this key of one layer can only make reads more exact.

    It cannot if another effect hangs on the key's own: longer words overflow a fixed accumulator.
    """
    if not _PRECISION.fullmatch(key):
        return False
    needed = frozenset().union(*present(design, [""]).values())
    owners = {
        name
        for name, effect in design.effects().items()
        if any(f"{key}.".startswith(f"{own}.") for own in effect.off)
    }
    return not needed & (owners or needed)


def _switched(design: Hardware, names: Collection[str]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for name, effect in _active(design).items():
        for key, value in effect.off.items() if name in names else ():
            adds = isinstance(value, list)
            changes[key] = [*changes.get(key, _value(design, key)[0]), *value] if adds else value
    # A key of a table that is not there would make that table.
    needed = {key: value for key, value in changes.items() if _changes(design, key, value)}
    return merge(design.table(), {"layers": None, **needed})


def _active(design: Hardware) -> dict[str, Effect]:
    return {
        name: effect
        for name, effect in design.effects().items()
        if any(_changes(design, key, value) for key, value in effect.off.items())
    }


def _changes(design: Hardware, key: str, off: Any) -> bool:
    value, default = _value(design, key)
    if isinstance(off, list):
        return not set(off) <= set(value)
    return bool(value != (default if off is None else off))


def _value(table: Any, path: str) -> tuple[Any, Any]:
    """A key's value, and its default."""
    key, _, rest = path.partition(".")
    if table is None or isinstance(table, Mapping):
        return table and table.get(key), None
    if rest:
        return _value(getattr(table, key), rest)
    return getattr(table, key), type(table).model_fields[key].get_default(call_default_factory=True)
