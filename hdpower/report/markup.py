"""Text and numbers that figures, Markdown and LaTeX can each show.

Only `raised` and `with_maths` mark text up. They use control characters, which `one_line` takes
out of whatever users wrote, so that a user's `$` or `_` never becomes markup unasked.
"""

import math
import re
import textwrap
import unicodedata
from collections.abc import Callable

_MARKED = re.compile("\x02([^\x02\x03]*)\\^([^\x02\x03]*)\x03|\x04([^\x04\x05]*)\x05")

# Each word is a character, followed by the name of its command in LaTeX.
_SYMBOLS = (
    "≈approx ≤leq ≥geq ≠neq ±pm ×times ÷div ∞infty √surd ∝propto ∼sim ∈in →to ←leftarrow "
    "↔leftrightarrow ⇒Rightarrow ·cdot ⋅cdot ‖Vert ∑sum ∏prod ∫int ∂partial ∇nabla ⊥perp ℓell "
    "µmu ϵepsilon εvarepsilon ϕphi φvarphi ϑvartheta ςvarsigma λlambda ΛLambda ∆Delta …ldots "
    "†dagger ‡ddagger •bullet ∩cap ∪cup ⊗otimes ≪ll ≫gg ≡equiv"
)
_LETTERS = "ßss øo ØO æae ÆAE œoe ŒOE łl ŁL ıi"
_IN_LATEX = {
    **{sign: "\\" + sign for sign in "#$%&_{}"},
    **{sign: "{" + sign + "}" for sign in "[]*"},  # After \\ they would be read as its options.
    **{sign: f"${sign}$" for sign in "<>|"},
    **{word[0]: f"$\\{word[1:]}$" for word in _SYMBOLS.split()},
    **{word[0]: f"{{\\{word[1:]}}}" for word in _LETTERS.split()},
    **{"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"},
    **{"−": "$-$", "–": "--", "—": "---", "°": r"${}^\circ$", "′": "${}'$", "⁄": "/", "\xa0": "~"},
    **{"“": "``", "”": "''", "‘": "`", "’": "'"},
    **dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True)),  # Greek that looks Latin
}
_COMBINING = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_ACCENTS = dict(zip(_COMBINING, "`'^~=u.\"rHvc", strict=True))


def one_line(text: str) -> str:
    """A user's text on one line, without control characters."""
    return " ".join(re.sub("[\x00-\x1f\x7f\ud800-\udfff]", " ", text).split())


def raised(base: str, exponent: str) -> str:
    """A power, which each kind of output typesets in its own way.

    >>> [render(raised("d", "1/2")) for render in (for_figure, for_latex, for_markdown)]
    ['$d^{1/2}$', '$d^{1/2}$', 'd^(1/2)']
    """
    return f"\x02{base}^{exponent}\x03"


def with_maths(text: str) -> str:
    """The text with each $...$ marked as a formula, within which no line breaks."""
    return re.sub(r"\$([^$]+)\$", lambda m: "\x04" + m[1].replace(" ", "\xa0") + "\x05", text)


def formulas(text: str) -> list[str]:
    """The formulas that `with_maths` has marked in a text."""
    return [_formula(match[3]) for match in _MARKED.finditer(text) if match[3]]


def number(value: float, digits: int = 3) -> str:
    """A number to so many digits, but with every digit before the point.

    >>> number(0.123456), number(12345.6), for_markdown(number(2.5e9))
    ('0.123', '12,346', '2.5×10^9')
    """
    if math.isnan(value):
        return "?"
    if value < 0:
        return "−" + number(-value, digits)
    if math.isinf(value):
        return "∞"
    if value and not 1e-3 <= value < 1e6:
        return from_log10(math.log10(value), digits)
    return f"{value:,.0f}" if value >= 10**digits - 1 else f"{value:z,.{digits}g}"


def from_log10(log: float, digits: int = 3) -> str:
    """The number with this logarithm, even if no float can hold it.

    >>> for_markdown(from_log10(-400.5)), from_log10(-math.inf)
    ('3.16×10^-401', '0')
    """
    if -2.999 < log < 5.999 or not math.isfinite(log):
        return number(10**log, digits)
    mantissa, carry = f"{10 ** (log % 1):.{digits - 1}e}".split("e")
    power = raised("10", str(math.floor(log) + int(carry)))
    return power if float(mantissa) == 1 else f"{float(mantissa):g}×{power}"


def joined(separator: str, *parts: str) -> str:
    """The parts that are not empty, with the separator between them."""
    return separator.join(filter(None, parts))


def for_figure(text: str, width: int = 200, most_lines: int = 4) -> str:
    """Text for matplotlib, in lines of about `width` characters."""
    unbroken = re.sub(r"(?<=\d) (?=permutations|trials)| (?==)|(?<==) ", "\xa0", text)
    width = max([width, *(len(word) for word in unbroken.split(" ") if "\x04" in word)])
    lines = textwrap.wrap(
        unbroken, width, max_lines=most_lines, placeholder=" …", break_on_hyphens=False
    )
    wrapped = "\n".join(lines).replace("\xa0", " ")
    return _render(wrapped, lambda part: part.replace("$", r"\$"), _tex_power)


def for_markdown(text: str) -> str:
    """Text for a cell or a paragraph of Markdown."""
    return _render(
        text,
        lambda part: re.sub(r"[\\`*_\[\]<>|$~&#]", r"\\\g<0>", part),
        lambda base, exponent: f"{base}^({exponent})" if "/" in exponent else f"{base}^{exponent}",
    )


def for_latex(text: str) -> str:
    r"""Text that pdflatex compiles without further packages.

    >>> print(for_latex("5% of θ₁, Székely"))
    5\% of $\theta {}_{1}$, Sz\'{e}kely
    """
    rendered = _render(text, _escaped_for_latex, _tex_power)
    return re.sub(r"(?<!\\)\$\$", " ", rendered)  # Neighbouring formulas become one.


def _escaped_for_latex(text: str) -> str:
    return "".join(map(_latex_character, unicodedata.normalize("NFC", text)))


def _latex_character(sign: str) -> str:
    if sign in _IN_LATEX or sign.isascii():
        return _IN_LATEX.get(sign, sign)
    greek = re.fullmatch(r"GREEK \w+ LETTER (\w+)", unicodedata.name(sign, ""))
    if greek and "Α" <= sign <= "ω":
        return f"$\\{greek[1].title() if sign.isupper() else greek[1].lower()}$"
    form = unicodedata.decomposition(sign)
    simpler = unicodedata.normalize("NFKD", sign)
    if form.startswith(("<super>", "<sub>")):
        formula = _escaped_for_latex(simpler).replace("$", "")
        return f"${{}}{'^' if form.startswith('<super>') else '_'}{{{formula}}}$"
    if simpler[0].isascii() and len(simpler) == 2 and simpler[1] in _ACCENTS:
        return f"\\{_ACCENTS[simpler[1]]}{{{_escaped_for_latex(simpler[0])}}}"
    if form.startswith("<") and sign not in simpler:
        return _escaped_for_latex(simpler)
    # XeLaTeX and LuaLaTeX can set it, given a font. pdflatex cannot, and shows its number.
    return f"{{\\ifdefined\\Umathchar {sign}\\else[U+{ord(sign):04X}]\\fi}}"


def _tex_power(base: str, exponent: str) -> str:
    return f"${base}^{{{exponent}}}$"


def _formula(source: str) -> str:
    return "$" + source.replace("\xa0", " ") + "$"


def _render(text: str, escape: Callable[[str], str], power: Callable[[str, str], str]) -> str:
    rendered = ""
    position = 0
    for mark in _MARKED.finditer(text):
        base, exponent, formula = mark.groups()
        rendered += escape(text[position : mark.start()])
        rendered += power(base, exponent) if formula is None else _formula(formula)
        position = mark.end()
    rendered += escape(text[position:])
    return re.sub("[\x02-\x05]", "", rendered)  # what is left of marks that a line's end cut
