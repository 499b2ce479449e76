"""Find kinds of hardware, cell models and paradigms by name."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pkgutil import resolve_name
from typing import Any

from hwsim.errors import InputError, unknown


@cache
def registered(group: str) -> dict[str, EntryPoint]:
    """The entry points of a group: `hwsim.hardware`, `hwsim.cells` or `hwsim.paradigms`."""
    return {entry.name: entry for entry in entry_points(group=group)}


def load(group: str, name: object, what: str, base: type) -> Any:
    """The subclass of `base` that is registered as `name`, or that `module:Class` names."""
    if isinstance(name, str) and ":" in name:
        try:
            found = resolve_name(name)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"cannot load the {what} {name!r}: {error}") from None
    elif isinstance(name, str) and name in registered(group):
        found = registered(group)[name].load()
    else:
        raise unknown(what, name, registered(group))
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"the {what} {name!r} is not a subclass of {base.__name__}")
    return found
