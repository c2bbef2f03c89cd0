"""The trials of one cell: draw a stack of data sets, and run each row's test on it."""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hdpower.arrays import Floats
from hdpower.config.study import Row, View
from hdpower.core.arrangements import Randomness, permuted
from hdpower.core.counts import Normalisation
from hdpower.core.data import Needs, Sample, measure
from hdpower.engine import draws
from hdpower.engine.controls import Controls
from hdpower.engine.seeds import digest, keys
from hdpower.errors import InputError, RunError, UnfitValues
from hdpower.families.family import Variables
from hdpower.plugins.adapters import PluginStatistic
from hdpower.plugins.code import PluginError

_permuted = functools.lru_cache(maxsize=2)(permuted)  # The next stack usually has the same set.


class TrialError(RunError):
    """A plug-in failed. Its arguments are the message, the row's place in its chunk, the trial."""


class _Preparation(NamedTuple):
    """How the data are drawn and changed before a test sees them."""

    view: View
    normalisation: Normalisation
    standardise: bool


class Trials:
    """Runs the trials of rows that share a cell. Rows with one preparation share one sample."""

    def __init__(self, rows: tuple[Row, ...]) -> None:
        _keep_freed_memory()
        self.rows = rows
        self.cell = rows[0].cell
        self.name = digest(self.cell.identity())
        self.at_once = min(map(_trials_at_once, rows))
        self.places: dict[_Preparation, list[int]] = {}
        self.needs: dict[_Preparation, Needs] = {}
        for place, row in enumerate(rows):
            preparation = _Preparation(row.view, row.test.normalisation, row.test.standardise)
            self.places.setdefault(preparation, []).append(place)
            self.needs[preparation] = self.needs.get(preparation, Needs()) | row.test.needs()

    def run(self, trials: range) -> Iterator[tuple[int, Floats]]:
        """Each row's place, and its outcome in each trial."""
        for preparation, places in self.places.items():
            place = places[0]
            randomness = functools.cache(functools.partial(self._randomness, trials))
            try:
                sample, controls = self._sample(preparation, trials)
                for place in places:
                    row = self.rows[place]
                    own = randomness(row.drawn, row.labellings, row.test.is_ordered)
                    outcomes = _outcomes(row, sample, own)
                    if row.labellings > 1:
                        outcomes = np.column_stack([outcomes, controls.of(row)])
                    yield place, outcomes
                del sample, controls
            except UnfitValues as error:
                raise InputError(
                    f"{error.rule}, so it does not suit the data that {self.cell} draws. "
                    "Change the test or the family."
                ) from None
            except PluginError as error:
                for trial in trials if len(trials) > 1 else ():  # Alone, it names its own trial.
                    list(self.run(range(trial, trial + 1)))
                raise TrialError(str(error), place, trials[0]) from (error.__cause__ or error)

    def _sample(self, preparation: _Preparation, trials: range) -> tuple[Sample, Controls]:
        """The data of these trials, and the control variates that were read as they were drawn."""
        view, normalisation, standardise = preparation
        cell = self.cell
        needs = self.needs[preparation]
        controls = Controls(cell, self.name, trials)
        if cell.family.is_estimated:
            rngs, _ = draws.streams(cell, self.name, trials)
            return cell.family.sample(rngs, cell.size, needs, normalisation, standardise), controls
        drawn = draws.blocks(cell, self.name, view, trials)
        relabels = any(self.rows[place].labellings > 1 for place in self.places[preparation])
        if view == "log_ratios" or relabels:
            blocks = controls.read(drawn)
        else:
            blocks = (block.variables for block in drawn)
        if normalisation:
            rngs, _ = draws.streams(cell, self.name + b"totals", trials)
            blocks = _normalised(blocks, rngs, normalisation)
        full_d = cell.size.d if view == "reduced" else None
        variables = measure([blocks], needs, standardise, full_d)
        return Sample(len(trials), cell.design, variables, controls.log_ratios), controls

    def _randomness(
        self, trials: range, permutations: int, labellings: int, is_ordered: bool
    ) -> Randomness:
        """The random keys of these trials. Neighbours share their permutations, to save drawing.

        A set of B permutations of s units shifts the power by about 1/(s√B). Sharing it among
        s²Bv trials adds v to each one's variance. With many labellings that falls as 1/s.
        """
        design = self.cell.design
        free = min(2 * min(design.sizes), design.size - len(design.edges) + 2)
        inverse_v = 500 * design.size if labellings > 1 else 10_000
        sharing = draws.power_of_two(free**2 * permutations // inverse_v)
        if not permutations or (design.is_enumerated(permutations) and not is_ordered):
            sharing = 2**62  # Nothing is left to chance.
        sets = np.arange(trials.start, trials.stop) // sharing
        set_keys = keys(self.name + b"permutations", range(sets[0], sets[-1] + 1))
        own = keys(self.name + b"trials", trials)
        return Randomness(
            permutations, own, tuple(set_keys.tolist()), sets - sets[0], labellings, _permuted
        )


def _normalised(
    blocks: Iterator[Variables], rngs: list[np.random.Generator], normalisation: Normalisation
) -> Iterator[Variables]:
    """All columns as one block, since a row's total needs them all."""
    stack, *others = (np.concatenate(parts, axis=2) for parts in zip(*blocks, strict=True))
    for x in stack:
        normalisation.check(x, "the data that this family draws")
    yield np.array(list(map(normalisation.apply, stack, rngs, strict=True))), *others


def _outcomes(row: Row, sample: Sample, randomness: Randomness) -> Floats:
    """What each trial gives the row, by whether it lists trials or measures power or a mean."""
    if row.per_trial:
        return np.array(row.test.results(sample, randomness))
    if row.level is not None:
        return row.test.outcomes(sample, randomness, row.level)
    gammas = row.test.gammas(sample, randomness)
    gammas = np.full(sample.trials, math.nan) if gammas is None else gammas
    return np.column_stack([row.test.statistics(sample, randomness), gammas])


def _trials_at_once(row: Row) -> int:
    """The number of trials in a stack: as many as fit the processor's cache."""
    family = row.cell.family
    rows = row.cell.design.rows
    if not family.stacks():
        return 1
    if isinstance(row.test, PluginStatistic):  # Its random numbers would depend on the others.
        return 1
    columns = draws.drawn_width(row.cell, row.view)
    needs = row.test.needs()
    if family.draws_stacks and needs.additive and not (needs.points or row.test.alters_values):
        columns = min(columns, max(128, 2**16 // rows))  # Only one block is held.
    values = rows * (rows // 2 + columns) * (2 if row.cell.design.pairs_rows else 1)
    if not (family.draws_stacks or family.is_estimated):
        values += int(family.held_bytes(row.cell.size)) // 48
    return draws.power_of_two(min(256, 2**20 // (values + 4 * (row.drawn + row.labellings))))


@functools.cache
def _keep_freed_memory() -> None:
    """Make glibc keep freed memory between trials, which it does once a large block is freed."""
    np.empty(30 * 2**20, np.uint8)
