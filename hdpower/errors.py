"""The ways in which hdpower stops or warns, and help with wording them."""

import difflib
from collections.abc import Iterable, Sequence


class InputError(ValueError):
    """The user's config, data or arguments are at fault. `key` names the setting, if one is."""

    def __init__(self, message: str, key: str | None = None) -> None:
        super().__init__(message)
        self.key = key


class UnfitValues(InputError):
    """A test cannot take the values of its data. `rule` says why, without naming a row."""

    def __init__(self, message: str, rule: str = "") -> None:
        super().__init__(message)
        self.rule = rule


class RunError(RuntimeError):
    """Valid work could not be finished: a plug-in failed, workers died or the disk is full."""


class DataWarning(UserWarning):
    """A test ran, but something about its data or design may make the p-value mislead."""


def suggest(word: object, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest of `choices`, or else all of them.

    >>> suggest("bandwith", ["kernel", "bandwidth"])
    "Did you mean 'bandwidth'?"
    """
    names = list(choices)
    lowered = {name.lower(): name for name in names}
    close = difflib.get_close_matches(str(word).lower()[:100], lowered, n=1)
    if close:
        return f"Did you mean {lowered[close[0]]!r}?"
    if not names:
        return "Remove it."
    return f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else ''}."


def quote(value: object) -> str:
    """`value` as a message shows it: quoted, and cut if it is long."""
    text = "nothing" if value is None else repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def some(items: Sequence[str], most: int = 6) -> str:
    """The first few of a list that may be long.

    >>> some(list("abcde"), 3)
    'a, b, c and 2 more'
    """
    shown = (a if a.isprintable() and 0 < len(a) < 60 else quote(a) for a in items[:most])
    return ", ".join(shown) + f" and {len(items) - most:,} more" * (len(items) > most)
