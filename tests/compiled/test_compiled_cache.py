"""Saved machine code is used only when it is whole and up to date."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hdpower

CALLER = """
from hdpower.compiled.callee import inner
from hdpower.compiled.jit import jit

@jit
def outer(x):
    return inner(x)
"""
CALLEE = """
from hdpower.compiled.jit import inlined

@inlined
def inner(x):
    return x + {}
"""
PLUGIN = """
import hdpower

@hdpower.statistic("two_sample")
def gap(x, y):
    return y.mean()
"""


@pytest.fixture
def loops(folder):
    """A copy of the compiled package, with a loop that calls one in another file."""
    copy = folder / "hdpower" / "compiled"
    source = Path(hdpower.__file__).with_name("compiled")
    shutil.copytree(source, copy, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(source.with_name("arrays.py"), copy.parent)
    (copy.parent / "__init__.py").touch()
    (copy / "caller.py").write_text(CALLER)
    (copy / "callee.py").write_text(CALLEE.format(1))
    return copy


def call(first="", **variables):
    """What a new process gets, and whether it came from the cache."""
    code = f"import logging, sys\n{first}\nfrom hdpower.compiled.caller import outer\n"
    code += "logging.basicConfig(level='INFO', stream=sys.stdout); print(outer(1))"
    environment = os.environ | {"NUMBA_CACHE_DIR": "cache"} | variables
    said = subprocess.check_output([sys.executable, "-Bc", code], env=environment, text=True)
    return int(said.split()[-1]), "Compiling" not in said


def test_code_is_compiled_again_when_a_callee_or_the_width_changes(loops):
    assert [call(), call()] == [(2, False), (2, True)]
    (loops / "callee.py").write_text(CALLEE.format(5))
    assert call(NUMBA_DISABLE_JIT="1") == (6, False)
    other = "from hdpower.compiled import simd; simd.REGISTER_BYTES = 96 - simd.REGISTER_BYTES"
    assert [call(other), call()] == [(6, False), (6, True)]


def test_each_signature_and_processor_has_its_own_index(loops, folder):
    """Processes that share an index can save one version's code under another's key."""
    call("from hdpower.compiled.caller import outer; outer(1.5)")
    call(NUMBA_CPU_NAME="generic")
    assert len(list(folder.glob("cache/*/*outer*.nbi"))) == 3


def test_a_file_that_was_cut_short_heals(loops, folder):
    call()
    (saved,) = folder.glob("cache/*/*outer*.nbc")
    size = saved.stat().st_size
    os.truncate(saved, size // 2)
    assert call()[0] == 2
    assert saved.stat().st_size > 0.9 * size


def test_two_workers_say_once_that_they_compile(launch, config, folder):
    (folder / "mine.py").write_text(PLUGIN)
    study = config(plugins="mine.py", tests="gap", d=2, trials=4, permutations=19)
    cold = os.environ | {"NUMBA_CACHE_DIR": "cache"}
    said = [
        launch("run", study, "--jobs=2", f"--out={out}", env=cold).communicate(timeout=180)[1]
        for out in ("first", "second")
    ]
    assert [f"\n{text}".count("\nCompiling for this machine") for text in said] == [1, 0]


@pytest.mark.parametrize(("features", "width"), [("", 32), ("+avx512f", 64)])
def test_the_width_is_that_of_numbas_target(features, width):
    code = "from hdpower.compiled import simd; print(simd.REGISTER_BYTES)"
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    assert int(subprocess.check_output([sys.executable, "-c", code], env=environment)) == width
