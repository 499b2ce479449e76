"""The error that bad input raises."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Something that the user gave cannot be used. The message names the cause."""


def unknown(what: str, name: object, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`, with the nearest one suggested."""
    known = sorted(choices)
    nearest = get_close_matches(str(name).lower(), known, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"unknown {what} {name!r}.{hint} Known: {', '.join(known) or 'none'}.")


@contextmanager
def at(place: str) -> Iterator[None]:
    """Puts `place`, a file or a key, before the message of an `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
