"""The families and statistics that configs can name. Built-ins and plug-ins are alike here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from hdpower.errors import InputError, quote, suggest
from hdpower.options import Choice, Option, options_of, plain

T = TypeVar("T")
Class = TypeVar("Class", bound=type)
Problem = Literal["two_sample", "independence"]


@dataclass(frozen=True)
class Entry[T]:
    """A name, its settings, and how to build the thing from their parsed values."""

    name: str
    problems: tuple[Problem, ...]
    summary: str
    options: Mapping[str, Option]
    build: Callable[..., T]

    def key(self, written: str) -> str:
        """The name of the setting that a user wrote as `written`."""
        if written in self.options:
            return written
        for name in self.options:
            if plain(name) == plain(written):
                return name
        advice = suggest(written, self.options)
        raise InputError(f"{self.name} has no setting {quote(written)}. {advice}", written)

    def parse(self, given: Mapping[str, Any]) -> dict[str, Any]:
        named = {self.key(written): value for written, value in given.items()}
        return {key: self.options[key].parse(key, value) for key, value in named.items()}


class Registry(dict[str, Entry[T]]):
    """Entries by name."""

    def register(self, name: str, *problems: Problem) -> Callable[[Class], Class]:
        """Add a frozen dataclass, whose `option` fields are its settings."""

        def add(cls: Any) -> Any:
            cls.name = name
            summary = cls.__doc__.splitlines()[0]
            self[name] = Entry(name, problems, summary, options_of(cls), cls)
            return cls

        return add

    def find(self, key: str, written: object) -> Entry[T]:
        """The entry that the setting `key` names."""
        return self[Option(None, Choice(*self)).parse(key, written)]
