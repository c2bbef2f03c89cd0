"""Carry out the plans of some studies, on one set of workers, into their folders."""

import contextlib
import dataclasses
import logging
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hdpower.api.destination import prepare, refuse_undrawable, write
from hdpower.api.progress import progress_bar
from hdpower.config.study import Row, Study
from hdpower.engine import memory
from hdpower.engine.comparisons import backwards, compared
from hdpower.engine.estimates import caveats
from hdpower.engine.findings import Finding
from hdpower.engine.local import LocalWorkers
from hdpower.engine.machine import cores
from hdpower.engine.runner import Plan, PlanError, Runner
from hdpower.engine.store import Store
from hdpower.engine.tabulation import tabulate, with_solved_rules
from hdpower.engine.workers import Workers
from hdpower.errors import InputError, RunError
from hdpower.options import Option, Whole, plain
from hdpower.results.frame import Results

Folder = str | os.PathLike[str]
_log = logging.getLogger("hdpower")


@dataclass(frozen=True)
class Setup:
    """Where work runs and where it goes. None of it changes a result. No `jobs` means all cores."""

    out: Folder | None = None
    jobs: int | None = 1
    scheduler: str | None = None
    progress: bool = False
    overrides: Sequence[str] = ()
    reuse: bool = False
    """Whether the plug-ins' trials of a finished run are used again."""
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
    if setup.scheduler:
        from hdpower.engine.cluster import ClusterWorkers

        return ClusterWorkers(setup.scheduler)
    jobs = cores() if setup.jobs is None else Option(1, Whole(1, 1024)).parse("jobs", setup.jobs)
    rows = (row for study in studies for row in study.rows)
    has_plugins = any(row.cell.family.users_code or row.test.users_code for row in rows)
    return LocalWorkers(jobs, has_plugins and (jobs > 1 or setup.isolate))


def refuse_oversized(study: Study, room: float) -> None:
    if study.trials:
        row = max(study.rows, key=memory.bytes_of_row)
        what = f"{study.path or 'config'}: {row.test.name} on {row.cell}"
        memory.refuse_excess(what, memory.bytes_of_row(row), room)


def carry_out(jobs: Sequence[Job], workers: Workers, setup: Setup) -> Iterator[tuple[Job, Results]]:
    """Each table as it is finished. Every folder is tried before any work starts."""
    folders = [setup.folder(job.study) for job in jobs]
    for job in jobs if setup.out is not None else ():
        key = plain(str(job.extra.get("solve", {}).get("for", "")))
        refuse_undrawable(job.study, job.rows, key, job.solved)
    for job, folder in zip(jobs, folders, strict=True):
        if folder:
            prepare(folder, job.name)
    for job, folder in zip(jobs, folders, strict=True):
        store = Store(folder and folder / ".store")
        with contextlib.closing(store), progress_bar(job.study.name, setup.progress) as report:
            try:
                plans: list[Any] = list(job.plans.values())
                done = Runner(workers, store, report).follow(plans)
            except PlanError as error:
                raise RunError(_with_replay(error, job, setup.overrides)) from None
            except MemoryError:
                raise RunError("ran out of memory. Use fewer jobs, or a smaller n.") from None
        findings: Sequence[Any] = compared(done) if job.name == "power" else done
        doubts = [store.reuse(), *caveats(job.study, findings), *backwards(findings)]
        for caveat in filter(None, doubts):
            _log.warning("%s: %s", job.study.name, caveat)
        if job.name == "solve":
            findings = with_solved_rules(findings, job.rows, job.solved)
        results = tabulate(job.name, job.study, findings)
        if folder:
            write(folder, results, job.study, job.extra, setup.overrides)
            results = dataclasses.replace(results, path=folder / f"{job.name}.csv")
        yield job, results


def refuse_shared_folders(studies: Sequence[Study]) -> None:
    seen: dict[str, Study] = {}
    for study in studies:
        first = seen.setdefault(study.name.casefold(), study)
        if first is not study:
            raise InputError(
                f"{first.path} and {study.path} would both write the folder {study.name!r}. "
                "Rename one of them."
            )


def _with_replay(error: PlanError, job: Job, overrides: Sequence[str]) -> str:
    number, cell = list(job.plans)[error.plan], error.row.cell
    written = job.study.rows[number].cell.settings()
    at = {key: value for key, value in cell.settings().items() if value != written[key]}
    if job.study.path:
        words = ["hdpower", "replay", str(job.study.path), f"--row={number + 1}"]
        words += [f"--trial={error.trial}", *(f"--set={override}" for override in overrides)]
        call = shlex.join(words + [f"--at={key}={value}" for key, value in at.items()])
    else:
        call = f"hdpower.replay(config, row={number + 1}, trial={error.trial}"
        call += (f", at={at}" if at else "") + (f", overrides={overrides})" if overrides else ")")
    return f"{error}, in trial {error.trial} of {cell}.\nReplay that trial with: {call}"
