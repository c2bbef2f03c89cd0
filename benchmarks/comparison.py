"""hdpower beside the fastest alternatives, on one core."""

import random
import statistics

import numpy as np

import hdpower
from benchmarks import yardstick
from benchmarks.timing import WORKLOADS, once, one_core, run_command, trial_seconds, typical


def _shape(statistic, n, m, d, permutations, effect, **test):
    family = "laplace_mean" if test.get("kernel") == "laplace" else "gaussian_mean"
    study = {"alternative": {"family": family, "shift": effect}, "m": m}
    if statistic == "dcor":
        study = {
            "alternative": {"family": "gaussian_dependence", "correlation": effect, "pairs": 1}
        }
    sizes = {"n": n, "d": d, "permutations": permutations}
    return study | sizes | {"tests": [{"statistic": statistic, **test}]}


CORNERS = {
    "energy, 10 + 10, d 5, B 199": _shape("energy", 10, 10, 5, 199, 1),
    "energy, 37 + 61, d 1, B 9,999, power 1": _shape("energy", 37, 61, 1, 9999, 2),
    "energy, 250 + 250, d 20, B 199, power 1": _shape("energy", 250, 250, 20, 199, 1),
    "energy, 2,000 + 2,000, d 10, B 199": _shape("energy", 2000, 2000, 10, 199, 0.05),
    "energy, 700 + 700, d 700, B 199, power 1": _shape("energy", 700, 700, 700, 199, 3),
    "narrow mmd, 10 + 10, d 50, B 199": _shape(
        "mmd", 10, 10, 50, 199, 1, kernel="gaussian", bandwidth=["d^0"]
    ),
    "energy, 75 + 75, d 100,000, B 499": _shape("energy", 75, 75, 10**5, 499, 1),
    "narrow mmd, 151 + 49, d 300, B 999": _shape(
        "mmd", 151, 49, 300, 999, 1, kernel="gaussian", bandwidth=["d^0", "d^0.25"]
    ),
    "mmd, 333 + 333, d 30, B 1,999, power 1": _shape(
        "mmd", 333, 333, 30, 1999, 1, kernel="gaussian", bandwidth=["median"]
    ),
    "Laplace mmd, 45 + 45, d 20,000, B 199": _shape(
        "mmd", 45, 45, 20000, 199, 1, kernel="laplace", bandwidth=["median"]
    ),
    "dcor, 10, d 1, B 199": _shape("dcor", 10, 10, 1, 199, 0.9),
    "dcor, 201, d 2, B 999, power 1": _shape("dcor", 201, 201, 2, 999, 0.7),
    "dcor, 60, d 5,000, B 4,999": _shape("dcor", 60, 60, 5000, 4999, 0.5),
    "dcor, 1,200, d 10, B 199, power 1": _shape("dcor", 1200, 1200, 10, 199, 0.5),
}


def _fastest(work):
    return min(yardstick.candidates(work).items(), key=lambda item: item[1])


def _mean(ratios):
    return f"**{statistics.geometric_mean(ratios):.1f}**"


def workloads():
    """The command's time includes starting Python, and writing the store and the table."""
    yield "Workload", "Fastest other", "Its ms", "hdpower ms", "Ratio", "Ratio, whole command"
    in_python, as_command = [], []
    with one_core():
        for name, work in WORKLOADS.items():
            (peer, theirs), ours = _fastest(work), trial_seconds(work)
            in_python.append(theirs / ours)
            as_command.append(theirs * work["trials"] / run_command(work)[0])
            ratios = f"{in_python[-1]:.1f}", f"{as_command[-1]:.1f}"
            yield name, peer, f"{1e3 * theirs:.3g}", f"{1e3 * ours:.3g}", *ratios
    yield "Geometric mean", "", "", "", _mean(in_python), _mean(as_command)


def corners():
    return _compared(CORNERS)


def shapes():
    """Drawn at random, each size evenly in its log, short of what takes the others minutes."""
    rng, drawn = random.Random(0), {}

    def between(low, high):
        return round(low * (high / low) ** rng.random())

    while len(drawn) < 24:
        statistic = ("energy", "mmd", "dcor")[len(drawn) % 3]
        n, d, count = between(10, 2000), between(1, 10**5), between(199, 9999)
        m = n if statistic == "dcor" else rng.choice([n, max(10, between(n / 3, n))])
        kernel, rule = rng.choice(["gaussian", "laplace"]), rng.choice(["median", "d^0", "d^0.25"])
        test = {"kernel": kernel, "bandwidth": [rule]} if statistic == "mmd" else {}
        effect = rng.choice([0, 0.9 if statistic == "dcor" else 3])
        if n * n * (d + count * (10 if statistic == "dcor" else 1)) < 3e9:
            name = f"{statistic}{f' ({kernel}, {rule})' * bool(test)}, {n:,} + {m:,}, d {d:,}"
            name += f", B {count:,}, effect {effect}"
            drawn[name] = _shape(statistic, n, m, d, count, effect, **test)
    return _compared(drawn)


def _compared(works):
    yield "Shape", "Fastest other", "Its ms", "hdpower ms", "Ratio"
    ratios = []
    with one_core():
        for name, work in works.items():
            (peer, theirs), ours = _fastest(work), trial_seconds(work)
            ratios.append(theirs / ours)
            yield name, peer, f"{1e3 * theirs:.4g}", f"{1e3 * ours:.3g}", f"{ratios[-1]:.1f}"
    yield "Geometric mean", "", "", "", _mean(ratios)


def calls():
    """One full p-value at d = 100 with 999 permutations. Both sides draw their data."""
    yield "Call", "n", "Fastest other", "Its ms", "hdpower ms", "Ratio"
    tests = {"energy": hdpower.two_sample_test, "dcor": hdpower.independence_test}
    rng = np.random.default_rng(0)
    with one_core():
        for statistic, test in tests.items():
            for n in (100, 1000, 5000):
                work = _shape(statistic, n, n, 100, 999, 0)
                takes_minutes = (statistic, n) == ("dcor", 5000)
                peer, theirs = _extrapolated(work) if takes_minutes else _fastest(work)

                def call(test=test, work=work, statistic=statistic):
                    test(*yardstick.draw(rng, work), statistic, rng=rng)

                once(call)
                ours = typical(call)
                times = f"{1e3 * theirs:,.1f}", f"{1e3 * ours:,.1f}", f"{theirs / ours:.1f}"
                yield statistic, f"{n:,}", peer, *times


def _extrapolated(work):
    """Each candidate's time is linear in the permutations, so two short runs give it."""
    few, more = (yardstick.candidates(work | {"permutations": count}) for count in (4, 24))
    steps = (work["permutations"] - 4) / 20
    times = {f"{peer}, extrapolated": few[peer] + steps * (more[peer] - few[peer]) for peer in few}
    return min(times.items(), key=lambda item: item[1])
