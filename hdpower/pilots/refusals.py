"""Whether a pilot can support a question. Each refusal says what would work."""

import numpy as np

from hdpower.arrays import Integers
from hdpower.core.metric import METRICS, PRECOMPUTED
from hdpower.core.test import Test
from hdpower.errors import InputError
from hdpower.families.product import check_count, count_of
from hdpower.files.cells import find_column
from hdpower.pilots.keys import ON_ROWS, PilotSettings
from hdpower.pilots.population import Population
from hdpower.pilots.source import PilotData

_FEWEST_IN_A_POOL = 4  # Half of them must still have stand-ins.


def population_of(asked: PilotSettings, source: PilotData) -> Population:
    """The pilot, with the columns that can bear its effect."""
    source.refuse_few_units(asked.is_observed)
    if asked.cluster_size and source.design.units is None:
        raise InputError("`cluster_size` needs clusters of several rows in the pilot.", "cluster")
    if asked.changes_rows or asked.contamination is not None:
        _refuse_small_pools(asked, source)
    if source.distances:
        if keys := asked.given(*ON_ROWS, "standardise"):
            raise InputError(
                f"`{keys[0]}` needs the features, but {asked.data} holds only distances. Give the "
                "table of features, or use `r2`, or `group` with or without `contamination`.",
                keys[0],
            )
        return Population(source)
    places: Integers = np.empty(0, np.intp)
    if asked.changes_rows:
        places = _places(asked, source)
        if asked.fold is not None:
            source.columns.check_fold(places)
        elif asked.given("shift", "scale"):
            places = source.columns.movable(places, all_needed=asked.direction == "coordinates")
        axes = min(len(source.values) - 1, len(places))
        if (number := asked.direction.removeprefix("pc")).isdigit() and int(number) > axes:
            raise InputError(f"the pilot has only {axes} principal components.", "direction")
    if asked.standardise:
        source.columns.check_standardise(_affected(asked, places))
    return Population(source, tuple(places.tolist()), asked.standardise)


def _affected(asked: PilotSettings, places: Integers) -> Integers:
    """The columns that an effect moves one by one."""
    is_by_column = asked.given("shift", "scale", "fold") and not asked.given("direction")
    return places if is_by_column else places[:0]


def _places(asked: PilotSettings, source: PilotData) -> Integers:
    d = source.values.shape[1]
    if asked.given("direction"):
        return np.arange(d)
    if not isinstance(asked.coordinates, tuple):
        check_count("coordinates", asked.coordinates, d)
        return np.arange(count_of(asked.coordinates, d))
    names = source.dataset.features
    return np.unique([find_column(k, names, d, source.dataset.source) for k in asked.coordinates])


def _refuse_small_pools(asked: PilotSettings, source: PilotData) -> None:
    pools = source.pools
    if pools.paired and asked.contamination is not None:
        raise InputError(
            "`contamination` draws each row on its own, so it cannot keep pairs. Remove `strata`.",
            "strata",
        )
    if not pools.paired and pools.cells.min() < _FEWEST_IN_A_POOL:
        raise InputError(
            f"to inject an effect, `strata` must hold pairs, or else {_FEWEST_IN_A_POOL} or more "
            f"units of each group, but one has {pools.cells.min()}. Merge the small strata.",
            "strata",
        )


def refuse_unfit(test: Test, asked: PilotSettings, population: Population) -> None:
    """Raise an InputError unless the test can take the pilot's rows, with their effect."""
    source = population.source
    needs = test.needs()
    if asked.r2 is not None and test.name != "permanova":
        raise InputError(
            f"`r2` is PERMANOVA's, and does not tell how large an effect {test.name} would see. "
            "Use permanova, or state a `shift` or a `fold`.",
            "tests",
        )
    if source.design.model and len(source.design.sizes) == 1 and source.design.groups is not None:
        Test.check(test, source.design)  # One group has no term, but the test must take covariates.
    elif source.design.model:
        test.check(source.design)
    if source.distances:
        if needs.points or test.alters_values:
            what = test.name if needs.points else test.normalisation or "standardise"
            raise InputError(
                f"{what} needs the features, but "
                f"{asked.data} holds only distances. Use permanova, energy or mmd as they are.",
                "tests",
            )
        return
    if PRECOMPUTED in needs.metrics:
        raise InputError(f"metric: precomputed needs distances, but {asked.data} has features.")
    if test.standardise:
        source.columns.check_standardise(_affected(asked, np.array(population.places, np.intp)))
    test.normalisation.check(source.values, asked.data)
    own = test.semimetric.metrics if hasattr(test, "semimetric") else needs.metrics
    metrics = [METRICS[name] for name in sorted(own)]
    takes_amounts = [metric.name for metric in metrics if metric.amounts]
    if test.normalisation:
        takes_amounts.append(str(test.normalisation))
    lowering = ["shift"] if asked.shift < 0 else asked.given("standardise", "scale", "direction")
    if takes_amounts and lowering:
        raise InputError(
            f"{takes_amounts[0]} takes no negative values, which `{lowering[0]}` would make. "
            "Remove it, and state the effect as a `fold`.",
            lowering[0],
        )
    if "jaccard" in own and (keys := asked.given("shift", "fold")):
        raise InputError(
            f"jaccard sees only what is present, which `{keys[0]}` does not change. "
            "Use braycurtis, or `contamination`.",
            keys[0],
        )
