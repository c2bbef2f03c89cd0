"""How right the answers from small pilots are, against subsampling the whole of real data sets.

python -m benchmarks.pilots PART [--counts TABLE.csv] [--only TEXT ...]
"""

import argparse
import logging
import math
import os
import re
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

import hdpower
from benchmarks import pilot_cases
from benchmarks.pilot_cases import Case
from benchmarks.pilot_truth import PERMUTATIONS, Truth
from hdpower.config.load import load_study
from hdpower.engine.trials import Trials
from hdpower.errors import InputError
from hdpower.files.table import Table
from hdpower.pilots.coverage import effect_seen_by
from hdpower.pilots.observed import ObservedEffect
from hdpower.pilots.population import Population
from hdpower.pilots.source import Source
from hdpower.statistics import TESTS

FOLDER = tempfile.TemporaryDirectory()
Record = dict[str, Any]


def _config(case: Case, pilot: pd.DataFrame, test: Record, amount: float = 0, **top: Any) -> Record:
    path = Path(FOLDER.name) / "pilot.csv"
    pilot.to_csv(path, index=False)
    effect = {case.effect: amount} if case.effect else {}
    alternative = {"family": "pilot", "data": str(path)} | case.roles | case.settings | effect
    return {"alternative": alternative, "tests": [test], "permutations": PERMUTATIONS} | top


def _test(case: Case, name: str = "") -> Record:
    on_points = name.startswith(("max_", "marginal_", "chen_"))
    return {"statistic": name or case.test} | ({} if on_points else case.options)


def _effect(case: Case, pilot: pd.DataFrame) -> ObservedEffect:
    """What `solve` works from. Saving and reading thousands of files would take far longer."""
    roles = {"group": "groups", "strata": "strata", "cluster": "clusters"}
    labels = {name: tuple(pilot[key]) for key, name in roles.items() if key in pilot}
    outcomes = pilot[["outcome"]].to_numpy(float) if "outcome" in pilot else None
    values = pilot.drop(columns=list(case.roles)).to_numpy(float)
    source = Source.of(Table("pilot", values, outcomes=outcomes, **labels), (), None)
    own = {"y_metric": "euclidean"} if "outcome" in pilot else {}
    return effect_seen_by(TESTS[case.test].build(**case.options, **own), Population(source))


def observed(case: Case, asked: argparse.Namespace) -> Iterator[Record]:
    """The true n is interpolated between two simulated powers, near that of the whole data set."""
    truth, test, rng = Truth(case), _test(case), np.random.default_rng(asked.seed)
    n = int(hdpower.solve(_config(case, case.frame, test))["estimate"].item())
    at_answer = truth.power(test, n, 0, asked.truth, 1)
    other = round(n * (0.8 if at_answer > 0.8 else 1.25))
    powers = at_answer, truth.power(test, other, 0, asked.truth, 2), 0.8
    first, second, goal = map(NormalDist().inv_cdf, powers)
    true = n * (other / n) ** ((goal - first) / (second - first))
    record = {"test": case.test, "true n": round(true), "power at answer": at_answer}
    for size in asked.sizes or (20, 50):
        count = asked.pilots or 200
        effects = (_effect(case, truth.pilot(rng, size)) for _ in range(count))
        estimates, lows, highs = np.transpose(
            [each.sample_size(0.8, 0.05, PERMUTATIONS) for each in effects]
        )
        nulls = [_effect(case, truth.pilot(rng, size, null=True)) for _ in range(count)]
        yield record | {
            "pilot": size,
            "median n/true": np.median(estimates) / true,
            "coverage": np.mean((lows <= math.ceil(true)) & (true <= highs)),
            "median low end": np.median(lows),
            "2.5% of n": np.quantile(estimates, 0.025, method="nearest"),
            "bounded by chance": np.mean([null.effects[1] > 0 for null in nulls]),
        }


def _questions(case: Case, asked: argparse.Namespace) -> Iterator[tuple[Any, ...]]:
    """Sizes below and above the pilot's, each with an effect of middling power, and that power."""
    truth = Truth(case)
    for name in asked.tests or [""]:
        test = _test(case, name)
        for n in asked.n:
            n = min(n, len(truth.lots[0]) // 2)
            try:
                amount = truth.amount_for(test, n)
            except InputError:  # The test does not take this design.
                continue
            true = truth.power(test, n, amount, asked.truth, 9)
            record = {"test": test["statistic"], "n": n, "effect": amount, "true": true}
            for size in asked.sizes or (30,):
                yield truth, test, record | {"pilot": size}


def _configs(case: Case, question: tuple[Any, ...], count: int, seed: int) -> Iterator[Record]:
    (truth, test, record), rng = question, np.random.default_rng(seed)
    for _ in range(count):
        pilot = truth.pilot(rng, record["pilot"])
        yield _config(case, pilot, test, record["effect"], n=record["n"])


def medians(case: Case, asked: argparse.Namespace) -> Iterator[Record]:
    """Many pilots with few trials each, which is the cheap way to their median."""
    for question in _questions(case, asked):
        powers, count, record = [], asked.pilots or 100, question[2]
        for config in _configs(case, question, count, asked.seed):
            try:
                (row,) = load_study(config | {"seed": len(powers)}).rows
            except InputError:
                continue
            if row.is_calculated:
                powers.append(hdpower.run(config).power.item())
                continue
            trials = Trials((row,))
            starts = range(0, asked.trials, trials.at_once)
            stacks = (range(start, min(start + trials.at_once, asked.trials)) for start in starts)
            outcomes = np.concatenate([found for some in stacks for _, found in trials.run(some)])
            powers.append(np.mean(outcomes if row.test.permutes else outcomes <= 0.05))
        error = np.median(powers) - record["true"] if powers else math.nan
        yield record | {"median - true": error, "refused": 1 - len(powers) / count}


def intervals(case: Case, asked: argparse.Namespace) -> Iterator[Record]:
    """What `run` gives with its defaults."""
    for question in _questions(case, asked):
        tables, record = [], question[2]
        for config in _configs(case, question, asked.pilots or 40, asked.seed):
            try:
                tables.append(hdpower.run(config | {"seed": len(tables)}))
            except InputError:
                continue
        if tables:
            table, true = pd.concat(tables), record["true"]
            yield record | {
                "answered": len(table),
                "coverage": np.mean((table.power_low <= true) & (true <= table.power_high)),
                "median width": np.median(table.power_high - table.power_low),
                "pilots' spread": np.ptp(
                    np.quantile(table.power, [0.025, 0.975], method="weibull")
                ),
            }


def answers(case: Case, asked: argparse.Namespace) -> Iterator[Record]:
    """What `solve` gives for the true power, whose true n is therefore known."""
    for question in _questions(case, asked):
        record, configs = question[2], _configs(case, question, asked.pilots or 40, asked.seed)
        table = pd.concat(hdpower.solve(each, "n", record["true"], max_=400) for each in configs)
        lows, highs = table.estimate_low.fillna(400), table.estimate_high.fillna(math.inf)
        yield record | {
            "median n/true": np.median(table.estimate.fillna(math.inf)) / record["n"],
            "coverage": np.mean((lows <= record["n"]) & (record["n"] <= highs)),
            "median high/low": np.median(highs / lows),
            "pilots' most/least": table.estimate.max() / table.estimate.min(),
        }


def speed(program: list[str]) -> None:
    """The CPU time of whole commands, with this hdpower or another, after one run to compile."""
    folder, page = Path(FOLDER.name), Path(__file__).parents[1] / "docs/how-to/smallest-shift.md"
    for name, text in re.findall(r"^# (\w+\.\w+)\n(.*?)^```", page.read_text(), re.S | re.M):
        (folder / name).write_text(text)
    subprocess.run([sys.executable, "save_embeddings.py"], cwd=folder, check=True)
    fair = next(case for case in pilot_cases.observed([]) if case.name == "fair")
    small = Truth(fair).pilot(np.random.default_rng(0), 50)
    commands = {"": ["drift.yaml", "--for=shift", "--set=n=20", "--set=d=5"]}
    for direction in ("random", "pc1"):
        commands[direction] = [
            "drift.yaml",
            "--for=shift",
            f"--set=alternative.direction={direction}",
        ]
    for name, frame in {"observed, 100 rows": small, "observed, 6,366 rows": fair.frame}.items():
        frame.to_csv(folder / f"{len(frame)}.csv", index=False)
        pilot = {"family": "pilot", "data": f"{len(frame)}.csv", "group": "group"}
        (folder / f"{len(frame)}.yaml").write_text(str({"alternative": pilot, "tests": "mmd"}))
        commands[name] = [f"{len(frame)}.yaml", "--for=n"]
    for name, words in commands.items():
        start = sum(os.times()[2:4])
        subprocess.run(
            [*program, "solve", *words, "--jobs=1"], cwd=folder, check=True, capture_output=True
        )
        if name:
            print(f"{name} | {sum(os.times()[2:4]) - start:.2f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["observed", "medians", "intervals", "answers", "speed"])
    parser.add_argument("--program", help="for `speed`, another hdpower to time")
    parser.add_argument("--counts", nargs="*", type=Path, default=[], help="more tables of counts")
    parser.add_argument("--only", nargs="*", default=[""], help="parts of the names of cases")
    parser.add_argument("--tests", nargs="*", help="in place of each injected case's own")
    parser.add_argument("--sizes", nargs="*", type=int, help="of the pilots, in units a group")
    parser.add_argument("--n", nargs="*", type=int, default=[15, 100], help="for injected effects")
    parser.add_argument("--pilots", type=int)
    parser.add_argument("--trials", type=int, default=64, help="for each pilot, in `medians`")
    parser.add_argument("--truth", type=int, default=2000, help="the studies behind a true power")
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    if asked.part == "speed":
        speed([asked.program] if asked.program else [sys.executable, "-m", "hdpower"])
        return
    warnings.simplefilter(
        "ignore"
    )  # One subsample in a thousand looks as if it were in time order.
    logging.getLogger("hdpower").setLevel(logging.ERROR)
    cases = pilot_cases.observed if asked.part == "observed" else pilot_cases.injected
    for case in cases(asked.counts):
        if any(text in case.name for text in asked.only):
            for record in globals()[asked.part](case, asked):
                shown = (
                    f"{k} {f'{v:.3g}' if isinstance(v, float) else v}" for k, v in record.items()
                )
                print(case.name, *shown, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
