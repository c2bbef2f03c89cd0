"""The families and tests that a config can name: built-ins, plug-ins and plain functions."""

import functools
import inspect
import itertools
import logging
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

from hdpower.core.metric import METRICS, PRECOMPUTED
from hdpower.core.test import Test
from hdpower.errors import InputError, quote
from hdpower.families import FAMILIES
from hdpower.families.family import Family
from hdpower.options import Choice, Option, options_of, plain
from hdpower.pilots import Pilot  # noqa: F401 (importing it registers it)
from hdpower.plugins import adapters, decorators
from hdpower.plugins.alternative import PluginFamily
from hdpower.plugins.code import Code, describe, digest_of, load
from hdpower.plugins.script import Script, imported_by, own_modules
from hdpower.plugins.signature import REQUIRED, Declared, Function, inner, parameters_of
from hdpower.registry import Entry, Problem, Registry
from hdpower.statistics import TESTS

_METRIC = Option("euclidean", Choice(*METRICS, PRECOMPUTED), "the distance between two rows")
_ADAPTERS: dict[str, type[adapters.PluginTest]] = {
    "statistic": adapters.PluginStatistic,
    "similarity": adapters.PluginSimilarity,
    "batched": adapters.PluginBatch,
    "pvalue": adapters.PluginPValue,
}
_log = logging.getLogger("hdpower")


def registries(
    paths: Iterable[Path] = (), travels: bool = True
) -> tuple[Registry[Family], Registry[Test]]:
    """The built-ins, the plug-ins declared in this process, and those of the given files.

    If a function `travels` to workers and into a store, it is pickled once it is used.
    """
    families, tests = _WithPlugins(FAMILIES, travels), _WithPlugins(TESTS, travels)
    for declared in decorators.IN_PROCESS:
        (families if declared.form == "family" else tests).add(declared, declared.name)
    origins: dict[tuple[bool, str], object] = {}
    for path in dict.fromkeys(paths):
        for declared, code in _declared_in(path):
            is_family = declared.form == "family"
            origin = declared.place, declared.form, declared.problems
            if origins.setdefault((is_family, declared.name), origin) != origin:
                raise InputError(f"the plug-ins define {declared.name} more than once.")
            (families if is_family else tests).add(declared, declared.name, code)
    return families, tests


class _WithPlugins[T](Registry[T]):
    """A registry that also takes a function in place of a name."""

    def __init__(self, built_in: Registry[T], travels: bool) -> None:
        super().__init__(built_in)
        self._built_in, self._travels = built_in, travels
        self._declared: dict[str, Declared] = {}

    def add(self, declared: Declared, name: str, code: Code | None = None) -> Entry[T]:
        if plain(name) in self._built_in:
            self.pop(plain(name), None)
        self._declared[name] = declared
        get_code = functools.cache(lambda: code or _code_of(declared, self._travels))
        self[name] = _entry(declared, name, get_code)
        return self[name]

    def find(self, key: str, written: object) -> Entry[T]:
        entry = self._of_function(written) if callable(written) else super().find(key, written)
        if entry.name in self._declared and plain(entry.name) in self._built_in:
            _warn_of_namesake(entry.name)
        return entry

    def _of_function(self, function: Function) -> Entry[T]:
        """The entry of a function. Functions that share a name, as lambdas do, are numbered."""
        for name, declared in self._declared.items():
            if declared.function is function:
                return self[name]
        declared = _declaration(function, is_family=self._built_in is FAMILIES)
        numbered = (f"{declared.name}_{number}" for number in itertools.count(2))
        names = itertools.chain([declared.name], numbered)
        taken = set(map(plain, self))
        return self.add(declared, next(name for name in names if plain(name) not in taken))


def _declaration(function: Function, is_family: bool) -> Declared:
    """The latest declaration of a function. One with no decorator is a statistic or a family."""
    for declared in reversed(decorators.IN_PROCESS):
        if declared.function is function and (declared.form == "family") == is_family:
            return declared
    if not is_family:
        return Declared(function, "statistic", ("two_sample", "independence"))
    has_m = any(parameter.name == "m" for parameter in parameters_of(function))
    problem: Problem = "two_sample" if has_m else "independence"
    return Declared(function, "family", (problem,))


@functools.cache
def _warn_of_namesake(name: str) -> None:
    _log.warning("%s means your plug-in here. Rename it to use the built-in of that name.", name)


def _entry(declared: Declared, name: str, get_code: Callable[[], Code]) -> Entry[Any]:
    takes, own = declared.signature()
    offered = {} if declared.form == "family" else dict(options_of(Test))
    if takes.distances:
        offered["metric"] = _METRIC

    def build(**given: Any) -> Family | Test:
        values = {key: given.get(key, option.default) for key, option in own.items()}
        if missing := [key for key, value in values.items() if value is REQUIRED]:
            raise InputError(f"{name} needs a value for {quote(missing[0])}.")
        # Other defaults, such as arrays, stay with the function and out of tables.
        shown = tuple(
            (key, value)
            for key, value in values.items()
            if key in given or isinstance(value, str | int | float | None)
        )
        if declared.form == "family":
            problem = declared.problems[0]
            has_likelihood = bool(declared.log_ratio)
            return PluginFamily(
                get_code(), shown, name, problem, has_likelihood, declared.no_effect
            )
        common = {key: value for key, value in given.items() if key not in own}
        return _ADAPTERS[declared.form](get_code(), takes, shown, name, **common)

    summary = (inspect.getdoc(inner(declared.function)) or "A plug-in.").splitlines()[0]
    return Entry(name, declared.problems, summary, offered | own, build)


def _code_of(declared: Declared, travels: bool) -> Code:
    if not travels:
        return Code(declared.name, declared.file, declared)
    from hdpower.plugins.pickled import Pickled

    try:
        source = Pickled.of(declared)
    except Exception as error:
        raise InputError(
            f"{declared.name} cannot be pickled: {error}. "
            "Put it in a file, and name that under `plugins`."
        ) from None
    digest = digest_of([source.text, *own_modules(source.modules).values()])
    return Code(declared.name, declared.file, declared, source, 0, digest)


def _declared_in(path: Path) -> Iterator[tuple[Declared, Code]]:
    try:
        script = Script.read(path)
    except OSError as error:
        raise InputError(f"cannot read the plug-in {path}: {error.strerror}.") from None
    try:
        found = load(script)
    except (Exception, SystemExit) as error:
        raise InputError(f"the plug-in {path} failed: {describe(error, str(path))}") from None
    if not found:
        raise InputError(
            f"the plug-in {path} declares nothing. "
            'Put @hdpower.statistic("two_sample") or @hdpower.family("two_sample") on a function.'
        )
    # Only now, since running it may have added to the folders that Python imports from.
    modules = own_modules(imported_by(script.text), script.file.parent)
    digest = digest_of([script.text, *modules.values()])
    for place, declared in enumerate(found):
        yield declared, Code(declared.name, script.path, declared, script, place, digest)
