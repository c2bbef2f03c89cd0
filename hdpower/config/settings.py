"""The settings at the top of a config."""

import math
from typing import Any

from hdpower.config.document import Document
from hdpower.config.sweeps import SIZES, Sweeps, read_sweep
from hdpower.config.syntax import Where
from hdpower.errors import InputError, quote, suggest
from hdpower.families import FAMILIES
from hdpower.options import Choice, Flag, Names, Number, Option, Text, Whole, plain
from hdpower.statistics import TESTS

SIZE = Whole(2, 10**7)
_MOST_VALUES_KEPT = 10**6


class _Keys(Names):
    def __str__(self) -> str:
        return "a list of settings"


SWEPT = {
    "n": Option(None, SIZE, "the units of X: rows, pairs or clusters"),
    "m": Option(None, SIZE, "the units of Y, and of each further group; by default n"),
    "d": Option(None, Whole(1, 10**12), "the dimension"),
    "level": Option(0.05, Number(0, 1, "()"), "a test rejects when p ≤ level"),
    "permutations": Option(999, Whole(1, 10**7), "the permutations in each test"),
}
SINGLE = {
    "title": Option("", Text(), "the figure's title"),
    "measure": Option("power", Choice("power", "statistic", "trials"), "what the table holds"),
    "trials": Option(
        1000,
        Whole(0, 10**8),
        "the data sets in each cell; with precision, the most, which is by default enough",
    ),
    "precision": Option(
        None, Number(1e-4, 0.5), "stop a row once its interval's half-width is this small"
    ),
    "relabel": Option(
        True,
        Flag(),
        "whether each data set is also tested under further labellings, drawn from their true law",
    ),
    "seed": Option(0, Whole(0), "with a row's own settings, it fixes the row's numbers"),
    "together": Option(None, _Keys(), "lists that advance in step, in place of their product"),
    "figure": Option("curves", Choice("curves", "heatmap", "none"), "how the table is drawn"),
}
_SECTIONS = ("alternative", "tests", "plugins")
_OTHER_WORDS = {
    "alpha": "level",
    "family": "alternative",
    "statistic": "tests",
    "zip": "together",
    **dict.fromkeys(["dimension", "dimensions", "dim", "dims"], "d"),
    **dict.fromkeys(["sample_size", "samples", "n_samples"], "n"),
    **dict.fromkeys(["reps", "repetitions", "replications", "simulations"], "trials"),
}


def enough_trials(precision: float) -> int:
    """The trials whose 95% interval has at most this half-width, whatever the power."""
    return math.ceil((0.98 / precision) ** 2)


def top_level(document: Document) -> dict[str, Any]:
    """The config's values under their plain keys, all of which are known."""
    known = [*_SECTIONS, *SWEPT, *SINGLE]
    with document.at():
        for key in document.values:
            if plain(key) not in known:
                advice = _home_of(plain(key)) or suggest(_OTHER_WORDS.get(plain(key), key), known)
                raise InputError(f"{quote(key)} is not a setting here. {advice}", key)
    return {plain(key): value for key, value in document.values.items()}


def _home_of(key: str) -> str | None:
    """Where a key that has lost its indent belongs."""
    if any(key in entry.options for entry in TESTS.values()):
        return "Indent it under one of the tests."
    if any(key in entry.options for entry in FAMILIES.values()):
        return "Indent it under alternative."
    return None


def read_single(document: Document, given: dict[str, Any]) -> dict[str, Any]:
    """The settings that take one value, with their defaults filled in."""
    with document.at():
        single = {
            key: option.parse(key, given[key]) if key in given else option.default
            for key, option in SINGLE.items()
        }
        if single["precision"] and "trials" not in given:
            single["trials"] = enough_trials(single["precision"])
        if single["measure"] != "statistic" and single["trials"] == 0:
            raise InputError("trials: this measure needs at least 1 trial.", "trials")
        if single["measure"] != "power" and single["precision"]:
            raise InputError("precision applies to power only. Remove it.", "precision")
        if single["measure"] == "statistic" and single["trials"] > _MOST_VALUES_KEPT:
            raise InputError(f"trials: a statistic takes at most {_MOST_VALUES_KEPT:,}.", "trials")
    return single


def read_sizes(document: Document, where: Where, given: dict[str, Any]) -> Sweeps:
    """The values of whichever of n, m and d are given. Each may be a rule in n or d."""
    return {
        key: read_sweep(document, where, key, SWEPT[key], given[key], sorted({"d", "n"} - {key}))
        for key in SIZES
        if key in given
    }


def read_decisions(document: Document, given: dict[str, Any]) -> Sweeps:
    """The levels and the numbers of permutations."""
    return {
        key: read_sweep(document, (), key, SWEPT[key], given.get(key, SWEPT[key].default))
        for key in ("level", "permutations")
    }
