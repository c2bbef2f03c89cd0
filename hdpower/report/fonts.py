"""Fonts for users' text, which may be in any script."""

import logging
from collections.abc import Iterable

from matplotlib import font_manager

USUAL_FONT = "DejaVu Sans"  # It comes with matplotlib, so figures are the same everywhere.
_log = logging.getLogger("hdpower")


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
            families, lacking = [*families, name], lacking - found
    if lacking:
        signs = "".join(map(chr, sorted(lacking)))
        _log.warning("No installed font has the characters %s, so figures show \ufffd.", signs[:40])
    return list(dict.fromkeys(families)), dict.fromkeys(lacking, "\ufffd")
