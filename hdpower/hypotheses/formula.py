"""The terms of a formula such as `diet * genotype + age`. Nothing in it is ever run."""

import re
from dataclasses import dataclass

from hdpower.errors import InputError, quote

_FACTOR = re.compile(r"C\(\s*(?:`([^`]+)`|([\w.]+))\s*\)|`([^`]+)`|([\w.]+)")
_MOST_FACTORS = 100
_MOST_CROSSED = 8  # Each `*` can double the number of terms.
_ADVICE = (
    "Join columns with + : * or /, write C(dose) for numbers that are labels, and put a name such "
    "as `body-site` in backticks."
)
# What users of R write, and what to do instead.
_HABITS = {
    "~": "Leave out the left side and the ~, since the response is the table.",
    "|": "In place of a random effect such as (1 | subject), name the subjects as the cluster.",
}


@dataclass(frozen=True)
class Factor:
    """A column as a formula names it."""

    column: str
    as_labels: bool = False

    def __str__(self) -> str:
        return f"C({self.column})" if self.as_labels else self.column


def terms_of(formula: str) -> list[tuple[Factor, ...]]:
    """The factors of each term, with main effects first.

    >>> [name_of(term) for term in terms_of("C(dose) * `body-site` + age")]
    ['C(dose)', 'body-site', 'age', 'C(dose):body-site']
    """
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    if not isinstance(formula, str):
        raise InputError(f"formula: expected text, got {quote(formula)}.", "formula")
    factors: dict[Factor, str] = {}

    def placeholder(match: re.Match[str]) -> str:
        if match[4] in ("0", "1"):
            raise InputError(
                f"remove the {match[4]} from the formula, which always has a constant. A column "
                "of that name goes in backticks.",
                "formula",
            )
        factor = Factor(next(filter(None, match.groups())), bool(match[1] or match[2]))
        return factors.setdefault(factor, f"v{len(factors)}")

    text = formula.strip().removeprefix("~")
    unreadable = f"the formula {quote(formula)} cannot be read."
    for sign, advice in _HABITS.items():
        if sign in _FACTOR.sub("", text):
            raise InputError(f"{unreadable} {advice}", "formula")
    # formulaic would evaluate any Python, so it sees only placeholders and operators.
    plain, count = _FACTOR.subn(placeholder, text)
    fault = InputError(f"{unreadable} {_ADVICE}", "formula")
    if not count or re.search(r"[^v\d\s+:*/()]|\*\s*\*|[\d)]\s*[v(]", plain):
        raise fault
    if count > _MOST_FACTORS or plain.count("*") > _MOST_CROSSED:
        raise InputError(
            f"a formula takes at most {_MOST_FACTORS} columns and {_MOST_CROSSED} `*`.", "formula"
        )
    try:
        parsed = Formula(plain)
    except FormulaicError, RecursionError:
        raise fault from None
    by_name = {name: factor for factor, name in factors.items()}
    return [tuple(by_name[each.expr] for each in term.factors) for term in parsed if term.degree]


def name_of(term: tuple[Factor, ...]) -> str:
    return ":".join(map(str, term))


def variables_of(formula: str) -> tuple[str, ...]:
    """The columns that a formula names."""
    return tuple(dict.fromkeys(factor.column for term in terms_of(formula) for factor in term))
