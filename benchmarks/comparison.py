"""hdpower beside the fastest alternatives, on one core."""

import functools
import os
import random
import statistics

import numpy as np

import hdpower
from benchmarks import yardstick
from benchmarks.timing import WORKLOADS, once, one_core, run_command, trial_seconds, typical


def _shape(statistic, n, m, d, permutations, effect, **test):
    if statistic == "dcor":
        alternative = {"family": "gaussian_dependence", "correlation": effect, "pairs": 1}
        study = {"alternative": alternative}
    else:
        family = "laplace_mean" if test.get("kernel") == "laplace" else "gaussian_mean"
        study = {"alternative": {"family": family, "shift": effect}, "m": m}
    sizes = {"n": n, "d": d, "permutations": permutations}
    return study | sizes | {"tests": [{"statistic": statistic, **test}]}


def _fastest(work):
    return min(yardstick.candidates(work).items(), key=lambda item: item[1])


def _precise(work):
    return {key: value for key, value in work.items() if key != "trials"} | {"precision": 0.01}


def _to_precision(work):
    """The seconds, trials and powers, as means over seeds, which stop at different points."""
    times, tables = [], []
    while len(times) < 2 or (len(times) < 20 and sum(times) < 1):
        seeded = _precise(work) | {"seed": len(times)}
        tables.append(hdpower.run(seeded))  # This also compiles every loop that it needs.
        times.append(once(functools.partial(hdpower.run, seeded)))
    powers = np.mean([table["power"] for table in tables], axis=0)
    return np.mean(times), np.mean([table["trials"].max() for table in tables]), powers


def _compared(works, heading="Study", commands=False):
    times = "Fastest other", "Its s", "hdpower s"
    kinds = ["Ratio", "`relabel: false`"] + (["Whole command"] if commands else [])
    yield heading, "Power", *times, "Trials", *kinds
    found = []
    with one_core():
        for name, work in works.items():
            peer, each = _fastest(work)
            ours, trials, powers = _to_precision(work)
            theirs = each * yardstick.trials_to_precision(powers)
            ratios = [theirs / ours, each / trial_seconds(work | {"relabel": False})]
            if commands:
                ratios.append(theirs / run_command(_precise(work))[0])
            found.append(ratios)
            span = " to ".join(dict.fromkeys(f"{p:.2f}" for p in (min(powers), max(powers))))
            seconds = f"{theirs:,.1f}", f"{ours:.3f}"
            yield name, span, peer, *seconds, f"{trials:,.0f}", *map(_ratio, ratios)
    means = (f"**{_ratio(statistics.geometric_mean(each))}**" for each in zip(*found, strict=True))
    yield "Geometric mean", *[""] * 5, *means


def _ratio(ratio):
    return f"{ratio:.1f}" if ratio < 30 else f"{ratio:,.0f}"


def workloads():
    """The command's time includes starting Python, and writing the store and the table."""
    return _compared(WORKLOADS, commands=True)


def shapes():
    """New shapes in each run, unless the variable SEED repeats those of an earlier one."""
    seed = int(os.environ.get("SEED", random.randrange(10**4)))
    return _compared(_random_shapes(random.Random(seed)), f"Study (`SEED={seed}`)")


def _random_shapes(rng):
    """Each size is uniform in its log, short of what takes the others minutes.

    At a power of 1 the others would need no trials, so an effect is halved until it is under 0.99.
    """

    def between(low, high):
        return round(low * (high / low) ** rng.random())

    drawn = {}
    while len(drawn) < 18:
        statistic = ("energy", "mmd", "dcor")[len(drawn) % 3]
        n, d, count = between(10, 2000), between(1, 10**5), between(199, 9999)
        m = n if statistic == "dcor" else rng.choice([n, max(10, between(n / 3, n))])
        kernel, rule = rng.choice(["gaussian", "laplace"]), rng.choice(["median", "d^0", "d^0.25"])
        test = {"kernel": kernel, "bandwidth": [rule]} if statistic == "mmd" else {}
        effect = rng.choice([0.4, 0.9] if statistic == "dcor" else [1, 3])
        if n * n * (d + count * (10 if statistic == "dcor" else 1)) < 1e9:
            shape = functools.partial(_shape, statistic, n, m, d, count, **test)
            while hdpower.run(shape(effect) | {"trials": 16})["power"].item() > 0.99:
                effect /= 2
            name = f"mmd ({kernel}, {rule})" if test else statistic
            rows = f"{n:,}" if statistic == "dcor" else f"{n:,} + {m:,}"
            drawn[f"{name}, {rows}, d {d:,}, B {count:,}, effect {effect}"] = shape(effect)
    return drawn


def calls():
    """One full p-value at d = 100 with 999 permutations. Both sides draw their data."""
    yield "Call", "n", "Fastest other", "Its ms", "hdpower ms", "Ratio"
    tests = {"energy": hdpower.two_sample_test, "dcor": hdpower.independence_test}
    rng = np.random.default_rng(0)
    with one_core():
        for statistic, test in tests.items():
            for n in (100, 1000):
                work = _shape(statistic, n, n, 100, 999, 0)
                peer, theirs = _fastest(work)

                def call(test=test, work=work, statistic=statistic):
                    test(*yardstick.draw(rng, work), statistic, rng=rng)

                once(call)
                ours = typical(call)
                times = f"{1e3 * theirs:,.1f}", f"{1e3 * ours:,.1f}", f"{theirs / ours:.1f}"
                yield statistic, f"{n:,}", peer, *times
