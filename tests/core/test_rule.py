"""The rule decides each labelling as a test of that labelling alone would."""

import dataclasses

import definitions as define
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hdpower.core.arrangements import Randomness, ReferenceSet
from hdpower.core.data import Sample, measure
from hdpower.core.design import Design
from hdpower.core.rule import NullDistribution, rejection_limit

TRIALS, LABELLINGS = 3, 16


class Blurred(NullDistribution):
    """Known values, which a first pass sees only roughly."""

    def __init__(self, values, labellings, blur):
        super().__init__(
            ReferenceSet(None, np.arange(values.size).reshape(values.shape), labellings)
        )
        self.values, self.blur = values.ravel(), blur

    def statistic(self, trial):
        return self.values[self.reference_set.picks[trial, 0]]

    def estimates(self, trials, picks, dtype=np.float32):
        return self.values[picks] + self.blur * np.sin(picks), np.full(len(trials), 2 * self.blur)

    def resolve(self, pivots, unsure, signs):
        self._by_margins(
            lambda _, picks: (self.values[picks] - self.values[picks[0]], 0), pivots, unsure, signs
        )


@settings(max_examples=300, deadline=None, derandomize=True)
@given(
    st.sampled_from([1, 2, 19, 199, 2500]),
    st.sampled_from([1, 1, 8]),
    st.sampled_from([2, 30, 10**6]),
    st.sampled_from([0, 0.4, 5, 1000]),
    st.floats(0.001, 0.999),
    st.integers(0, 99),
)
def test_ties_doubts_and_early_stops_change_no_decision(
    count, labellings, distinct, blur, level, seed
):
    values = 1.0 * np.random.default_rng(seed).integers(distinct, size=(5, labellings + count))
    reaching = (values[:, None, labellings:] >= values[:, :labellings, None]).sum(axis=2)
    null_distribution = Blurred(values, labellings, blur)
    assert np.array_equal(null_distribution.reaching(), reaching[:, 0])
    rejected = ((1 + reaching) / (1 + count) <= level).sum(axis=1)
    assert np.array_equal(null_distribution.rejections(rejection_limit(level, count)), rejected)


VARIANTS = [
    (problem, name, {}) for problem, name in define.ON_DATA if define.build(name).permutes
] + [
    (problem, name, {"bandwidth": gamma})
    for problem, name in (
        ("two_sample", "mmd"),
        ("two_sample", "mmd_linear"),
        ("independence", "hsic"),
    )
    for gamma in (0.02, 0.5)
]
DESIGNS = {
    "two_sample": [
        Design.of_groups([20, 23]),
        Design.of_groups([7, 8, 7]),
        Design.of_groups([3] * 10),
    ],
    "independence": [Design.of_pairing(13)],
}


@pytest.mark.parametrize("kind", ["normal", "tied"])
@pytest.mark.parametrize(("problem", "name", "options"), VARIANTS, ids=str)
def test_each_labelling_is_decided_as_if_it_were_the_observed_one(problem, name, options, kind):
    test = define.build(name, **options)
    for design in (each for each in DESIGNS[problem] if len(each.sizes) <= test.most_groups):
        shape = TRIALS, 1 + (problem == "independence"), design.rows, 4
        points = define.draw(kind, 1, np.prod(shape), seed=1).reshape(shape)
        logs = np.zeros((TRIALS, design.roles.max() + 1, design.size))
        sample = Sample(TRIALS, design, measure([[each] for each in points], test.needs()), logs)
        randomness = Randomness(
            99, np.arange(TRIALS, dtype=np.uint64), (7, 8), np.array([0, 0, 1]), LABELLINGS
        )
        null_distribution, reaching = test.null_distribution(sample, randomness), []
        for labelling in range(LABELLINGS):
            alone, reference_set = (
                test.null_distribution(sample, randomness),
                null_distribution.reference_set,
            )
            picks = reference_set.picks[
                :, [labelling, *range(LABELLINGS, reference_set.picks.shape[1])]
            ]
            alone.reference_set = dataclasses.replace(
                reference_set, picks=picks.copy(), labellings=1
            )
            reaching.append(alone.reaching())
        for limit in 4, 30, 70:
            assert np.array_equal(
                null_distribution.rejections(limit), (np.array(reaching) <= limit).sum(axis=0)
            )
