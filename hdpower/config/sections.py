"""The alternatives and the tests of a config."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hdpower.config.document import NAME_KEYS, Document
from hdpower.config.settings import SINGLE, SWEPT, read_sizes
from hdpower.config.study import IN_STEP, Rules
from hdpower.config.sweeps import SIZES, Sweeps, read_sweep
from hdpower.config.syntax import Where
from hdpower.core.expressions import Expression, shortest
from hdpower.errors import InputError, quote, suggest
from hdpower.options import Option, Text, plain
from hdpower.registry import Entry, Problem, Registry

_EXAMPLES = {"alternative": "alternative: gaussian_mean", "tests": "tests: [mmd, energy]"}


@dataclass(frozen=True)
class Section[T]:
    """One family or statistic as a config names it, with the values of each setting given."""

    where: Where
    entry: Entry[T]
    sweeps: Sweeps
    """Its options, and for an alternative any n, m and d as well."""
    label: str
    tests: Any
    """An alternative's own tests, as written."""
    in_step: Mapping[str, str] = field(default_factory=dict)
    """The settings that `together` ties to another, each with that tie in words."""

    @property
    def problem(self) -> Problem:
        """Its family's problem. One that can pose both poses independence given an `outcome`."""
        return self.entry.problems[-1 if "outcome" in self.sweeps else 0]

    def resolved(self, name_key: str) -> dict[str, Any]:
        """The section as a config would give it, with its ranges written out."""
        label = {"label": self.label} if self.label else {}
        return {name_key: self.entry.name, **self.sweeps, **label}

    def rules(self, values: Mapping[str, Any]) -> Rules:
        """The settings among one combination that follow others, each with its rule."""
        rules = {key: rule.text for key, rule in values.items() if isinstance(rule, Expression)}
        return tuple((rules | dict(self.in_step)).items())

    def lists(self, keys: Sequence[str]) -> Sweeps:
        """The settings that `keys` name and that have several values here, in that order."""
        swept = {plain(key): key for key, values in self.sweeps.items() if len(values) > 1}
        return {swept[key]: self.sweeps[swept[key]] for key in keys if key in swept}

    def at_step(self, keys: Sequence[str], step: int, leader: str | None) -> Section[T]:
        """The section with the lists of `keys` cut to one value. They follow any `leader`."""
        lists = self.lists(keys)
        sweeps = {**self.sweeps, **{key: [values[step]] for key, values in lists.items()}}
        in_step = {
            key: f"{_abridged(values)}{IN_STEP}{leader}"
            for key, values in lists.items()
            if leader not in (None, key)
        }
        return dataclasses.replace(self, sweeps=sweeps, in_step=in_step)


def _abridged(values: Sequence[Any]) -> str:
    shown = values if len(values) <= 8 else [*values[:3], "…", values[-1]]
    return ", ".join(shortest(value) if isinstance(value, float) else str(value) for value in shown)


def read_sections[T](
    document: Document, where: Where, value: Any, registry: Registry[T]
) -> Iterator[Section[T]]:
    """Read one entry or a list of them. An entry is a mapping, or just a name."""
    section = str(where[-1])
    name_key = NAME_KEYS[section]
    if value is None or (isinstance(value, list) and not value):
        with document.at(*where):
            raise InputError(f"{section}: missing. Add it, as in `{_EXAMPLES[section]}`.")
    items = enumerate(value) if isinstance(value, list) else [(None, value)]
    for position, item in items:
        place = where if position is None else (*where, position)
        with document.at(*place):
            given = {name_key: item} if isinstance(item, str) or callable(item) else item
            if not isinstance(given, dict):
                raise InputError(f"{section}: expected `{name_key}: NAME`, got {quote(item)}.")
            yield from _read_entry(document, place, given, name_key, registry)


def _read_entry[T](
    document: Document, where: Where, given: dict[str, Any], name_key: str, registry: Registry[T]
) -> Iterator[Section[T]]:
    """A section for each name in an entry."""
    own_keys = {name_key, "label", "tests", *SIZES} if name_key == "family" else {name_key, "label"}
    own = {plain(key): value for key, value in given.items() if plain(key) in own_keys}
    if name_key not in own:
        raise _unnamed(given, name_key)
    label = Option("", Text()).parse("label", own.get("label", ""))
    sizes = read_sizes(document, where, own)
    names = own[name_key]
    for name in names if isinstance(names, list) and names else [names]:
        if isinstance(name, str) and "," in name:
            raise InputError(f"{name_key}: write a list in brackets, as [{name[:60]}].", name_key)
        entry = registry.find(name_key, name)
        sweeps = {}
        for written, value in given.items():
            if plain(written) in {*SWEPT, *SINGLE} - {*own_keys, *map(plain, entry.options)}:
                raise InputError(f"{written} belongs at the top level. Remove its indent.", written)
            if plain(written) not in own_keys:
                key = entry.key(written)
                sweeps[key] = read_sweep(document, where, key, entry.options[key], value, SIZES)
        # In the order of the options, so that the order of the keys does not matter.
        ordered = {key: sweeps[key] for key in entry.options if key in sweeps}
        yield Section(where, entry, {**ordered, **sizes}, label, own.get("tests"))


def _unnamed(given: dict[str, Any], name_key: str) -> InputError:
    for key in given:
        if (advice := suggest(key, [name_key])).endswith("?"):
            return InputError(f"{quote(key)} is not a setting. {advice}", key)
    return InputError(
        f"`{name_key}: NAME` is missing beside {quote(', '.join(given))}. Add it or, if these "
        "belong to the entry above, remove their dash."
    )
