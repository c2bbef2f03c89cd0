"""Carry out the plans of some studies, on one set of workers, into their folders."""

import contextlib
import dataclasses
import json
import logging
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hdpower.api.checking import cautions, refuse_undrawable
from hdpower.api.progress import progress_bar
from hdpower.config.study import Row, Study
from hdpower.engine.chunk import has_plugins
from hdpower.engine.comparisons import backwards, compared
from hdpower.engine.estimates import caveats
from hdpower.engine.findings import Finding
from hdpower.engine.machine import cores
from hdpower.engine.runner import Plan, PlanError, Runner
from hdpower.engine.seeds import ALGORITHM
from hdpower.engine.store import Store
from hdpower.engine.tabulation import tabulate, with_solved_rules
from hdpower.engine.workers import LocalWorkers, Workers
from hdpower.errors import InputError, RunError
from hdpower.options import Option, Whole, plain
from hdpower.results.frame import Results
from hdpower.results.opening import STORE
from hdpower.results.privacy import shortened
from hdpower.results.saving import Origin, digest, prepare, save

type Folder = str | os.PathLike[str]
_SAME_ANSWER = ("title", "figure", "measure")  # Each measure has a table of its own.
_log = logging.getLogger("hdpower")


@dataclass(frozen=True)
class Setup:
    """The options that `run` and `solve` share, which `run` documents."""

    out: Folder | None = None
    jobs: int | None = 1
    scheduler: str | None = None
    progress: bool = False
    overrides: Sequence[str] = ()
    reuse: bool = False
    isolate: bool = False
    """Whether plug-ins get a process of their own even with one job."""

    def folder(self, study: Study) -> Path | None:
        if self.out == "":
            raise InputError("out: the folder's name is empty. Write . for this folder.")
        return None if self.out is None else Path(self.out).expanduser() / study.name


@dataclass(frozen=True)
class Job:
    """The table `name` of a study, with a plan for each of the rows that `plans` numbers."""

    study: Study
    name: str
    plans: Mapping[int, Plan[Finding]]
    extra: Mapping[str, Any] = field(default_factory=dict)
    """What its record holds beside the config."""
    solved: frozenset[str] = frozenset()
    """The columns of settings that hold an answer."""

    @property
    def rows(self) -> list[Row]:
        return [self.study.rows[number] for number in self.plans]


def open_workers(studies: Sequence[Study], setup: Setup) -> Workers:
    """The workers of a cluster, or else of this machine."""
    if setup.scheduler:
        from hdpower.engine.cluster import ClusterWorkers

        return ClusterWorkers(setup.scheduler)
    jobs = cores() if setup.jobs is None else Option(1, Whole(1, 1024)).parse("jobs", setup.jobs)
    runs_plugins = any(has_plugins(row) for study in studies for row in study.rows)
    return LocalWorkers(jobs, isolate=runs_plugins and (jobs > 1 or setup.isolate))


def carry_out(jobs: Sequence[Job], workers: Workers, setup: Setup) -> Iterator[Results]:
    """Each job's table, as it is finished. Every folder is tried before any work starts."""
    folders = [setup.folder(job.study) for job in jobs]
    saved = [(job, folder) for job, folder in zip(jobs, folders, strict=True) if folder]
    for job, _ in saved:
        solved_for = plain(str(job.extra.get("solve", {}).get("for", "")))
        refuse_undrawable(job.study, job.rows, solved_for, job.solved)
    for job, destination in saved:
        prepare(destination, job.name)
    for job, folder in zip(jobs, folders, strict=True):
        with contextlib.closing(Store(folder and folder / STORE)) as store:
            results = tabulate(job.name, job.study, _findings(job, workers, store, setup))
        if folder:
            write(folder, results, job)
            store.finish()
            results = dataclasses.replace(results, path=folder / f"{job.name}.csv")
        yield results


def _findings(job: Job, workers: Workers, store: Store, setup: Setup) -> Sequence[Finding]:
    """Follow a job's plans, and log what a reader of its table would not expect."""
    with progress_bar(job.study.name, setup.progress) as report:
        runner = Runner(workers, store, report, setup.reuse)
        try:
            findings: list[Any] = runner.follow(list(job.plans.values()))
        except PlanError as error:
            raise RunError(_with_replay(error, job, setup.overrides)) from None
        except MemoryError:
            raise RunError("ran out of memory. Use fewer jobs, or a smaller n.") from None
    remarks = [*store.remarks(), *sorted(runner.remarks), *caveats(job.study, findings)]
    remarks += cautions(finding.row for finding in findings)
    if job.name == "power":
        findings = compared(findings)
        remarks += backwards(findings)
    elif job.name == "solve":
        findings = with_solved_rules(findings, job.rows, job.solved)
    for remark in remarks:
        _log.warning("%s: %s", job.study.name, remark)
    return findings


def write(folder: Path, results: Results, job: Job) -> None:
    """Save a job's table, with its record."""
    config = shortened({**job.study.resolved, **job.extra})
    save(folder, results, Origin(config, _question(config, job.rows), ALGORITHM))


def _question(config: Mapping[str, Any], rows: Sequence[Row]) -> str:
    """A hash of all that can change an answer: the settings, and the code and data they name."""
    settings = {key: value for key, value in config.items() if key not in _SAME_ANSWER}
    named = sorted({(row.cell.family.fingerprint(), row.test.fingerprint()) for row in rows})
    return digest(json.dumps([settings, named], sort_keys=True, default=str).encode())


def _with_replay(error: PlanError, job: Job, overrides: Sequence[str]) -> str:
    """The message of a failed trial, with the command or call that repeats it."""
    number = list(job.plans)[error.plan]
    cell = error.row.cell
    written = job.study.rows[number].cell.settings()
    at = {key: value for key, value in cell.settings().items() if value != written[key]}
    if job.study.path:
        path = str(job.study.path)
        words = ["hdpower", "replay", f"./{path}" if path.startswith("-") else path]
        words += [f"--row={number + 1}", f"--trial={error.trial}"]
        words += [f"--set={override}" for override in overrides]
        call = shlex.join(words + [f"--at={key}={value}" for key, value in at.items()])
    else:
        given: dict[str, object] = {"row": number + 1, "trial": error.trial}
        given |= {key: own for key, own in {"at": at, "overrides": overrides}.items() if own}
        call = f"hdpower.replay(config, {', '.join(f'{k}={v}' for k, v in given.items())})"
    return f"{error}, in trial {error.trial} of {cell}.\nReplay that trial with: {call}"
