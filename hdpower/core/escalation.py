"""What the quadratic form and the trace form share: how their comparisons escalate."""

from abc import abstractmethod

import numpy as np

from hdpower.arrays import Bools, Floats, Integers
from hdpower.core.arrangements import ReferenceSet
from hdpower.core.narrow import WALKS, Walk
from hdpower.core.rule import Margins, NullDistribution

_WORTH_A_PASS = 24  # For fewer arrangements, exact comparisons are quicker than a pass in float64.


class PairwiseForm(NullDistribution):
    """A first pass in float32 with a bounded error, then walks, float64 and exact comparisons."""

    def __init__(self, reference_set: ReferenceSet, is_narrow: bool, tolerances: Floats) -> None:
        super().__init__(reference_set)
        self.is_narrow, self.tolerances = is_narrow, tolerances
        self._walks: dict[int, Walk] = {}

    @abstractmethod
    def _is_constant(self) -> Bools:
        """Whether all of a trial's distances are equal, so that every arrangement ties."""

    @abstractmethod
    def _change(self, trial: int, pivot: int, pick: int) -> tuple[float, float]:
        """The exact margin of one arrangement, and the size of the terms that make it up."""

    @abstractmethod
    def _heaviest(self, count: int) -> Walk: ...

    def walk(self, number: int) -> Walk:
        if number not in self._walks:
            self._walks[number] = self._heaviest(WALKS[number])
        return self._walks[number]

    def resolve(self, pivots: Integers, unsure: Bools, signs: Integers) -> None:
        for number in range(len(WALKS) if self.is_narrow else 0):
            if unsure.any():
                self.walk(number).resolve(self.reference_set.picks, pivots, unsure, signs)
        if unsure.any():
            unsure[self._is_constant()] = False
            self._by_margins(self._in_float64, pivots, unsure, signs, _WORTH_A_PASS)
            self._by_margins(self._exact, pivots, unsure, signs)

    def _exact(self, trial: int, picks: Integers) -> Margins:
        pivot, *others = picks.tolist()
        changes = np.array([(0.0, 0.0), *(self._change(trial, pivot, pick) for pick in others)])
        return changes[:, 0], self.tolerances[trial] * changes[:, 1]
