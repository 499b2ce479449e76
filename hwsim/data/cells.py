"""Read the text in one cell of a table: a number, or a name."""

import re
import unicodedata

_NUMBER = re.compile(r"[-+]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?")
_NEARLY_A_NUMBER = re.compile(
    r"[-+(]?[.,]?[0-9]"  # 0.5x, (0.5)
    r"|(?:[a-z]+\.? |[~<>≈]\s?)-?[0-9]*[.,][0-9]+$"  # about 0.5, ~0.5
    r"|#[A-Z/0]+[!?]?$|(?i:[-+]?(?:nan|inf|infinity|n/?a)$)"
)
_UNIT = re.compile(r"(.*?\S)\s*[(\[]([^()\[\]]*)[)\]]")
_LONGEST = 200


def plain(text: str) -> str:
    """`text` without padding, full-width forms, or accents that are stored apart."""
    return unicodedata.normalize("NFKC", text).strip().replace("−", "-")


def fold(name: str) -> str:
    """What all the spellings of a column's name have in common."""
    return re.sub(r"[\s_-]+", " ", plain(name).lstrip("# ").casefold())


def name_and_unit(heading: str) -> tuple[str, str]:
    """Split a heading such as `time (s)` or `time [s]`. The unit is empty if there is none."""
    match = _UNIT.fullmatch(plain(heading)) if len(heading) <= _LONGEST else None
    return (match[1], match[2].strip()) if match else (heading, "")


def spellings(heading: str) -> set[str]:
    """The folded names that a heading answers to: with its unit, and without."""
    return {fold(heading), fold(name_and_unit(heading)[0])}


def number(text: str, decimal: str) -> float | None:
    """The number in a cell, if it holds one that is written with this decimal mark."""
    text = plain(text)
    other = "," if decimal == "." else "."
    if other in text or len(text) > _LONGEST or not _NUMBER.fullmatch(text):
        return None
    return float(text.replace(",", "."))


def meant_as_number(text: str) -> bool:
    """Whether a cell is data, sound or damaged, and not part of a title or a header."""
    return _NEARLY_A_NUMBER.match(plain(text)) is not None
