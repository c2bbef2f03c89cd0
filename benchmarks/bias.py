"""Whether relabelling and its controls leave the power unbiased, and its intervals covering."""

import math

import numpy as np

import hdpower
from hdpower.config.load import load_study
from hdpower.engine.intervals import controlled
from hdpower.engine.trials import Trials
from hdpower.families import FAMILIES
from hdpower.statistics import TESTS

_FIRST = {
    "two_sample": ("gaussian_mean", "energy"),
    "independence": ("gaussian_dependence", "dcor"),
}
_EFFECTS = {"composed": {"shift": 0.3, "law": "student"}, "composed_dependence": {"strength": 0.3}}
_DESIGNS = {"groups": 3}, {"pair_correlation": 0.5}, {"cluster_size": 2, "icc": 0.5}
_LARGER = {"n": 30, "permutations": 499}  # Only then do slow draws get auxiliary data sets.
_RUN = 32  # trials: so few that any bias from fitting the slopes would be at its largest


@hdpower.family("two_sample", log_ratio=lambda rows: rows[:, 0] / -2)
def shifted(rng, n, m, d):
    return rng.normal(size=(n, d)), rng.normal(size=(m, d)) + np.eye(1, d) / 2


def _cases():
    """Each one's name, its study, and its share of the trials."""
    for name, entry in FAMILIES.items():
        if name != "pilot":
            alternative = {"family": name, **_EFFECTS.get(name, {})}
            study = {"alternative": alternative, "tests": _FIRST[entry.problems[0]][1]}
            yield (name, study, 1) if entry.build.draws_stacks else (name, study | _LARGER, 1 / 16)
    yield "a plug-in", {"alternative": shifted} | _LARGER, 1 / 16
    for design in _DESIGNS:
        yield next(iter(design)), {"alternative": {"family": "gaussian_mean", **design}}, 1
    yield "d = 1,000", {"alternative": {"family": "gaussian_mean", "shift": 3}, "d": 1000}, 1
    yield "narrow mmd", {"tests": {"statistic": "mmd", "bandwidth": 0.2}}, 1 / 2
    for name, entry in TESTS.items():
        family, first = _FIRST[entry.problems[0]]
        if entry.build().is_exact and name != first:
            yield name, {"alternative": family, "tests": name}, 1 / 32


def bias(trials=2**17):
    """The gap from one labelling of the same data sets, and last the mean weighted by precision."""
    yield "Family, design or test", "Power", "Gap", "Standard error"
    usual = {"alternative": "gaussian_mean", "tests": "energy", "n": 14, "d": 6, "permutations": 39}
    gaps, errors = [], []
    for seed, (name, changes, share) in enumerate(_cases()):
        study = usual | changes | {"seed": seed}
        rows = [load_study(study | {"relabel": each}).rows[0] for each in (True, False)]
        run, differences, powers = Trials(tuple(rows)).run, [], []
        for first in range(0, int(trials * share), 256):
            (_, relabelled), (_, plain) = run(range(first, first + 256))
            runs = [controlled(*some.T) for some in relabelled.reshape(-1, _RUN, 3)]
            powers.append(np.mean(runs))
            differences += list(np.mean(runs - plain.reshape(-1, _RUN), axis=1))
        gaps.append(np.mean(differences))
        errors.append(np.std(differences) / math.sqrt(len(differences)))
        yield name, f"{np.mean(powers):.3f}", f"{gaps[-1]:+.4f}", f"{errors[-1]:.4f}"
    weights = np.power(errors, -2)
    yield "All", "", f"{np.average(gaps, weights=weights):+.5f}", f"{weights.sum() ** -0.5:.5f}"


def _study(effect, n, d, test="energy", permutations=199):
    alternative = {"family": "gaussian_mean", "shift": effect}
    if test == "dcor":
        alternative = {"family": "gaussian_dependence", "correlation": effect, "pairs": 1}
    return {"alternative": alternative, "n": n, "d": d, "tests": test, "permutations": permutations}


def worth(trials=1024):
    """The single decisions that a data set is worth: p(1 − p) over the variance of its share."""
    yield "Test", "n", "d", "Power", "Relabelled", "With the signal", "And the noise"
    narrow = {"statistic": "mmd", "bandwidth": "d^0.25"}
    for name, study in [
        ("`energy`", _study(1, 13, 5)),
        ("`energy`", _study(3, 20, 1000, permutations=999)),
        ("`energy`", _study(1, 100, 100, permutations=999)),
        ("`mmd`", _study(1, 100, 1000, "mmd", 999)),
        ("`mmd`, a narrow kernel", _study(1, 100, 100, narrow, 999)),
        ("`dcor`", _study(0.7, 12, 1, "dcor")),
        ("`dcor`", _study(0.7, 50, 5, "dcor", 999)),
    ]:
        run = Trials(load_study(study).rows).run
        stacks = [next(run(range(first, first + 16)))[1] for first in range(0, trials, 16)]
        shares, signal, noise = np.vstack(stacks).T
        steps = shares, controlled(shares, signal, 0 * noise), controlled(shares, signal, noise)
        power = shares.mean()
        worths = (f"{power * (1 - power) / each.var():.0f}" for each in steps)
        yield name, f"{study['n']}", f"{study['d']:,}", f"{power:.2f}", *worths


_COVERED = {
    "energy, n 30, near the level": _study(0.1, 30, 2),
    "energy, n 10, d 1,000": _study(1, 10, 1000),
    "energy, n 5": _study(1, 5, 2, permutations=19),
    "mmd, n 16, narrow": _study(1, 16, 10, {"statistic": "mmd", "bandwidth": 0.5}),
    "energy, n 100, d 100": _study(1, 100, 100, permutations=499),
    "dcor, n 20": _study(0.7, 20, 2, "dcor"),
    "energy, n 40, strong": _study(1.1, 40, 2),
    "energy, n 8, strong": _study(2.6, 8, 3),
    "energy, n 15, d 100, strong": _study(3.1, 15, 100),
    "dcor, n 25, strong": _study(0.77, 25, 1, "dcor"),
}


def coverage(seeds=500):
    """The share of whole runs whose interval holds the power, and the bias from stopping."""
    yield "Study", "Power", "30 trials", "`precision: 0.02`", "Its bias"
    for name, study in _COVERED.items():
        truth = hdpower.run(study | {"trials": 10**6 // study["n"], "seed": seeds})["power"].item()
        covered = []
        for changes in ({"trials": 30}, {"precision": 0.02}):
            runs = [hdpower.run(study | changes | {"seed": seed}).iloc[0] for seed in range(seeds)]
            covered.append(np.mean([run.power_low <= truth <= run.power_high for run in runs]))
        gap = np.mean([run.power for run in runs]) - truth
        yield name, f"{truth:.3f}", *(f"{share:.3f}" for share in covered), f"{gap:+.4f}"


def solved_coverage(seeds=300):
    """The same for the effect that gives a power of 0.8, which two long runs pin down."""
    yield "Study", "Effect", "Covered"
    for name in ("energy, n 10, d 1,000", "dcor, n 20", "energy, n 40, strong"):
        study = _COVERED[name]
        _, key, *_ = study["alternative"]
        runs = [hdpower.solve(study | {"seed": seed}, key).iloc[0] for seed in range(seeds)]
        near = np.mean([run.estimate for run in runs]) * np.array([0.99, 1.01])
        either_side = {"alternative": study["alternative"] | {key: near.tolist()}}
        powers = hdpower.run(study | either_side | {"precision": 0.002, "seed": seeds})["power"]
        truth = np.interp(0.8, powers, near)
        covered = np.mean([run.estimate_low <= truth <= run.estimate_high for run in runs])
        yield name, f"{truth:.4g}", f"{covered:.3f}"
