"""Nothing is lost, and nothing is recomputed."""

import json
import os
import zlib

import pytest

from hdpower.engine import seeds, store, workers

TABLE = "results/study/power.csv"


@pytest.fixture
def computed(monkeypatch):
    """The tests computed since it was last called."""
    counts, compute = [], workers.work

    def counting(chunk, seconds):
        progress = compute(chunk, seconds)
        counts.append((progress.stop - chunk.start) * len(chunk.rows))
        return progress

    def take():
        total, counts[:] = sum(counts), []
        return total

    monkeypatch.setattr(workers, "work", counting)
    return take


@pytest.fixture
def run(cli, config, folder):
    def run_(status=0, **changes):
        result = cli("run", config(**changes), "--jobs=1", status=status)
        return result if status else (folder / TABLE).read_bytes()

    return run_


def log_of(folder):
    (log,) = folder.glob("results/study/.store/*.log")
    return log


def test_edits_compute_only_what_is_new(run, computed):
    first = run()
    assert computed() == 2 * 3 * 60
    assert (run(), computed()) == (first, 0)
    run(d=[2, 5, 40])
    assert computed() == 3 * 60
    run(tests=["energy", "max_mean"])
    assert computed() == 2 * 60
    run(trials=70)
    assert computed() == 2 * 3 * 10
    run(trials=25)
    assert computed() == 0
    assert run(alternative={"family": "gaussian_mean", "shift": 2}) != first
    assert computed() == 2 * 3 * 60
    assert (run(), computed()) == (first, 0)


@pytest.mark.parametrize("measure", ["power", "statistic"])
def test_a_grown_study_equals_a_fresh_one(cli, config, folder, measure):
    for trials, out in ((13, "grown"), (90, "grown"), (50, "grown"), (50, "fresh")):
        cli("run", config(trials=trials, measure=measure), "--jobs=1", "--out", out)
    grown, fresh = (folder / out / "study" / f"{measure}.csv" for out in ("grown", "fresh"))
    assert grown.read_bytes() == fresh.read_bytes()


def test_a_run_says_how_much_it_reused(run, caplog):
    run()
    assert not caplog.text
    run(trials=100)
    assert "reused 360 of 600 trials" in caplog.text


def test_a_new_algorithm_reuses_nothing(run, computed, monkeypatch, caplog):
    run()
    computed()
    monkeypatch.setattr(seeds, "ALGORITHM", seeds.ALGORITHM + 1)
    monkeypatch.setattr(seeds, "engine_fingerprint", seeds.engine_fingerprint.__wrapped__)
    monkeypatch.setattr(store, "engine_fingerprint", seeds.engine_fingerprint)
    run()
    assert computed() == 2 * 3 * 60
    assert caplog.text.count("none could be reused") == 1


def test_a_store_cut_off_anywhere_resumes_to_the_same_table(run, folder, caplog):
    first = run()
    content = log_of(folder).read_bytes()
    for length in (0, 9, 30, len(content) // 2, len(content) - 1):
        log = log_of(folder)
        log.write_bytes(content[:length])
        assert run() == first
        log.unlink()
    assert "damaged" not in caplog.text


def test_damage_is_reported_and_never_trusted(run, folder, caplog):
    first, log = run(), log_of(folder)
    log.write_bytes(log.read_bytes().replace(b'": "', b'": "f', 1) + b"\xff\xfe junk\n")
    assert run() == first
    assert "is damaged on 2 line(s)" in caplog.text


def test_a_newer_store_is_refused_and_left_alone(run, folder):
    first, log = run(), log_of(folder)
    log.write_bytes(newer := log.read_bytes().replace(b"format 1", b"format 2"))
    assert "from a newer hdpower" in run(status=2).stderr
    assert (log.read_bytes(), (folder / TABLE).read_bytes()) == (newer, first)


def test_format_1_opens(run, folder, computed):
    """This text is what format 1 stores, so it must go on opening."""
    run(trials=1, d=2, tests=["energy"], relabel=False)
    (key,) = json.loads(log_of(folder).read_bytes().splitlines()[1][9:])[3]
    record = b'[0, 60, 1, {"%b": "70000000000000f"}]' % key.encode()
    log_of(folder).write_bytes(b"hdpower store, format 1\n%08x %b\n" % (zlib.crc32(record), record))
    computed()
    assert b",60,7," in run(d=2, tests=["energy"], relabel=False)
    assert computed() == 0


def test_a_full_disk_leaves_the_previous_table_whole(run, folder, monkeypatch):
    first = run()

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    assert "No space left on device" in run(status=1, trials=70).stderr
    assert (folder / TABLE).read_bytes() == first
    left = sorted(path.name for path in (folder / TABLE).parent.iterdir())
    assert left == [".store", "power.csv", "run.json"]


def test_an_unusable_folder_is_found_before_any_work(run, folder, computed):
    (folder / "results").write_text("a file")
    assert "cannot write results" in run(status=1).stderr
    assert computed() == 0


def test_two_configs_with_one_stem_are_refused(cli, config, folder):
    (folder / "other").mkdir()
    result = cli("run", config(), config("other/study.yaml"), status=2)
    assert "would both write" in result.stderr
    assert not (folder / "results").exists()
