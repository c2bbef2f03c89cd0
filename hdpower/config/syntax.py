"""YAML as people type it, with the line of every value.

Plain values follow YAML 1.2, so `1e3` is a number, `010` is ten and `no` is a word.
"""

import re
from itertools import pairwise
from typing import Any

import yaml

from hdpower.errors import InputError, quote
from hdpower.options import as_number, plain

Where = tuple[str | int, ...]
"""The keys, in their plain spelling, and the list positions that lead to a value."""

MOST_VALUES = 100_000
DEEPEST = 12
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_BACKSLASH = "Put text with a \\ in single quotes."
_ADVICE = {
    "'\\t'": "Indent with spaces, not tabs.",
    "escape": _BACKSLASH,
    "single document": "Keep one study in each file.",
    "flow ": "Close the bracket, and put commas between its items.",
    "quoted scalar": "Close the quote.",
    "simple key": "Write `key: value`, with a space after the colon.",
    "cannot start any token": "Remove it, or quote the text that starts with it.",
    "": "Check the indentation, put a space after each key's colon, and quote text with a colon.",
}


class SyntaxFault(InputError):
    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def parse(text: str) -> tuple[Any, dict[Where, int]]:
    """The values of a document, and the line on which each one stands."""
    # PyYAML takes neither tabs between words nor the no-break spaces of a web page.
    text = re.sub(
        r"(?<=\S)[ \t]+", lambda gap: gap[0].replace("\t", " "), text.replace("\xa0", " ")
    )
    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        raise _explained(error) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise SyntaxFault(line, "holds a control character. Save it as plain UTF-8.") from None
    except RecursionError:
        raise SyntaxFault(1, f"nested more than {DEEPEST} levels deep.") from None
    except ValueError, OverflowError:
        raise SyntaxFault(1, f"not valid YAML: an escape is out of range. {_BACKSLASH}") from None
    reader = _Reader()
    return (reader.value(root, ()) if root else None), reader.lines


def _explained(error: yaml.MarkedYAMLError) -> SyntaxFault:
    cause = " ".join(filter(None, [error.context, error.problem]))
    advice = next(advice for sign, advice in _ADVICE.items() if sign in cause)
    # PyYAML notices an open bracket or quote only later, so the place where it opens is given.
    opened = re.search("flow [sm]|quoted scalar|simple key", cause) and error.context_mark
    mark = opened or error.problem_mark
    return SyntaxFault(mark.line + 1 if mark else 1, f"not valid YAML: {cause}. {advice}")


class _WrittenInt(int):
    """A number that prints as it was typed, so that a title or a column's name can be 007."""

    text: str

    def __repr__(self) -> str:
        return self.text


class _WrittenFloat(float):
    text: str

    def __repr__(self) -> str:
        return self.text


def _scalar(text: str) -> Any:
    value = as_number(text)
    if isinstance(value, str) or str(value) == text:
        return _WORDS.get(text.lower(), value)
    written = _WrittenInt(value) if isinstance(value, int) else _WrittenFloat(value)
    written.text = text
    return written


class _Reader:
    def __init__(self) -> None:
        self.lines: dict[Where, int] = {}
        self.count = 0

    def _visit(self, node: yaml.Node, depth: int) -> None:
        self.count += 1
        if self.count > MOST_VALUES or depth > DEEPEST:
            limits = f"{MOST_VALUES:,} values or {DEEPEST} levels"
            raise _fault(node, f"with its aliases expanded, the config has more than {limits}.")
        if not re.fullmatch(r"tag:yaml.org,2002:(str|seq|map|int|float|bool)", node.tag):
            raise _fault(node, f"the tag {quote(node.tag)} is not supported. Remove it.")

    def value(self, node: yaml.Node, where: Where) -> Any:
        self._visit(node, len(where))
        self.lines.setdefault(where, node.start_mark.line + 1)
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style else _scalar(node.value)
        if isinstance(node, yaml.SequenceNode):
            _refuse_split_numbers(node, where)
            return [self.value(item, (*where, k)) for k, item in enumerate(node.value)]
        mapping = {}
        for name, (key, item) in self._entries(node, len(where)).items():
            self.lines[(*where, name)] = key.start_mark.line + 1
            mapping[key.value] = self.value(item, (*where, name))
        return mapping

    def _entries(self, node: yaml.Node, depth: int) -> dict[str, tuple[yaml.Node, yaml.Node]]:
        """The entries of a mapping by plain name, with those merged in by `<<`."""
        self._visit(node, depth)
        if not isinstance(node, yaml.MappingNode):
            raise _fault(node, "`<<` merges mappings only.")
        own: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        merged: dict[str, tuple[yaml.Node, yaml.Node]] = {}
        for key, item in node.value:
            self._visit(key, depth)
            if not isinstance(key, yaml.ScalarNode):
                raise _fault(key, "a key must be a name.")
            if key.value == "<<":
                for base in item.value if isinstance(item, yaml.SequenceNode) else [item]:
                    merged = self._entries(base, depth + 1) | merged
            elif key.value.isdecimal() and node.flow_style:
                raise _fault(key, f"a comma cuts a number before {key.value}. Write 1000 or 0.5.")
            elif node.flow_style and not item.value and re.match(r"\w+:\S", key.value):
                raise _fault(key, f"put a space after the colon in {quote(key.value)}.")
            elif (name := plain(key.value)) in own:
                first = own[name][0].start_mark.line + 1
                raise _fault(key, f"{key.value} is repeated from line {first}. Keep only one.")
            else:
                own[name] = key, item
        return merged | own


def _refuse_split_numbers(node: yaml.Node, where: Where) -> None:
    """[10, 1,000] and [0,5, 1] are valid YAML, but not what was meant."""
    gaps = [(a, b, b.start_mark.index - a.end_mark.index) for a, b in pairwise(node.value)]
    spaced = any(gap > 1 for *_, gap in gaps)
    for a, b, gap in gaps:
        if gap == 1 and isinstance(a.value, str) and isinstance(b.value, str):
            text = f"{a.value},{b.value}"
            if re.fullmatch(r"-?\d+,0\d+" + (r"|\d{1,3},\d{3}|-?0,\d+" if spaced else ""), text):
                key = next((part for part in reversed(where) if isinstance(part, str)), "value")
                advice = "Write one number without a comma, or put a space after the comma."
                raise _fault(b, f"{key}: is {text} one number or two? {advice}")


def _fault(node: yaml.Node, message: str) -> SyntaxFault:
    return SyntaxFault(node.start_mark.line + 1, message)
