"""The alternatives and the tests of a config."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, TypeVar

from hdpower.config.document import NAME_KEYS, Document
from hdpower.config.settings import SINGLE, SWEPT, combinations, sweep
from hdpower.config.syntax import Where
from hdpower.core.test import Test, refuse_unused
from hdpower.errors import InputError, quote, suggest
from hdpower.options import Option, Text, plain
from hdpower.registry import Entry, Problem, Registry

T = TypeVar("T")
_EXAMPLES = {"alternative": "alternative: gaussian_mean", "tests": "tests: [mmd, energy]"}


@dataclass(frozen=True)
class Section[T]:
    """One family or statistic as a config names it, with the values of each setting given."""

    where: Where
    entry: Entry[T]
    sweeps: dict[str, list[Any]]
    label: str
    tests: Any
    """An alternative's own tests, as written."""
    sizes: dict[str, list[Any]]
    """An alternative's own n, m and d."""

    @property
    def size(self) -> int:
        """The number of combinations of its settings."""
        return math.prod(map(len, self.sweeps.values()))

    @property
    def problem(self) -> Problem:
        """That of a family. One that can pose both poses independence where it has an `outcome`."""
        return self.entry.problems[-1 if "outcome" in self.sweeps else 0]

    def resolved(self, name_key: str) -> dict[str, Any]:
        label = {"label": self.label} if self.label else {}
        return {name_key: self.entry.name} | self.sweeps | self.sizes | label


def sections[T](
    document: Document, where: Where, value: Any, registry: Registry[T]
) -> Iterator[Section[T]]:
    """Read one entry or a list of them. An entry is a mapping, or just a name."""
    section = str(where[-1])
    name_key = NAME_KEYS[section]
    if value in (None, []):
        with document.at(*where):
            raise InputError(f"{section}: missing. Add it, as in `{_EXAMPLES[section]}`.")
    items = enumerate(value) if isinstance(value, list) else [(None, value)]
    for position, item in items:
        place = where if position is None else (*where, position)
        with document.at(*place):
            given = {name_key: item} if isinstance(item, str) or callable(item) else item
            if not isinstance(given, dict):
                raise InputError(f"{section}: expected `{name_key}: NAME`, got {quote(item)}.")
            yield from _named(document, place, given, name_key, registry)


def _named[T](
    document: Document, where: Where, given: dict[str, Any], name_key: str, registry: Registry[T]
) -> Iterator[Section[T]]:
    is_family = name_key == "family"
    own_keys = (name_key, "label", "tests", *"nmd") if is_family else (name_key, "label")
    own = {plain(key): value for key, value in given.items() if plain(key) in own_keys}
    if name_key not in own:
        raise _unnamed(given, name_key)
    label = Option("", Text()).parse("label", own.get("label", ""))
    sizes = {k: sweep(document, where, k, SWEPT[k], own[k], True) for k in "nmd" if k in own}
    names = own[name_key] if own[name_key] and isinstance(own[name_key], list) else [own[name_key]]
    for name in names:
        if isinstance(name, str) and "," in name:
            raise InputError(f"{name_key}: write a list in brackets, as [{name[:60]}].", name_key)
        entry, sweeps = registry.find(name_key, name), {}
        for written, value in given.items():
            if plain(written) in {*SWEPT, *SINGLE} - {*own_keys, *map(plain, entry.options)}:
                raise InputError(f"{written} belongs at the top level. Remove its indent.", written)
            if plain(written) not in own_keys:
                key = entry.key(written)
                sweeps[key] = sweep(document, where, key, entry.options[key], value, is_family)
        # In the order of the options, so that the order of the keys does not matter.
        ordered = {key: sweeps[key] for key in entry.options if key in sweeps}
        yield Section(where, entry, ordered, label, own.get("tests"), sizes)


def _unnamed(given: dict[str, Any], name_key: str) -> InputError:
    for key in given:
        if (advice := suggest(key, [name_key])).endswith("?"):
            return InputError(f"{quote(key)} is not a setting. {advice}", key)
    return InputError(
        f"`{name_key}: NAME` is missing beside {quote(', '.join(given))}. Add it or, if these "
        "belong to the entry above, remove their dash."
    )


def statistics_of(document: Document, section: Section[Test]) -> list[Test]:
    """The distinct tests of a section."""
    with document.at(*section.where):
        built = [section.entry.build(**values) for values in combinations(section.sweeps)]
        refuse_unused(section.entry, section.sweeps, built)
    return list({repr(statistic.settings()): statistic for statistic in built}.values())
