"""Arithmetic in a config, such as 1 + 1/sqrt(n). It is parsed, and never run as code."""

import ast
import functools
import math
import operator
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

from hdpower.errors import InputError, quote

_LONGEST = 200
_NUMBER = r"(?<![\w.])(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_FUNCTIONS: dict[str, Callable[[float], float]] = {
    "sqrt": math.sqrt,
    "log": math.log,
    "exp": math.exp,
    "floor": lambda x: float(math.floor(_to_twelve_digits(x))),
    "ceil": lambda x: float(math.ceil(_to_twelve_digits(x))),
}
_OPERATORS: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: math.pow,
}

type Product = tuple[float, dict[str, float]]
"""A factor, and the power of each name that it multiplies."""


@dataclass(frozen=True)
class Expression:
    """Numbers and names, joined by + - * / ^, brackets, sqrt, log, exp, floor and ceil.

    Its text names rows and seeds, so a product of powers has one spelling however it was typed.

    >>> rule = Expression.read("10 * sqrt(d) / n", ["d", "n"])
    >>> rule.text, rule.at(d=100, n=4)
    ('10*d^0.5*n^-1', 25.0)
    >>> Expression.read("1+1/SQRT(n)", ["n"]).text
    '1 + 1/sqrt(n)'
    """

    text: str

    @classmethod
    def read(cls, written: str, names: Collection[str]) -> Expression | None:
        """The expression that a text spells, or None unless it spells one in these names."""
        if len(written) > _LONGEST:
            return None
        try:
            tree = _parse(written)
            _value(tree, dict.fromkeys(names, math.nan))
        except SyntaxError, LookupError:
            return None
        if re.search(r"(\^|\*\*) *-?[\d.]+ */ *[\d.]", written):
            raise InputError(f"expected brackets in {quote(written)}, as in d^(1/2) or (d^2)/4.")
        return cls(_spelling(tree))

    @functools.cached_property
    def names(self) -> set[str]:
        """The names that it uses."""
        return _names(_parse(self.text))

    @functools.cached_property
    def product(self) -> Product | None:
        """Its factor and powers, if it is a product of powers."""
        return _product(_parse(self.text))

    def unrounded(self, **values: float) -> float:
        """Its value, or NaN where it has none."""
        return _value(_parse(self.text), values)

    def at(self, **values: float) -> float:
        """Its value to twelve digits, so that 1000^(1/3) is 10."""
        return _to_twelve_digits(self.unrounded(**values))

    def count(self, **values: float) -> int:
        """Its value rounded up, or 0 where it has none."""
        value = self.at(**values)
        return math.ceil(value) if math.isfinite(value) else 0

    def substituted(self, **values: float) -> str:
        """Its text, with numbers in place of some names."""
        return re.sub(r"\b[a-z]\w*", lambda name: str(values.get(name[0], name[0])), self.text)

    def __str__(self) -> str:
        return self.text


def ratio_rule(n: float, m: float) -> str:
    """The rule by which m keeps this ratio to n.

    >>> ratio_rule(10, 25)
    '2.5*n'
    """
    return str(Expression.read(f"{m / n:.4g}*n", ["n"]))


def shortest(number: float) -> str:
    """The shortest text that gives a number back."""
    return repr(number + 0.0).removesuffix(".0")


def _to_twelve_digits(number: float) -> float:
    return float(f"{number:.12g}")


@functools.lru_cache(maxsize=1024)
def _parse(written: str) -> ast.expr:
    text = " ".join(written.lower().replace("−", "-").split())
    if not re.fullmatch(r"[a-z\d_ .+*/^()-]+", text, re.ASCII):
        raise SyntaxError(written)
    text = re.sub(rf"(?>{_NUMBER})(?=[a-z(])", r"\g<0>*", text)  # 2n is 2*n
    text = re.sub(_NUMBER, lambda number: f" {shortest(float(number[0]))} ", text)
    return ast.parse(text.replace("^", "**").strip(), mode="eval").body


def _names(tree: ast.expr) -> set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} - set(_FUNCTIONS)


def _value(tree: ast.expr, values: Mapping[str, float]) -> float:
    """The value of a tree. Anything outside the grammar raises a LookupError."""
    try:
        match tree:
            case ast.Constant(int() | float() as number):
                return float(number)
            case ast.Name(name):
                return float(values[name])
            case ast.UnaryOp(ast.USub(), operand):
                return -_value(operand, values)
            case ast.BinOp(left, sign, right):
                return _OPERATORS[type(sign)](_value(left, values), _value(right, values))
            case ast.Call(ast.Name(name), [argument], []):
                return _FUNCTIONS[name](_value(argument, values))
    except ArithmeticError, ValueError:
        return math.nan
    raise LookupError(tree)


def _product(tree: ast.expr) -> Product | None:
    if not _names(tree):
        return _value(tree, {}), {}
    match tree:
        case ast.Name(name):
            return 1.0, {name: 1.0}
        case ast.Call(ast.Name("sqrt"), [ast.Name(name)]):
            return 1.0, {name: 0.5}
        case ast.BinOp(ast.Name(name), ast.Pow(), power) if not _names(power):
            return 1.0, {name: _value(power, {})}
        case ast.UnaryOp(ast.USub(), operand) if inner := _product(operand):
            return -inner[0], inner[1]
        case ast.BinOp(left, ast.Mult() | ast.Div() as sign, right):
            first, second = _product(left), _product(right)
            if first and second and second[0] and not first[1].keys() & second[1].keys():
                direction = 1 if isinstance(sign, ast.Mult) else -1
                powers = {name: direction * power for name, power in second[1].items()}
                return _OPERATORS[type(sign)](first[0], second[0]), first[1] | powers
    return None


def _spelling(tree: ast.expr) -> str:
    product = _product(tree)
    if not product or not math.isfinite(product[0] + sum(product[1].values())):
        text = re.sub(r" ([*/^]) ", r"\1", ast.unparse(tree).replace("**", "^"))
        return re.sub(r"\^([\d.]+)(?=/[\d.])", r"^(\1)", text)  # d^2/4 would be ambiguous
    factor, powers = product
    terms = [name if p == 1 else f"{name}^{shortest(p)}" for name, p in sorted(powers.items())]
    return "*".join(terms if factor == 1 and terms else [shortest(factor), *terms])
