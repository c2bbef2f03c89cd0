"""Fonts, colours, dashes and markers. Any one of the last three tells two tests apart."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from matplotlib import colormaps, font_manager
from matplotlib.colors import to_hex

from hdpower.report.panels import Settings, grouped
from hdpower.report.wording import product_of

USUAL_FONT = "DejaVu Sans"  # It comes with matplotlib, so figures are the same everywhere.
GREY = "#555555"
ALERT = "#B8430A"
# Okabe and Ito's palette for colour-blind readers; its warm colours stand apart from viridis.
_DISTINCT = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#000000", "#E69F00", "#56B4E9", "#888888")
_BESIDE_RAMP = ("#D55E00", "#000000", "#CC79A7", "#E69F00", "#888888")
_DASHES = (
    (),
    (5, 2),
    (1.2, 1.4),
    (6, 1.5, 1.2, 1.5),
    (3, 3),
    (8, 3),
    (3, 1.2, 1, 1.2, 1, 1.2),
    (6, 1.5, 3, 1.5),  # The eighth colour is grey, like the solid ceiling.
)
_MARKERS = "os^Dv<>pPX*h"


@dataclass(frozen=True)
class Style:
    """The look of one curve."""

    colour: str
    dashes: tuple[float, ...]
    marker: str
    size: float

    def points(self) -> dict[str, Any]:
        """How its markers are drawn: open and of different sizes, so coinciding curves all show."""
        return {
            "color": self.colour,
            "marker": self.marker,
            "markersize": self.size * (0.85 if self.marker in "sD" else 1),
            "markerfacecolor": "none",
            "markeredgewidth": 0.9,
        }

    def line(self) -> dict[str, Any]:
        return self.points() | {"linestyle": (0, self.dashes) if self.dashes else "-"}


def styles_of_curves(curves: Sequence[Settings], of_test: Sequence[str]) -> dict[Settings, Style]:
    """A style for each curve. Where tests cross another setting, the dashes show that setting."""
    tests = grouped(curves, lambda curve: tuple(pair for pair in curve if pair[0] in of_test))
    rest = {curve: tuple(pair for pair in curve if pair[0] not in of_test) for curve in curves}
    others = list(dict.fromkeys(rest.values()))
    if len(tests) == 1 or not 1 < len(others) <= len(_DASHES):
        return styles_of(curves)
    return {
        curve: replace(style, dashes=_DASHES[others.index(rest[curve])])
        for test, style in styles_of(list(tests)).items()
        for curve in tests[test]
    }


def styles_of(tests: Sequence[Settings]) -> dict[Settings, Style]:
    """A style for each test. Bandwidths run from dark (narrow) to light (wide), and come first."""
    bandwidths = {test: dict(test).get("bandwidth", "") for test in tests}
    ramp = _ramp(bandwidths.values())
    on_ramp = [test for test in tests if bandwidths[test] in ramp]
    others = [test for test in tests if bandwidths[test] not in ramp]
    colours = {test: ramp[bandwidths[test]] for test in on_ramp}
    palette = _BESIDE_RAMP if ramp else _DISTINCT
    # The median heuristic has the same colour in every figure of bandwidths.
    by_colour = sorted(others, key=lambda test: bandwidths[test] != "median") if ramp else others
    colours |= {test: palette[k % len(palette)] for k, test in enumerate(by_colour)}
    return {
        test: Style(
            colours[test],
            _DASHES[k % len(_DASHES)],
            _MARKERS[k % len(_MARKERS)],
            4 + min(1.8, 5 / len(tests)) * (len(tests) - 1 - k),
        )
        for k, test in enumerate([*on_ramp, *others])
    }


def _ramp(bandwidths: Iterable[str]) -> dict[str, str]:
    """Colours for the fixed rules or else the multiples of a median, which have no common order."""
    widths = {
        text: (product[1].get("d", 0), product[0], text)
        for text in bandwidths
        if (product := product_of(text))
    }
    fixed = [text for text in widths if "median" not in text]
    multiples = [text for text in widths if "median" in text]
    ordered = sorted(multiples if len(multiples) > len(fixed) else fixed, key=widths.__getitem__)
    if len(ordered) < 3:
        return {}
    viridis = colormaps["viridis"]  # Its last sixth is too pale for a line.
    return {text: to_hex(viridis(0.83 * k / (len(ordered) - 1))) for k, text in enumerate(ordered)}


def fonts_for(texts: Iterable[str]) -> tuple[list[str], dict[int, str]]:
    """The font families that cover these texts, and a stand-in for each character that none has."""
    lacking = {ord(sign) for text in texts for sign in text if not sign.isascii()}
    installed = font_manager.fontManager.ttflist
    upright = {
        font.name: font.fname for font in installed if (font.style, font.weight) == ("normal", 400)
    }
    families = [USUAL_FONT]
    for name in [USUAL_FONT, *sorted(upright)]:
        if not lacking:
            break
        try:
            font = font_manager.get_font(upright[name])
        except OSError, RuntimeError:  # matplotlib's list outlives fonts that are removed.
            continue
        found = {code for code in lacking if font.get_char_index(code)}
        if found and font.scalable and "last resort" not in name.lower():
            families.append(name)
            lacking -= found
    if lacking:
        logging.getLogger("hdpower").warning(
            "No installed font has the characters %s, so figures show \ufffd.",
            "".join(map(chr, sorted(lacking)))[:40],
        )
    return list(dict.fromkeys(families)), dict.fromkeys(lacking, "\ufffd")
