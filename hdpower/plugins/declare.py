"""The decorators that declare plug-ins, and the registries that they extend."""

import functools
import inspect
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, cast

from hdpower.errors import InputError, quote
from hdpower.families import FAMILIES
from hdpower.families.family import Family
from hdpower.methods.statistic import Statistic
from hdpower.methods.statistics import STATISTICS
from hdpower.options import Choice, Number, Option, plain
from hdpower.plugins.adapters import PluginFamily, PluginStatistic
from hdpower.plugins.code import Code, Function, describe, is_from_file, module_of
from hdpower.registry import Entry, Problem, Registry

F = TypeVar("F", bound=Function)
_REQUIRED = inspect.Parameter.empty
_TAKEN = {"statistic", "family", "label", "tests", "n", "m", "d", "divergence"}


@dataclass(frozen=True)
class _Declared:
    function: Function
    is_family: bool
    problem: Problem


_in_process: dict[tuple[bool, str], _Declared] = {}


def statistic(problem: str) -> Callable[[F], F]:
    """Declare a function of (x, y, **options) as a statistic. Larger means more evidence.

    `problem` is "two_sample" or "independence". hdpower permutes the rows, so the test is exact
    (Phipson and Smyth 2010).

    >>> import hdpower
    >>> @hdpower.statistic("two_sample")
    ... def gap(x, y):
    ...     return abs(x.mean() - y.mean())
    >>> hdpower.two_sample_test([1, 2, 3], [7, 8, 9], statistic="gap").pvalue
    0.1
    """
    return _decorator(False, problem)


def family(problem: str) -> Callable[[F], F]:
    """Declare a function of (rng, n, m, d, **parameters) that returns x and y as a family.

    An "independence" family takes no m. It must draw from `rng` alone.

    >>> import hdpower
    >>> @hdpower.family("two_sample")
    ... def far_apart(rng, n, m, d, shift=9.0):
    ...     return rng.random((n, d)), rng.random((m, d)) + shift
    >>> study = dict(alternative="far_apart", n=10, d=2, tests=["energy"], trials=20)
    >>> hdpower.run(study)["power"].tolist()
    [1.0]
    """
    return _decorator(True, problem)


def _decorator(is_family: bool, problem: object) -> Callable[[F], F]:
    if not isinstance(problem, str):
        raise InputError('the decorator takes the problem, as in @hdpower.statistic("two_sample").')
    chosen = cast(Problem, Choice("two_sample", "independence")(problem))

    def declare(function: F) -> F:
        declared = _Declared(function, is_family, chosen)
        _options(declared)
        if is_from_file(function):  # It then belongs only to the configs that name its file.
            function.__dict__["_hdpower"] = declared
        else:
            _in_process[is_family, function.__name__] = declared
        return function

    return declare


@dataclass(frozen=True)
class _Like:
    """Any plain value. Where the default is an int, 1e3 arrives as one too."""

    default: Any

    def __call__(self, value: Any) -> Any:
        if isinstance(value, list):
            return tuple(map(_Like(None), value))
        if value is None or isinstance(value, str | bool):
            return value
        number = Number()(value)
        whole = type(self.default) is int or (
            type(value) is int and type(self.default) is not float
        )
        return int(value) if whole and number % 1 == 0 else number

    def __str__(self) -> str:
        return "any value"


def _options(declared: _Declared) -> dict[str, Option]:
    name = declared.function.__name__
    if plain(name) in (FAMILIES if declared.is_family else STATISTICS):
        raise InputError(f"{name} is the name of a built-in. Rename the function.")
    fixed = ["x", "y"]
    if declared.is_family:
        fixed = ["rng", "n", "m", "d"] if declared.problem == "two_sample" else ["rng", "n", "d"]
    signature = inspect.signature(declared.function).parameters.values()
    parameters = [p for p in signature if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    options = {p.name: Option(p.default, _Like(p.default)) for p in parameters[len(fixed) :]}
    if len(parameters) < len(fixed) or _TAKEN & set(options):
        raise InputError(
            f"{name} must take ({', '.join(fixed)}) and then its options, "
            f"which cannot be named {', '.join(sorted(_TAKEN))}."
        )
    return options


def _entry(declared: _Declared, code: Callable[[], Code]) -> Entry[Any]:
    name, options = declared.function.__name__, _options(declared)

    def build(**given: Any) -> Family | Statistic:
        values = {key: option.default for key, option in options.items()} | given
        for key in (key for key, value in values.items() if value is _REQUIRED):
            raise InputError(f"{name} needs a value for {quote(key)}.")
        # Other defaults, such as arrays, stay with the function and out of tables.
        shown = [
            (key, value)
            for key, value in values.items()
            if key in given or isinstance(value, str | int | float | None)
        ]
        adapter = PluginFamily if declared.is_family else PluginStatistic
        return adapter(code(), declared.problem, tuple(shown), name)

    summary = (inspect.getdoc(declared.function) or "A plug-in.").splitlines()[0]
    return Entry(name, (declared.problem,), summary, options, build)


def _declared_in(path: Path) -> Iterable[tuple[_Declared, Callable[[], Code]]]:
    try:
        source = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the plug-in {path}: {error.strerror}.") from None
    try:
        module = module_of(source, str(path))
    except (Exception, SystemExit) as error:
        raise InputError(f"the plug-in {path} failed: {describe(error, str(path))}") from None
    marked = {
        k: v._hdpower for k, v in vars(module).items() if callable(v) and hasattr(v, "_hdpower")
    }
    for name, declared in marked.items():
        if isinstance(declared, _Declared):
            yield declared, functools.partial(Code.in_file, name, str(path), source)


def registries(paths: Iterable[Path] = ()) -> tuple[Registry[Family], Registry[Statistic]]:
    """The built-ins, the plug-ins declared in this process, and those of the given files."""
    families, statistics = Registry(FAMILIES), Registry(STATISTICS)
    in_files = [found for path in dict.fromkeys(paths) for found in _declared_in(path)]
    names = Counter((declared.is_family, declared.function.__name__) for declared, _ in in_files)
    for (_, name), count in names.items():
        if count > 1:
            raise InputError(f"the plug-ins define {name} more than once.")
    here = [
        (declared, functools.cache(functools.partial(Code.of, declared.function)))
        for declared in _in_process.values()
    ]
    for declared, code in [*here, *in_files]:
        entry = _entry(declared, code)
        (families if declared.is_family else statistics)[entry.name] = entry
    return families, statistics
