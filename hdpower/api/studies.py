"""Run a study, solve one, or replay one of its trials."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hdpower.api import execution
from hdpower.api.checking import refuse_unrunnable
from hdpower.api.execution import Folder, Job, Setup
from hdpower.arrays import DataFrame
from hdpower.config.document import Config
from hdpower.config.load import load_study
from hdpower.config.settings import SIZE
from hdpower.config.study import Study
from hdpower.engine import estimates, solver, unknowns
from hdpower.engine.seeds import row_key
from hdpower.engine.trials import TrialError, Trials
from hdpower.errors import InputError, quote, suggest
from hdpower.options import Number, Option, Whole, plain
from hdpower.results.frame import Results


def run(
    config: Config,
    *,
    out: Folder | None = None,
    jobs: int | None = 1,
    scheduler: str | None = None,
    overrides: Sequence[str] = (),
    progress: bool = False,
    reuse: bool = False,
) -> DataFrame:
    """Simulate a study, and return its table.

    Power is the share of trials in which the p-value is at most the level. Reference: Reddi,
    Ramdas, Póczos, Singh and Wasserman (2015), "On the decreasing power of kernel and distance
    based nonparametric hypothesis tests in high dimensions".

    Parameters
    ----------
    config
        The path of a YAML file, or a dict with the same keys.
    out
        The table and the finished trials go to `out/<config's stem>/`. By default nothing is saved.
    jobs
        The number of workers, or None for all cores. It does not change the table.
    scheduler
        The address of a Dask scheduler, whose workers are then used.
    overrides
        Changes to the config, such as "trials=200" or "alternative.shift=0.5".
    progress
        Whether to show a progress bar.
    reuse
        Whether to keep the plug-ins' trials from a finished run in `out`. By default they are
        computed again, since hdpower cannot see whether a plug-in's data have changed.

    Examples
    --------
    >>> study = dict(alternative="gaussian_mean", n=50, d=[1, 10**6], tests=["mmd"], trials=100)
    >>> (run(study)["power"] > 0.5).tolist()
    [True, False]
    """
    (table,) = run_all([config], Setup(out, jobs, scheduler, progress, overrides, reuse))
    return table.frame()


def run_all(configs: Sequence[Config], setup: Setup) -> Iterator[Results]:
    """Validate every config, then run one after the other."""
    studies = [load_study(config, setup.overrides) for config in configs]
    with execution.open_workers(studies, setup) as workers:
        refuse_unrunnable(studies, workers.room())
        yield from execution.carry_out([_estimation(study) for study in studies], workers, setup)


def _estimation(study: Study) -> Job:
    plans = [
        estimates.power(row, study.trials, study.precision)
        if study.measure == "power"
        else (estimates.each_trial if row.per_trial else estimates.statistic)(row, study.trials)
        for row in study.rows
    ]
    return Job(study, study.measure, dict(enumerate(plans)))


def solve(
    config: Config,
    for_: str = "n",
    power: float = 0.8,
    *,
    max_: float | None = None,
    out: Folder | None = None,
    jobs: int | None = 1,
    scheduler: str | None = None,
    overrides: Sequence[str] = (),
    progress: bool = False,
    reuse: bool = False,
) -> DataFrame:
    """For each cell and test, find the n or the effect at which the power is `power`.

    The answer is the root of a monotone curve, close to Φ⁻¹(power) = Φ⁻¹(level) + a·amountᵇ, that
    is fitted to trials near it, with a 95% profile likelihood interval. Reference for such
    dose-response fits: Finney (1971), "Probit analysis".

    Parameters
    ----------
    config
        The path of a YAML file, or a dict with the same keys.
    for_
        What to find: "n", an effect parameter of the family, "kl" or "mi".
    power
        The power to reach.
    max_
        The furthest value to try. By default n may grow as far as memory allows, unless the
        trials show that no such n will do.
    out, jobs, scheduler, overrides, progress, reuse
        As for `run`.

    Examples
    --------
    >>> study = dict(alternative="gaussian_mean", d=1, tests=["energy"], permutations=99)
    >>> 15 < solve(study, "n")["estimate"].item() < 22
    True
    """
    setup = Setup(out, jobs, scheduler, progress, overrides, reuse)
    return solve_one(config, for_, power, max_, setup).frame()


def solve_one(config: Config, key: str, power: float, most: float | None, setup: Setup) -> Results:
    for_n = plain(str(key)) == "n"
    study = load_study(config, setup.overrides, any_n=for_n)
    if study.measure != "power":
        raise InputError(f"{study.path or 'config'}: solve needs `measure: power`.")
    level = max(row.level or 0 for row in study.rows)
    target = Option(None, Number(round(level + 0.01, 9), 0.999)).parse("power", power)
    with execution.open_workers([study], setup) as workers:
        room = workers.room()
        distinct = dict[Any, tuple[int, unknowns.Unknown]]()
        if not for_n:
            refuse_unrunnable([study], room)
        for number, row in enumerate(study.rows):
            unknown = (
                unknowns.sample_size(row, most, room)
                if for_n
                else unknowns.effect_size(row, str(key), most)
            )
            # Rows that differ only in the value being solved for ask the same question.
            question = (
                row_key(unknown.row_at(unknown.allowed(720))),
                row.label,
                row.alternative_label,
            )
            distinct.setdefault(question, (number, unknown))
        plans = {number: solver.solve(unknown, target) for number, unknown in distinct.values()}
        asked = {"solve": {"for": key, "power": target, "max": most}}
        solved = frozenset(name for _, unknown in distinct.values() for name in unknown.columns())
        job = Job(study, "solve", plans, asked, solved)
        (finished,) = execution.carry_out([job], workers, setup)
    return finished


def replay(
    config: Config,
    row: int,
    trial: int,
    *,
    at: Mapping[str, Any] | None = None,
    overrides: Sequence[str] = (),
) -> bool | tuple[float, float]:
    """Run one trial again, in this thread, and let a plug-in's own exception through.

    Return whether the test rejects. With `measure: statistic`, return its value and bandwidth, and
    with `measure: trials` its value and p-value.

    Parameters
    ----------
    config
        The path of a YAML file, or a dict with the same keys.
    row
        The row of the study, from 1.
    trial
        The trial, from 0.
    at
        Other values of n, m or the family's effects, as `solve` tries them.
    overrides
        As for `run`.

    Examples
    --------
    >>> study = dict(alternative=dict(family="gaussian_mean", shift=9), n=9, d=2, tests=["mmd"])
    >>> replay(study, row=1, trial=0)
    True
    """
    study = load_study(config, overrides, any_n=True)
    chosen = study.rows[Option(None, Whole(1, len(study.rows))).parse("row", row) - 1]
    for key, value in (at or {}).items():
        if key in ("n", "m"):
            chosen = chosen.resized(**{key: Option(None, SIZE).parse(key, value)})
        elif chosen.cell.family.effect(key):
            chosen = chosen.with_value(key, Option(None, Number()).parse(key, value))
        else:
            raise InputError(f"{quote(key)} is not n, m or an effect. {suggest(key, 'nm')}")
    # A plug-in may fail only under another labelling, but the result is that of the true one.
    trials = Trials((dataclasses.replace(chosen, relabel=False), chosen))
    number = Option(None, Whole(0, 2**60)).parse("trial", trial)
    try:
        (_, (outcome,)), _ = trials.run(range(number, number + 1))
    except TrialError as error:
        cause = error.__cause__ or error
    else:
        if chosen.level is None:
            return float(outcome[0]), float(outcome[1])
        return bool(outcome if chosen.test.is_exact else outcome <= chosen.level)
    raise cause
