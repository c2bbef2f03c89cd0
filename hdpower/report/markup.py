"""One wording for figures, Markdown and LaTeX.

Wording is plain text in which only `raised` marks anything up, with control characters that
`plain` takes out of whatever users wrote. Their `$` and `_` can thus never become markup.
"""

import math
import re
import textwrap
from collections.abc import Callable

_RAISED = re.compile("\x02(.*?)\\^(.*?)\x03")
_LATEX = {
    **{sign: "\\" + sign for sign in "#$%&_{}"},
    **{sign: "{" + sign + "}" for sign in "[]*"},  # After \\ they would be read as its options.
    **{sign: f"${sign}$" for sign in "<>|"},
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "²": "${}^2$",
    "−": "$-$",
    **{
        sign: f"$\\{name}$"
        for sign, name in zip(
            "αβγδελμρστφΔ≈≤≥±×∞√",
            "alpha beta gamma delta epsilon lambda mu rho sigma tau phi Delta "  # noqa: SIM905
            "approx leq geq pm times infty surd".split(),
            strict=True,
        )
    },
}


def plain(text: str) -> str:
    r"""A user's text on one line, without control characters.

    >>> plain("two\nlines ")
    'two lines'
    """
    return " ".join(re.sub("[\x00-\x1f\x7f\ud800-\udfff]", " ", text).split())


def raised(base: str, exponent: str) -> str:
    """A power, which each kind of output typesets in its own way.

    >>> [render(raised("d", "1/2")) for render in (for_figure, for_latex, for_markdown)]
    ['$d^{1/2}$', '$d^{1/2}$', 'd^(1/2)']
    """
    return f"\x02{base}^{exponent}\x03"


def number(value: float, digits: int = 3) -> str:
    """A number to so many digits, but with every digit before the point.

    >>> number(0.123456), number(12345.6), for_markdown(number(2.5e9))
    ('0.123', '12,346', '2.5×10^9')
    """
    if not math.isfinite(value):
        return "?" if math.isnan(value) else "−∞" if value < 0 else "∞"
    sign, size = "−" if value < 0 else "", abs(value)
    if size and not 1e-3 <= size < 1e6:
        return sign + from_log10(math.log10(size), digits)
    return sign + (f"{size:,.0f}" if size >= 10**digits - 1 else f"{size:,.{digits}g}")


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


def for_figure(wording: str, width: int = 200, most_lines: int = 4) -> str:
    r"""Text for matplotlib, in lines of about `width` characters.

    >>> print(for_figure("US$ in a_b", width=6))
    US\$ in
    a_b
    """
    unbroken = re.sub(r"(?<=\d) (?=permutations|trials)| (?==)|(?<==) ", "\xa0", wording)
    lines = textwrap.wrap(
        unbroken, width, max_lines=most_lines, placeholder=" …", break_on_hyphens=False
    )
    text = "\n".join(lines).replace("\xa0", " ")
    return _render(text, lambda part: part.replace("$", r"\$"), _tex_power)


def for_latex(wording: str) -> str:
    r"""Text for LaTeX.

    >>> print(for_latex("5% of γ_1"))
    5\% of $\gamma$\_1
    """
    text = _render(wording, lambda part: part.translate(str.maketrans(_LATEX)), _tex_power)
    return re.sub(r"(?<!\\)\$\$", " ", text)  # Neighbouring formulas become one.


def for_markdown(wording: str) -> str:
    r"""Text for a cell or a paragraph of Markdown.

    >>> print(for_markdown("_a|b"))
    \_a\|b
    """
    return _render(
        wording,
        lambda part: re.sub(r"[\\`*_\[\]<>|$~&#]", r"\\\g<0>", part),
        lambda base, exponent: f"{base}^({exponent})" if "/" in exponent else f"{base}^{exponent}",
    )


def _tex_power(base: str, exponent: str) -> str:
    return f"${base}^{{{exponent}}}$"


def _render(wording: str, text: Callable[[str], str], power: Callable[[str, str], str]) -> str:
    first, *rest = _RAISED.split(wording)
    pieces = zip(rest[::3], rest[1::3], rest[2::3], strict=True)
    rendered = text(first) + "".join(power(a, b) + text(after) for a, b, after in pieces)
    return rendered.translate({2: None, 3: None})  # what is left of a power that a line cut
