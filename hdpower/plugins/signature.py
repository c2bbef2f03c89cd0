"""A user's function and its form, and what its signature says."""

import annotationlib
import functools
import inspect
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from hdpower.errors import InputError
from hdpower.options import Flag, Number, Option, as_number
from hdpower.registry import Problem

type Function = Callable[..., Any]
type Form = Literal["statistic", "similarity", "batched", "pvalue", "family"]

REQUIRED = inspect.Parameter.empty
_TAKEN = {"statistic", "family", "label", "tests", "n", "m", "d", "permutations"}
_MISTYPED_NUMBER = re.compile(r"[-+]?(\d[\d.]*(, ?\d[\d.]*)+|[\d.]+ ?%|\.?nan)", re.IGNORECASE)


@dataclass(frozen=True)
class Takes:
    """How a function is called: with its data in order, then `rng` and its options by name."""

    distances: bool
    rng: bool
    groups: bool
    """Whether it takes any number of samples."""


@dataclass(frozen=True)
class Declared:
    """A user's function, with what its decorator says of it."""

    function: Function
    form: Form
    problems: tuple[Problem, ...]
    log_ratio: Function | None = None
    no_effect: tuple[tuple[str, Any], ...] = ()

    @property
    def name(self) -> str:
        function = inner(self.function)
        return str(getattr(function, "__name__", type(function).__name__)).strip("<>")

    @property
    def file(self) -> str:
        return str(getattr(getattr(inner(self.function), "__code__", None), "co_filename", ""))

    @property
    def place(self) -> tuple[str, int]:
        """Its file and line, which are the same when two plug-in files import it."""
        code = getattr(inner(self.function), "__code__", None)
        return (os.path.realpath(self.file), code.co_firstlineno) if code else ("", id(self))

    def ratio(self, variables: Iterable[Any], settings: dict[str, Any]) -> Any:
        """Call `log_ratio`, with those of the family's options that it takes."""
        assert self.log_ratio
        options = self._defaults | settings
        return self.log_ratio(*variables, **{key: options[key] for key in self._defaults})

    @functools.cached_property
    def _defaults(self) -> dict[str, Any]:
        assert self.log_ratio
        parameters = parameters_of(self.log_ratio)
        takes_all = any(p.kind is p.VAR_KEYWORD for p in parameters)
        variables = 2 if self.problems == ("independence",) else 1
        names = {p.name for p in parameters[variables:]}
        options = self.signature()[1]
        return {key: each.default for key, each in options.items() if takes_all or key in names}

    def signature(self) -> tuple[Takes, dict[str, Option]]:
        """What it takes, and its options. Raise an InputError if it does not fit its form."""
        data = self._data()
        everything = parameters_of(self.function)
        named = [p for p in everything if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        ordered = [p for p in named if p.kind is not p.KEYWORD_ONLY][: len(data)]
        takes_groups = data == ["x", "y"] and any(p.kind is p.VAR_POSITIONAL for p in everything)
        usage = f"{self.name} must take ({', '.join(data)}) and then its options"
        has_enough = takes_groups or len(ordered) == len(data)
        if not (has_enough and all(map(_fits, ordered, data, strict=False))):
            raise InputError(f"{usage}.")
        options = {p.name: Option(p.default, _PlainValue(p.default)) for p in named[len(ordered) :]}
        takes_rng = options.pop("rng", None) is not None
        takes_distances = self._takes_distances(ordered[0].name if ordered else "x")
        if self.form == "batched" and len(data) == 3:
            x, y = (parameter.name for parameter in ordered[:2])
            if ("distances" in y) != takes_distances:
                raise InputError(
                    f"{self.name} takes `x, y` or `x_distances, y_distances`, not `{x}, {y}`."
                )
        if taken := options.keys() & (_TAKEN | {"metric"} if takes_distances else _TAKEN):
            raise InputError(f"{usage}, none of which can be named {min(taken)}.")
        return Takes(takes_distances, takes_rng, takes_groups), options

    def _data(self) -> list[str]:
        paired = self.problems == ("independence",)
        if self.form == "family":
            return ["rng", "n", "d"] if paired else ["rng", "n", "m", "d"]
        if self.form == "batched":
            return ["x", "y", "orders"] if paired else ["points", "labels"]
        return ["distances"] if self.form == "similarity" else ["x", "y"]

    def _takes_distances(self, first: str) -> bool:
        """Whether its first parameter is named for distances. A guess could give a wrong power."""
        if self.form == "batched" and not re.search(r"distances|points|^x$", first):
            raise InputError(
                f"{self.name}: name its first parameter `points` or `distances`, to say which "
                "of them it takes."
            )
        if self.form == "similarity":
            return first != "points"
        return self.form == "batched" and "distances" in first


def inner(function: Function) -> Function:
    """The function within any `functools.partial`."""
    return inner(function.func) if isinstance(function, functools.partial) else function


def parameters_of(function: Function) -> list[inspect.Parameter]:
    """A function's parameters, in order."""
    try:
        # As strings, annotations may name what is imported only under TYPE_CHECKING.
        signature = inspect.signature(function, annotation_format=annotationlib.Format.STRING)
        return list(signature.parameters.values())
    except ValueError:  # Some functions that are written in C do not say.
        return [inspect.Parameter("samples", inspect.Parameter.VAR_POSITIONAL)]


def _fits(parameter: inspect.Parameter, name: str) -> bool:
    """Whether it can take the argument `name`, and is not some other argument or an option."""
    others = ("rng",) if name == "distances" else ("rng", "n", "m", "d")
    return parameter.name == name or not (
        parameter.name in others or parameter.default is not REQUIRED
    )


@dataclass(frozen=True)
class _PlainValue:
    """Any plain value. Where the default is an int, 1e3 arrives as one too."""

    default: Any

    takes_anything = True

    def __call__(self, value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(_PlainValue(None), value))
        if isinstance(self.default, bool):
            return Flag()(value)
        if isinstance(value, str) and isinstance(self.default, int | float):
            value = Number()(value) if _MISTYPED_NUMBER.fullmatch(value) else as_number(value)
        if value is None or isinstance(value, str | bool):
            return value
        number = Number()(value)
        whole = isinstance(self.default, int) or (
            isinstance(value, int) and not isinstance(self.default, float)
        )
        return int(value) if whole and number % 1 == 0 else number

    def __str__(self) -> str:
        return "any value"
