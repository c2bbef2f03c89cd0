"""The one permutation rule: p = (1 + arrangements that reach the observed value) / (1 + all).

Reference: Phipson and Smyth (2010), "Permutation p-values should never be zero".
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.methods.shuffles import Shuffles

TIE = 2.0**-44
"""Two values tie when they differ by at most this share of the terms that set them apart."""

Margins = tuple[Floats, Floats | float]
"""How far each arrangement's statistic lies above the observed one, and the doubt about that."""

Comparison = Callable[[Integers], Margins]
"""Takes arrangement numbers that start with 0, the observed one, and gives a margin for each."""

_LARGEST_BATCH = 2048


class Evidence(ABC):
    """One statistic on one data set, under rearrangement."""

    @abstractmethod
    def statistic(self) -> float:
        """The observed value."""

    @abstractmethod
    def comparisons(self) -> Iterator[Comparison]:
        """Ways to compare, the cheapest first. What the last one leaves in doubt is a tie."""

    def surely_exceeds(self, limit: int) -> bool:
        """Whether a shortcut shows that more than `limit` arrangements reach the observed value."""
        return False


@dataclass(frozen=True)
class Direct(Evidence):
    """A statistic that is evaluated in float64 for every arrangement."""

    values: Callable[[Integers], Floats]
    magnitude: float
    """A bound on the terms that make up a value, which sets the tolerance for ties."""

    def statistic(self) -> float:
        return float(self.values(np.zeros(1, np.intp))[0])

    def comparisons(self) -> Iterator[Comparison]:
        yield self._compare

    def _compare(self, picks: Integers) -> Margins:
        values = self.values(picks)
        return values - values[0], TIE * self.magnitude


def _reaching(evidence: Evidence, start: int, size: int) -> int:
    """How many of the `size` arrangements after number `start` reach the observed value."""
    picks: Integers = np.arange(start, start + size + 1)
    picks[0] = 0
    above = 0
    for compare in evidence.comparisons():
        margins, doubt = compare(picks)
        above += int(np.count_nonzero(margins > doubt))
        picks = picks[np.abs(margins) <= doubt]  # The observed arrangement always stays.
        if len(picks) == 1:
            break
    return above + len(picks) - 1


def p_value(evidence: Evidence, shuffles: Shuffles) -> float:
    """The full permutation p-value."""
    reaching = sum(
        _reaching(evidence, start, min(_LARGEST_BATCH, shuffles.count - start))
        for start in range(0, shuffles.count, _LARGEST_BATCH)
    )
    return (1 + reaching) / (1 + shuffles.count)


def rejection_limit(level: float, count: int) -> int:
    """The most arrangements that may reach the observed value while p ≤ level; −1 if none.

    >>> rejection_limit(0.05, 999), rejection_limit(0.01, 99), rejection_limit(0.01, 98)
    (49, 0, -1)
    """
    limit = int(level * (1 + count))
    while (1 + limit) / (1 + count) > level:
        limit -= 1
    return limit


def exceeds(evidence: Evidence, shuffles: Shuffles, limit: int) -> bool:
    """Whether more than `limit` arrangements reach the observed value. Stops once that is known."""
    if evidence.surely_exceeds(limit):
        return True
    done = reaching = 0
    while reaching <= limit < reaching + shuffles.count - done:
        missing, left = limit + 1 - reaching, shuffles.count - done
        # Enough to pass the limit at the rate seen so far, or else to stay under it.
        expected = int(1.25 * missing * (done + 2) / (reaching + 1)) + 8
        size = min(expected, left - missing // 2, _LARGEST_BATCH)
        reaching += _reaching(evidence, done, size)
        done += size
    return reaching > limit


def rejects(evidence: Evidence, shuffles: Shuffles, level: float) -> bool:
    """Whether p ≤ level."""
    return not exceeds(evidence, shuffles, rejection_limit(level, shuffles.count))
