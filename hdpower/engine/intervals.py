"""A power and its 95% interval, from the share of each data set's labellings that reject."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hdpower.arrays import AnyArray

Z = 1.959963984540054
_FEWEST_FREE = 4  # Fewer degrees of freedom say too little of a variance.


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
        return Tally(float(shares.sum()), trials, trials * gain([shares]))

    @property
    def power(self) -> float:
        return self.rejections / self.trials

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's interval at the trials' worth, moved the way that they are skewed.

        Like beta variables, shares are about twice as skewed as his variance p(1 − p) implies.
        Letting the variance follow (p(1 − p))^1.5 out to each end moves it as far as that calls
        for. Reference: Hall (1992), "On the removal of skewness by transformation".
        """
        power, ends = self.power, []
        if self.worth <= self.trials:
            return wilson(self.rejections, self.trials)
        most = self.worth * min(self.worth / self.trials, 2)
        for side, end in enumerate(wilson(power * self.worth, self.worth)):
            steadier = math.sqrt(power * (1 - power) / (end * (1 - end)))
            worth = min(max(self.worth * steadier, self.trials), most)
            ends.append(wilson(power * worth, worth)[side])
        return ends[0], ends[1]


def gain(samples: Sequence[AnyArray]) -> float:
    """What one trial is worth: p(1 − p)/s², pooled over samples of shares, and at least 1.

    Student's quantile allows for the error in the variance s². Its degrees of freedom are few
    where a few trials make up most of s². Shares that are all equal show no gain, since rare
    data sets may differ. References: Korn and Graubard (1998), "Confidence intervals for
    proportions with small expected number of positive counts"; Satterthwaite (1946), "An
    approximate distribution of estimates of variance components".
    """
    powers = [float(shares.sum()) / len(shares) for shares in samples]
    squares = np.concatenate([shares - p for shares, p in zip(samples, powers, strict=True)]) ** 2
    total, trials, free = float(squares.sum()), len(squares), len(squares) - len(samples)
    if total == 0 or free < _FEWEST_FREE:
        return 1
    binomial = sum(len(shares) * p * (1 - p) for shares, p in zip(samples, powers, strict=True))
    unevenness = float((squares**2).sum()) / total**2 - 1 / trials  # the variance of log s²
    degrees = 2 / max(unevenness, 2 / free)
    return max(binomial / trials / (total / free) * (Z / student(degrees)) ** 2, 1)


def student(df: float) -> float:
    """The 97.5% quantile of Student's t, by Fisher's series. From 4 degrees it is within 2%."""
    return Z + (Z**3 + Z) / (4 * df) + (5 * Z**5 + 16 * Z**3 + 3 * Z) / (96 * df**2)
