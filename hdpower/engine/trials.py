"""The trials of one cell: draw a stack of data sets, and run each row's test on it."""

import functools
import math
from collections.abc import Iterator

import numpy as np

from hdpower.arrays import Floats
from hdpower.config.study import Row, View
from hdpower.core.arrangements import Randomness, permuted
from hdpower.core.counts import Normalisation
from hdpower.core.data import Needs, Sample, measure
from hdpower.engine.seeds import digest, keys, spawnable_stream, stream
from hdpower.errors import InputError, RunError, UnfitValues
from hdpower.families.family import Block, KnownFamily, Variables
from hdpower.plugins.adapters import PluginStatistic
from hdpower.plugins.code import PluginError

_permuted = functools.lru_cache(maxsize=2)(permuted)  # The next stack usually has the same set.


class TrialError(RunError):
    """A plug-in failed. Its arguments are the message, the row's place in its chunk, the trial."""


class Trials:
    """Runs the trials of rows that share a cell. Rows with one view share one draw."""

    def __init__(self, rows: tuple[Row, ...]) -> None:
        _keep_freed_memory()
        self.rows, self.cell = rows, rows[0].cell
        self.name = digest(self.cell.identity())
        self.at_once = min(map(_trials_at_once, rows))
        self.places: dict[tuple[View, Normalisation, bool], list[int]] = {}
        self.needs: dict[tuple[View, Normalisation, bool], Needs] = {}
        for place, row in enumerate(rows):
            view = row.view, row.test.normalisation, row.test.standardise
            self.places.setdefault(view, []).append(place)
            self.needs[view] = self.needs.get(view, Needs()) | row.test.needs()

    def run(self, trials: range) -> Iterator[tuple[int, Floats]]:
        """Each row's place, and its outcome in each trial."""
        for view, places in self.places.items():
            place, randomness = (
                places[0],
                functools.cache(functools.partial(self._randomness, trials)),
            )
            try:
                sample = self._sample(*view, trials)
                for place in places:
                    row = self.rows[place]
                    own = randomness(row.drawn, row.labellings, row.test.is_ordered)
                    yield place, _outcomes(row, sample, own)
                del sample
            except UnfitValues as error:
                raise InputError(
                    f"{error.rule}, so it does not suit the data that {self.cell} draws. "
                    "Change the test or the family."
                ) from None
            except PluginError as error:
                for trial in trials if len(trials) > 1 else ():  # Alone, it names its own trial.
                    list(self.run(range(trial, trial + 1)))
                raise TrialError(str(error), place, trials[0]) from (error.__cause__ or error)

    def _sample(
        self, view: View, normalisation: Normalisation, standardise: bool, trials: range
    ) -> Sample:
        family, size, design = self.cell.family, self.cell.size, self.cell.design
        generator = spawnable_stream if family.users_code else stream
        rngs = [generator(self.name, t) for t in trials]
        needs = self.needs[view, normalisation, standardise]
        if sample := family.sample(rngs, size, needs, normalisation, standardise):
            return sample
        if view == "log_ratios":
            assert isinstance(family, KnownFamily)
            return Sample(
                len(rngs), design, (), np.array([family.draw_log_ratios(rng, size) for rng in rngs])
            )
        places = self.places[view, normalisation, standardise]
        relabels = any(self.rows[place].labellings > 1 for place in places)
        sums: list[list[Floats]] = [[] for _ in rngs]
        draws = [
            _variables(family.draw(rng, size, view == "reduced"), total if relabels else None)
            for rng, total in zip(rngs, sums, strict=True)
        ]
        if normalisation:
            draws = [_normalised(*each, normalisation) for each in zip(draws, rngs, strict=True)]
        variables = measure(draws, needs, standardise, size.d if view == "reduced" else None)
        return Sample(len(rngs), design, variables, np.array(sums)[:, 0] if relabels else None)

    def _randomness(
        self, trials: range, permutations: int, labellings: int, is_ordered: bool
    ) -> Randomness:
        """Neighbouring trials share a set of permutations, which saves drawing it.

        A set of B permutations of s units shifts the power by about 1/(s√B). Sharing it among
        s²Bv trials adds v to each one's variance, which is far smaller with many labellings.
        """
        design = self.cell.design
        free = min(2 * min(design.sizes), design.size - len(design.edges) + 2)
        sharing = _power_of_two(free**2 * permutations // (200_000 if labellings > 1 else 10_000))
        if not permutations or (design.is_enumerated(permutations) and not is_ordered):
            sharing = 2**62  # Nothing is left to chance.
        sets = np.arange(trials.start, trials.stop) // sharing
        set_keys = keys(self.name + b"permutations", range(sets[0], sets[-1] + 1))
        own = keys(self.name + b"trials", trials)
        return Randomness(
            permutations, own, tuple(set_keys.tolist()), sets - sets[0], labellings, _permuted
        )


def _variables(blocks: Iterator[Block], total: list[Floats] | None) -> Iterator[Variables]:
    """The blocks' columns. On the way, the sum of their log ratios is left in `total`."""
    for block in blocks:
        if total is not None and block.log_ratios:
            total.append(total.pop() + block.log_ratios() if total else block.log_ratios())
        yield block.variables


def _normalised(
    blocks: Iterator[Variables], rng: np.random.Generator, normalisation: Normalisation
) -> Iterator[Variables]:
    """All columns as one block, since a row's total needs them all."""
    x, *others = (np.hstack(parts) for parts in zip(*blocks, strict=True))
    normalisation.check(x, "the data that this family draws")
    yield normalisation.apply(x, rng), *others


def _outcomes(row: Row, sample: Sample, randomness: Randomness) -> Floats:
    if row.per_trial:
        return np.array(row.test.results(sample, randomness))
    if row.level is not None:
        return row.test.outcomes(sample, randomness, row.level)
    gammas = row.test.gammas(sample, randomness)
    gammas = np.full(sample.trials, math.nan) if gammas is None else gammas
    return np.column_stack([row.test.statistics(sample, randomness), gammas])


def _trials_at_once(row: Row) -> int:
    """Small trials go in stacks that fit the processor's cache."""
    family, rows = row.cell.family, row.cell.design.rows
    if not family.stacks():
        return 1
    if isinstance(row.test, PluginStatistic):  # Its random numbers would depend on the others.
        return 1
    columns = rows if row.view == "reduced" else row.cell.size.d
    values = rows * (rows // 2 + columns) * (1 + (row.cell.design.groups is None))
    return _power_of_two(min(128, 2**18 // (values + 4 * row.drawn)))


def _power_of_two(most: int) -> int:
    """Stacks and sets of permutations then begin together."""
    return 1 << max(most, 1).bit_length() - 1


@functools.cache
def _keep_freed_memory() -> None:
    """Freeing one large block makes glibc keep smaller ones, and not page them in at each trial."""
    np.empty(30 * 2**20, np.uint8)
