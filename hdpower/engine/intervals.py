"""A power and its 95% interval, from the share of each data set's labellings that reject."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hdpower.arrays import AnyArray, Floats

Z = 1.959963984540054
_FEWEST_FREE = 4  # Fewer degrees of freedom say too little of a variance.
_PENALTIES = np.diag([0.0, 3, 20, 3, 20])  # They keep the slopes from a few trials near 0.


def wilson(rejections: float, trials: float) -> tuple[float, float]:
    """The 95% interval (k + z²/2 ± z √(k(t − k)/t + z²/4)) / (t + z²) for k of t trials.

    Reference: Wilson (1927), "Probable inference, the law of succession, and statistical
    inference".

    >>> [round(end, 4) for end in wilson(10, 100)]
    [0.0552, 0.1744]
    """
    centre = rejections + Z**2 / 2
    spread = Z * math.sqrt(rejections * (trials - rejections) / trials + Z**2 / 4)
    low, high = (centre - spread) / (trials + Z**2), (centre + spread) / (trials + Z**2)
    return (low if rejections else 0.0), (high if rejections < trials else 1.0)


def controlled(shares: Floats, signal: Floats, noise: Floats) -> Floats:
    """Each share less what its controls predict, by a ridge regression on all the other trials.

    The controls have mean 0, and the slopes are independent of them, so no bias enters. `signal`
    has variance 1, so its square less 1 is a control too, as is its product with `noise`. It is NaN
    where it is unknown.
    """
    if len(shares) <= _FEWEST_FREE:
        return shares
    terms = np.nan_to_num([np.ones(len(shares)), signal, signal**2 - 1, noise, signal * noise])
    # einsum adds in one order, where BLAS may depend on its threads.
    inverse = np.linalg.inv(np.einsum("it,jt->ij", terms, terms) + _PENALTIES)
    influences = np.einsum("ij,jt->it", inverse, terms)
    slopes = np.einsum("it,t->i", influences, shares)
    errors = (shares - np.einsum("i,it->t", slopes, terms)) / (1 - (influences * terms).sum(axis=0))
    left_out = slopes[:, None] - influences * errors
    corrections: Floats = (left_out * terms)[1:].sum(axis=0)
    return shares - np.rint(corrections * 2**20) / 2**20  # Sums of these are exact.


@dataclass(frozen=True)
class Tally:
    """The rejections in some trials, and how many trials of one labelling would tell as much."""

    rejections: float
    trials: int
    worth: float

    @staticmethod
    def of(shares: AnyArray) -> Tally:
        """The tally of trials whose outcomes are true or false, or else shares from 0 to 1.

        >>> Tally.of(np.array([True, False, True]))
        Tally(rejections=2, trials=3, worth=3)
        >>> round(Tally.of(np.tile([0.75, 0.875], 20)).worth)
        1428
        """
        trials = len(shares)
        if shares.dtype == bool:
            return Tally(int(np.count_nonzero(shares)), trials, trials)
        return Tally(_total(shares), trials, trials * gain([shares]))

    @property
    def power(self) -> float:
        return self.rejections / self.trials

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's interval at the trials' worth, lengthened on the side towards 1/2.

        Near 0 or 1, most of the mean comes from rare data sets. A run that has missed them
        underrates the variance too, so out to each end that is taken to grow as (p(1 − p))³, up to
        the binomial one. The power 3 is the least that gave 0.94 in simulations at powers of 0.99.
        """
        if self.worth <= self.trials:
            return wilson(self.rejections, self.trials)
        power = self.power
        ends = []
        for side, end in enumerate(wilson(power * self.worth, self.worth)):
            for _ in range(2):
                share = min(power * (1 - power) / (end * (1 - end)), 1) ** 2 if 0 < end < 1 else 1
                worth = max(self.worth * share, self.trials)
                end = wilson(power * worth, worth)[side]
            ends.append(end)
        return ends[0], ends[1]


def gain(samples: Sequence[AnyArray]) -> float:
    """What one trial is worth: p(1 − p)/s², pooled over samples of shares, and at least 1.

    Student's quantile allows for the error in the variance s². Its degrees of freedom are few
    where a few trials make up most of s². Shares that are all equal show no gain, since rare
    data sets may differ. References: Korn and Graubard (1998), "Confidence intervals for
    proportions with small expected number of positive counts"; Satterthwaite (1946), "An
    approximate distribution of estimates of variance components".
    """
    powers = [_total(shares) / len(shares) for shares in samples]
    squares = np.concatenate([shares - p for shares, p in zip(samples, powers, strict=True)]) ** 2
    total = float(squares.sum())
    trials = len(squares)
    # Fitted slopes hide about one trial's variance in each sample. Student's quantile covers one.
    free = len(squares) - 2 * len(samples) + 1
    if total == 0 or free < _FEWEST_FREE:
        return 1
    binomial = sum(len(shares) * p * (1 - p) for shares, p in zip(samples, powers, strict=True))
    unevenness = float((squares**2).sum()) / total**2 - 1 / trials  # the variance of log s²
    degrees = 2 / max(unevenness, 2 / free)
    return max(binomial / trials / (total / free) * (Z / student(degrees)) ** 2, 1)


def _total(shares: AnyArray) -> float:
    """Their sum, which controls may have taken just out of its range."""
    return min(max(float(shares.sum()), 0.0), float(len(shares)))


def student(df: float) -> float:
    """The 97.5% quantile of Student's t, by Fisher's series. From 4 degrees it is within 2%."""
    return Z + (Z**3 + Z) / (4 * df) + (5 * Z**5 + 16 * Z**3 + 3 * Z) / (96 * df**2)
