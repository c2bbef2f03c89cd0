"""How a pilot answers for its test: by which method, how far, and with what allowances."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np

from hdpower.core.test import Test
from hdpower.errors import InputError
from hdpower.pilots import estimation
from hdpower.pilots.effects import KernelEffect, optimisms
from hdpower.pilots.moments import NoNoiseError
from hdpower.pilots.population import Population
from hdpower.pilots.similarities import is_narrow, planned_shares
from hdpower.statistics.energy import Energy

if TYPE_CHECKING:
    from hdpower.pilots.pilot import Pilot

type Method = Literal["formula", "resample", "subsample"]

_MOST_OBSERVED_SHARE = 0.8  # Larger subsamples are all nearly the same data set.
_REACH_OF_FOLDS = 1.5  # The noise of a column's mean lies in a tail that most pilots miss.
_ENOUGH_FOR_FAINTNESS = 2000  # rows
_FAINT = 0.96
_MOST_UNSEEN = 0.04


def method_for(pilot: Pilot) -> Method:
    """The most accurate method. Only a subsample is safe for an unknown test, such as a plug-in."""
    test = pilot.test
    keys = formula_keys(pilot)
    is_too_narrow = test.has_power_formula and is_narrow(test, pilot.population)
    has_formula = test.has_power_formula and test.permutes and not is_too_narrow
    is_mixture = pilot.contamination is not None
    if has_formula and pilot.direction != "random":
        # Trials of whole clusters would be slow, so a change of their rows takes the formula.
        is_clustered = pilot.source.design.units is not None and pilot.has_effect(1)
        if keys or pilot.is_observed or (is_clustered and (pilot.cluster_size or not is_mixture)):
            return "formula"
        return "formula" if is_mixture and _is_faint(test, pilot.population) else "resample"
    if keys:
        what = "a random direction" if has_formula else f"{test.name} as it is set"
        raise InputError(
            f"`{keys[0]}` cannot be planned here for {what}. Use permanova, energy or mmd (at the "
            "median bandwidth), with any effect on named columns or a principal component.",
            keys[0],
        )
    if pilot.is_observed or is_too_narrow or not test.most_resampled:
        return "subsample"
    if not is_mixture:
        return "resample"
    if test.needs().points:  # It sees copies, so nothing takes out the groups' chance difference.
        return "subsample"
    same = {key: getattr(test, key) for key in ("standardise", "totals", "transform")}
    like = Energy(metric=min(test.needs().metrics), **same)
    return "subsample" if _is_faint(like, pilot.population) else "resample"


def formula_keys(pilot: Pilot) -> list[str]:
    """The pilot's keys whose studies cannot be made by drawing its rows."""
    keys = pilot.given("r2", "adjust", "formula")
    units = pilot.source.design.units
    if units is not None and (pilot.cluster_size or 0) > np.bincount(units).min():
        keys.append("cluster_size")
    if pilot.compares_groups and pilot.changes_rows:
        keys.append("group")
    return keys


def _is_faint(test: Test, population: Population) -> bool:
    """Whether the groups differ so little that resampling would mostly understate it.

    That is where the effect's unbiased estimate, which is skewed, falls short of its median.
    """
    try:
        effect = estimation.observed(test, population.at_most(_ENOUGH_FOR_FAINTNESS))
    except NoNoiseError:
        return False
    assert effect.estimate is not None
    return bool(effect.estimate.law.effect <= _FAINT * effect.sizes["estimate"])


def reach(pilot: Pilot) -> float:
    """The most times that a trial may use up the pilot's units."""
    if pilot.method == "subsample":
        return _MOST_OBSERVED_SHARE if pilot.is_observed else 1
    is_of_tails = pilot.fold is not None and pilot.test.needs().points
    return min(float(pilot.test.most_resampled), _REACH_OF_FOLDS if is_of_tails else math.inf)


def unseen_share(pilot: Pilot) -> float:
    """The share of outliers that the pilot may have missed, by the rule of three."""
    return min(3 / int(pilot.source.design.size), _MOST_UNSEEN)


def unseen_noise(pilot: Pilot) -> float:
    """The factor by which outliers that the pilot has missed could raise the test's noise.

    The noise of a mean grows with the square of their distance. That of the energy distance, or of
    a bounded kernel or metric, does not grow. An R² does not depend on the noise's size.
    """
    power = 1.0
    semimetric = getattr(pilot.test, "semimetric", None)
    if pilot.test.compares_means:
        power = 2
    elif semimetric and not semimetric.bandwidth and pilot.r2 is None:
        is_unbounded = semimetric.metric in ("euclidean", "manhattan")
        if pilot.source.distances:
            is_unbounded = pilot.source.values.max() > 2
        power = max(semimetric.power, 1) if is_unbounded else 1
    return float(1 + unseen_share(pilot) * (pilot.outlier_scale ** (2 * power - 2) - 1))


def true_r2(pilot: Pilot) -> float:
    """`r2`, less any share that chance alone puts between the groups of `reported_n` units."""
    assert pilot.r2 is not None
    if not pilot.reported_n:
        return pilot.r2
    effect = estimation.of_equal_variation(pilot.test, pilot.population)
    freedom = float(np.sum(effect.layout([100] * pilot.group_count).contrast ** 2))
    by_chance = min(freedom / (pilot.reported_n - 1), 0.99)
    return max((pilot.r2 - by_chance) / (1 - by_chance), 0)


def kernel_effect(pilot: Pilot, sizes: Sequence[int]) -> KernelEffect:
    """The pilot's effect as its test sees it, in a study with groups of these sizes."""
    test, population, share = pilot.test, pilot.population, pilot.contamination
    if pilot.r2 is not None:
        effect = estimation.of_equal_variation(test, population)
        odds = true_r2(pilot) / (1 - true_r2(pilot))
        effect = dataclasses.replace(effect, sizes={k: odds * v for k, v in effect.sizes.items()})
    elif pilot.changes_rows:
        effect = estimation.of_change(test, population, pilot.change, pilot.direction)
    else:
        moved = 0 if share is None else (1 - share) * sizes[1]
        counts = (sizes[0] + moved, sizes[1] - moved) if moved else sizes
        effect = estimation.observed(test, population, planned_shares(test, counts))
    if pilot.rivals and (optimism := _optimisms(pilot.rivals, len(sizes))[test]):
        effect = effect.lowered(optimism)
    if effect.within:  # It may have been estimated from fewer rows of each cluster.
        own = 1 / np.mean(1 / np.bincount(pilot.source.design.units))
        effect = effect.with_cluster_size(pilot.cluster_size or own)
    if share is not None:
        effect = effect.contaminating(share)
    return effect.weakened(unseen_noise(pilot))


@functools.lru_cache(maxsize=16)
def _optimisms(rivals: tuple[tuple[Test, Population], ...], groups: int) -> dict[Test, float]:
    """The optimism of each test of a pilot, in a study with equal groups."""
    effects = [estimation.observed(t, own, planned_shares(t, [1] * groups)) for t, own in rivals]
    return dict(zip(dict(rivals), optimisms(effects), strict=True))
