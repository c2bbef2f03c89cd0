"""How right the answers from small pilots are, against subsampling the whole of data sets.

python -m benchmarks.pilots PART [--counts TABLE.csv] [--only TEXT ...] [--truths FILE.json]
"""

import argparse
import json
import logging
import math
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import hdpower
from benchmarks import pilot_cases
from benchmarks.pilot_cases import Case
from benchmarks.pilot_truth import Truth
from hdpower.config.load import load_study
from hdpower.engine import calculation, unknowns

CASES = ("observed", "modelled", "stated", "set_aside")
type Record = dict[str, Any]


def config_of(case: Case, pilot: Any, keys: Record, tests: Any = None) -> Record:
    alternative = {"family": "pilot", "data": pilot} | case.roles | case.keys | keys
    config = {"alternative": alternative, "level": case.level, "permutations": case.permutations}
    config["tests"] = tests or [{"statistic": case.test} | case.options]
    return config | ({} if case.ratio == 1 else {"m": f"{case.ratio}*n"})


def answer(config: Record, true: float) -> tuple[float, bool, bool, float]:
    """`solve`'s n, whether its interval is too high or too low, and the power's width at `true`.

    A calculated power rises with n, so its bounds there tell where the interval's ends lie.
    """
    (row,), n = load_study(config, any_n=True).rows, math.ceil(true)
    if not row.is_calculated:
        found = hdpower.solve(config, max_=600).iloc[0].fillna(math.inf)
        return (
            found.estimate,
            n < found.estimate_low < math.inf,
            found.estimate_high < true,
            math.nan,
        )
    sizes = unknowns.sample_size(row, None, math.inf)
    low, high = (sizes.row_at(n).calculated_power(bound) for bound in ("low", "high"))
    is_too_low = low >= 0.8 and sizes.row_at(n - 1).calculated_power("low") >= 0.8
    return calculation.least_enough(sizes, 0.8, "estimate"), high < 0.8, is_too_low, high - low


def true_n(truth: Truth, asked: argparse.Namespace) -> float:
    known = json.loads(asked.truths.read_text()) if asked.truths.exists() else {}
    if truth.case.name not in known:
        known[truth.case.name] = truth.sample_size(asked.studies)
        asked.truths.write_text(json.dumps(known, indent=1))
    return known[truth.case.name]


def accuracy(case: Case, asked: argparse.Namespace) -> Iterator[Record]:
    """The median and the coverage of n, over the pilots that are not refused."""
    truth = Truth(case)
    true, keys = true_n(truth, asked), {"r2": truth.r2()} if "r2" in case.keys else {}
    for size in case.pilots:
        rng, found, start = np.random.default_rng([asked.seed, size]), [], time.process_time()
        for seed in range(asked.pilots):
            try:
                config = config_of(case, truth.pilot(rng, size), keys) | {"seed": seed}
                found.append(answer(config, true))
            except hdpower.InputError as error:
                print("refused:", error, file=sys.stderr)
        estimates, too_high, too_low, widths = np.reshape(found, (-1, 4)).T
        yield {
            "test": case.test,
            "pilot": size,
            "true n": true,
            "pilots": len(found),
            "median n/true": np.median(estimates) / math.ceil(true),
            "coverage": 1 - too_high.mean() - too_low.mean(),
            "too low": too_low.mean(),
            "width": np.median(widths),
            "seconds": time.process_time() - start,
        }


def chance(asked: argparse.Namespace) -> Iterator[Record]:
    """The share of pilots of 5 + 5 with shuffled labels whose n has an upper end."""
    for case in pilot_cases.observed([]):
        if case.name in ("fair", "randhie", "digits", "strong: cancer's errors"):
            truth, rng = Truth(case), np.random.default_rng(asked.seed)
            keys = {"columns": list(case.frame.columns.drop("group"))}
            configs = (
                config_of(case, truth.pilot(rng, 5, True), keys) for _ in range(asked.pilots)
            )
            rows = (load_study(config | {"n": 100}).rows[0] for config in configs)
            huge = (row.resized(n=10**7, m=10**7) for row in rows)
            bounded = np.mean([row.calculated_power("low") >= 0.8 for row in huge])
            yield {"data": case.name, "bounded by chance": bounded}


def selection(asked: argparse.Namespace) -> Iterator[Record]:
    """The true power of the best of eight tests, at the n at which it promises 0.8."""
    case = next(case for case in pilot_cases.observed([]) if case.name == "fair")
    truth, rng = Truth(case), np.random.default_rng(asked.seed)
    tests = [
        {"statistic": name, "standardise": own}
        for name in ("permanova", "energy")
        for own in (False, True)
    ]
    tests += [
        {"statistic": "mmd", "bandwidth": rule, "standardise": own}
        for rule in ("0.5*median", "median")
        for own in (False, True)
    ]
    trues = []
    for k, test in enumerate(tests):
        options = {key: value for key, value in test.items() if key != "statistic"}
        trues.append(
            true_n(Truth(Case(f"fair, test {k}", case.frame, test["statistic"], options)), asked)
        )
    pilots = [truth.pilot(rng, 30) for _ in range(asked.pilots)]
    for how, studies in (("each alone", [[test] for test in tests]), ("together", [tests])):
        ratios = []
        for pilot in pilots:
            configs = (config_of(case, pilot, {}, some) for some in studies)
            rows = (row for config in configs for row in load_study(config, any_n=True).rows)
            each = (unknowns.sample_size(row, None, math.inf) for row in rows)
            found = [calculation.least_enough(sizes, 0.8, "estimate") for sizes in each]
            ratios.append(min(found) / trues[np.argmin(found)])
        yield {"tests": how, "median of the best n over its true one": np.median(ratios)}


def pilots() -> Iterator[tuple[str, ...]]:
    """CPU seconds of the whole command `solve --for n`, on pilots of two groups."""
    yield "Question", "Seconds"
    cases = {case.name: case for case in pilot_cases.observed([])}
    with tempfile.TemporaryDirectory() as folder:
        for name, size in (
            ("fair", 5),
            ("fair", 50),
            ("strong: cancer's errors", 50),
            ("fair", 2000),
        ):
            Truth(cases[name]).pilot(np.random.default_rng(0), size).to_csv(
                f"{folder}/rows.csv", index=False
            )
            pilot = {"family": "pilot", "data": "rows.csv", "group": "group"}
            Path(folder, "plan.yaml").write_text(
                str({"alternative": pilot, "tests": cases[name].test})
            )
            start, words = sum(os.times()[2:4]), ["solve", "plan.yaml", "--for=n", "--jobs=1"]
            words.append(f"--out={len(name)}-{size}")
            subprocess.run(
                [sys.executable, "-m", "hdpower", *words],
                cwd=folder,
                check=True,
                capture_output=True,
            )
            if size > 5:  # The first run may compile.
                yield f"{name}, {2 * size:,} rows", f"{sum(os.times()[2:4]) - start:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=[*CASES, "chance", "selection"])
    parser.add_argument("--counts", nargs="*", type=Path, default=[], help="a table of gut counts")
    parser.add_argument("--only", nargs="*", default=[""], help="parts of the names of cases")
    parser.add_argument("--pilots", type=int, default=100)
    parser.add_argument("--studies", type=int, default=600, help="behind each of two true powers")
    parser.add_argument("--truths", type=Path, default=Path(tempfile.gettempdir(), "truths.json"))
    parser.add_argument("--seed", type=int, default=0)
    asked = parser.parse_args()
    warnings.simplefilter("ignore")  # A few subsamples look as if they were in time order.
    logging.getLogger("hdpower").setLevel(logging.ERROR)
    records = (
        globals()[asked.part](asked)
        if asked.part not in CASES
        else (
            {"data": case.name} | record
            for case in getattr(pilot_cases, asked.part)(asked.counts)
            if any(text in case.name for text in asked.only)
            for record in accuracy(case, asked)
        )
    )
    for record in records:
        shown = (f"{k} {f'{v:.3g}' if isinstance(v, float) else v}" for k, v in record.items())
        print(*shown, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
