"""What one row's trials say against another's: paired differences, and size-adjusted power."""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hdpower.arrays import AnyArray, Floats
from hdpower.config.study import Row
from hdpower.engine.findings import Finding, Power
from hdpower.engine.intervals import Z, student, wilson

_MOST_PAIRED = 64


def compared(powers: Sequence[Power]) -> list[Power]:
    """The same powers, with their paired margins and size-adjusted powers.

    A pilot's get neither, since its trials know nothing of the pilot's own error.
    """
    simulated = {
        k: power
        for k, power in enumerate(powers)
        if power.ledger and not power.row.cell.family.is_estimated
    }
    paired, adjusted = dict(_paired(simulated)), dict(_adjusted(simulated))
    return [
        dataclasses.replace(power, paired=paired.get(k, ()), adjusted=adjusted.get(k))
        for k, power in enumerate(powers)
    ]


def backwards(findings: Sequence[Finding]) -> Iterator[str]:
    """A warning for each user's statistic that an effect makes smaller, as it does a p-value."""
    rare = [
        found.row
        for found in findings
        if isinstance(found, Power) and found.power_high < (found.row.level or 0) / 2
    ]
    suspects = {
        row.test.name: row.cell
        for row in rare
        if row.test.users_code and row.test.is_exact and row.cell.family.has_effect(row.cell.size.d)
    }
    for name, cell in suspects.items():
        yield (
            f"{name} rejects far less often than its level in {cell}. Larger values must mean "
            "more evidence; if it returns a p-value, declare it with hdpower.pvalue."
        )


def _shares(power: Power) -> AnyArray:
    assert power.ledger
    return power.ledger.shares(power.trials, power.row.level)


def _pvalues(power: Power) -> Floats:
    assert power.ledger
    return power.ledger.outcomes(power.trials)


def _paired(powers: Mapping[int, Power]) -> Iterator[tuple[int, list[float]]]:
    """For each row: the number of its cell, then its margin against each earlier test there."""
    cells: dict[Any, list[int]] = defaultdict(list)
    for k, power in powers.items():
        row = power.row
        cells[str(row.cell), row.level, row.alternative_label, row.rules].append(k)
    for number, members in enumerate(cells.values()):
        if not 1 < len(members) <= _MOST_PAIRED:
            continue
        earlier: list[AnyArray] = []
        for k in members:
            shares = _shares(powers[k])
            margins = (float(f"{paired_margin(shares, other):.3g}") for other in earlier)
            yield k, [number, *margins]
            earlier.append(shares)


def _adjusted(powers: Mapping[int, Power]) -> Iterator[tuple[int, tuple[float, float, float]]]:
    """The adjusted power of each inexact test whose cell the study also has with no effect."""
    nulls: dict[Any, list[Power]] = defaultdict(list)
    others = []
    for k, power in powers.items():
        cell, test = power.row.cell, power.row.test
        if not test.is_exact:
            key = cell.family.name, cell.size, test.name, repr(test.settings())
            if cell.family.divergence(cell.size.d) == 0:
                nulls[key].append(power)
            else:
                others.append((k, power, key))
    for k, power, key in others:
        if fitting := [null for null in nulls[key] if _is_null_of(null.row, power.row)]:
            null = max(fitting, key=lambda null: null.trials)
            yield k, size_adjusted(_pvalues(power), _pvalues(null), power.row.level or 0)


def _is_null_of(null: Row, row: Row) -> bool:
    """Whether the two differ only in effects, which `null` lacks.

    Any real parameter of a plug-in may be its effect, so there they must differ in just one.
    """
    family = row.cell.family
    ours = row.cell.family.settings()
    theirs = null.cell.family.settings()
    keys = (ours | theirs).keys() - family.of_y_alone()
    changed = [key for key in keys if ours.get(key) != theirs.get(key)]
    effects = [(family.effect(key), theirs.get(key)) for key in changed]
    lacks_them = all(effect and effect.null == value for effect, value in effects)
    return lacks_them and (len(changed) == 1 or not family.users_code)


def paired_margin(first: AnyArray, second: AnyArray) -> float:
    """The half-width of a 95% interval for the difference of two powers.

    Each holds its trials' outcomes, from 0 to 1, and trial i of both saw one data set. With s and
    t trials, data set i adds wᵢ = (aᵢ − ā)/s − (bᵢ − b̄)/t to the error, so the variance is Σ wᵢ².

    That is too small where the tests have seldom differed. So two made-up trials join the sum,
    in which they differ by ±1, as in Bonett and Price (2012), "Adjusted Wald confidence interval
    for a difference of binomial proportions based on paired data". Shares of many labellings
    differ often and by little, and there the two shrink towards the most unusual difference seen.

    >>> agree = np.arange(1000) < 500
    >>> round(paired_margin(agree, agree), 4), round(paired_margin(agree, ~agree), 3)
    (0.0028, 0.062)
    """
    short, long = sorted((np.asarray(first, float), np.asarray(second, float)), key=len)
    shared = len(short)
    if shared < 2:
        return 2.0
    errors = (long - long.mean()) / len(long)
    errors[:shared] -= (short - short.mean()) / shared
    gaps = long[:shared] - short
    unseen = max(np.square(gaps - gaps.mean()).max(), 0.5 ** np.count_nonzero(gaps))
    if not (gaps % 1).any():
        unseen = 1
    variance = np.square(errors).sum() * shared / (shared - 1) + 2 * unseen / shared**2
    return math.sqrt(variance) * student(shared - 1)


def size_adjusted(pvalues: Floats, null: Floats, level: float) -> tuple[float, float, float]:
    """The power at the cut-off that gives size `level` among `null`, with a 95% interval.

    A trial rejects if its p-value ranks in the lowest `level` of itself and the null's, with ties
    shared out evenly. Two errors add in quadrature: the binomial one of the trials, and that of
    the cut-off, which is the change in power over the interval of the null's quantile.

    >>> grid = np.arange(0.5, 1000) / 1000
    >>> [round(value, 2) for value in size_adjusted(grid**4, grid**2, 0.05)]
    [0.22, 0.18, 0.26]
    """
    null = np.sort(null)
    below, up_to = (np.searchsorted(null, pvalues, side) for side in ("left", "right"))

    def power_at(size: float) -> float:
        return float(np.clip((size * (len(null) + 1) - below) / (up_to - below + 1), 0, 1).mean())

    power = power_at(level)
    trials = len(pvalues)
    # The half rank allows for a cut-off that can only lie at one of the null's p-values.
    reach = Z * math.sqrt(level * (1 - level) / len(null)) + 0.5 / len(null)
    low, high = wilson(power * trials, trials)
    down = math.hypot(power - low, power - power_at(level - reach))
    up = math.hypot(high - power, power_at(level + reach) - power)
    return power, max(power - down, 0.0), min(power + up, 1.0)
