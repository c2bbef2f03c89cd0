"""A mistake in a config gives one InputError with its place, cause and remedy."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hdpower.config.document import LARGEST_CONFIG
from hdpower.config.load import load_study
from hdpower.config.settings import SINGLE, SWEPT
from hdpower.config.study import Row
from hdpower.config.sweeps import MOST_ROWS
from hdpower.errors import InputError
from hdpower.families import FAMILIES
from hdpower.statistics import TESTS

CLEAN = """\
alternative:
  family: gaussian_mean
  shift: 1
n: 100
d: [2, 10]
tests:
  - statistic: mmd
    bandwidth: median
trials: 1000
"""
MEAN = "gaussian_mean\n  shift: 1"
SMALL = {"alternative": "gaussian_mean", "n": 10, "d": 4, "tests": "energy"}
QUICK = settings(derandomize=True, deadline=None, database=None, max_examples=150)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("configs") / "study.yaml"


def refusal(config, *overrides):
    with pytest.raises(InputError) as caught:
        load_study(config, overrides)
    return str(caught.value)


@pytest.mark.parametrize(
    ("clean", "typed", "line", "words"),
    [
        ("trials", "trails", 9, ["'trails'", "Did you mean 'trials'?"]),
        ("trials: 1000", "alpha: 0.05", 9, ["'alpha'", "Did you mean 'level'?"]),
        ("bandwidth", "bandwith", 8, ["'bandwith'", "Did you mean 'bandwidth'?"]),
        ("family", "famly", 2, ["'famly'", "Did you mean 'family'?"]),
        ("gaussian_mean", "gausian_mean", 2, ["family", "Did you mean 'gaussian_mean'?"]),
        ("trials: 1000", "N: 5", 9, ["N is repeated from line 4", "Keep only one"]),
        ("shift: 1", "shift: 1\n  shift: 2", 4, ["shift is repeated from line 3"]),
        ("trials: 1000", "trials: 1,000", 9, ["trials", "'1,000'", "without a comma"]),
        ("[2, 10]", "[2, 1,000]", 5, ["d: is 1,000 one number or two?"]),
        ("[2, 10]", "{from: 1, to: 1,000, points: 4}", 5, ["a comma cuts a number"]),
        ("[2, 10]", "{from:1, to:10, points:4}", 5, ["space after the colon"]),
        ("[2, 10]", "{from: 0, to: 10, points: 4}", 5, ["d: a range is", "step", "from:"]),
        ("[2, 10]", "2, 10", 5, ["d:", "a list as [1, 2]"]),
        ("[2, 10]", "{from: 1, to: 9, step: 0}", 5, ["d:", "more than 10,000 points"]),
        ("[2, 10]", "[2, 10k]", 5, ["d:", "1e6"]),
        ("shift: 1", "shift: 0-1", 3, ["shift:", "Write a range"]),
        ("shift: 1", "shift: 1/(d-2)", 3, ["shift:", "1/(d - 2) at d = 2"]),
        ("median", "log(d/2)", 8, ["bandwidth: log(d/2) is 0 at d = 2"]),
        ("n: 100", "n: [9, 8, 7]\ntogether: [n, d]", 5, ["d has 2 and n has 3"]),
        ("trials: 1000", "together: [d, shfit]", 9, ["Did you mean 'shift'?"]),
        ("[2, 10]", "1:10", 5, ["d:", "{from: 1"]),
        ("[2, 10]", "[]", 5, ["d: the list is empty"]),
        ("[2, 10]", "[2, 10", 5, ["Close the bracket"]),
        ("[2, 10]", "\n  - 2\n  - 2.5", 7, ["d: expected a whole number", "2.5"]),
        ("shift: 1", "shift: .nan", 3, ["shift: expected a number", "'.nan'"]),
        ("shift: 1", "shift: NaN", 3, ["shift: expected a number", "'NaN'"]),
        ("shift: 1", "shift: 1e999", 3, ["shift: expected a number", "1e999"]),
        ("shift: 1", "shift: true", 3, ["shift: expected a number"]),
        ("shift: 1", "shift:", 3, ["shift", "got nothing"]),
        ("shift: 1", "coordinates: 3", 3, ["coordinates", "d"]),
        ("shift: 1", "shift: 1\n  kl: 0.5", 4, ["kl sets shift", "only one"]),
        (MEAN, "gaussian_dependence\n  correlation: 1", 3, ["correlation", "(-1, 1)"]),
        (MEAN, "gaussian_dependence\n  pairs: 1", 7, ["mmd does not fit", "dcor or hsic"]),
        ("statistic: mmd", "statistic: hsic", 7, ["hsic does not fit", "mmd or energy"]),
        ("statistic: mmd", "statistic: mmd, energy", 7, ["[mmd, energy]"]),
        ("trials: 1000", "permutations: 18", 9, ["no test can reject", "at least 19 perm"]),
        ("trials: 1000", "level: 0.0003", 9, ["no test can reject", "at least 3333 perm"]),
        ("trials: 1000", "level: 5%", 9, ["level", "0.05"]),
        ("trials: 1000", "trials: [10, 20]", 9, ["trials", "one value"]),
        ("trials: 1000", "trials: 0", 9, ["at least 1 trial"]),
        ("trials: 1000", 'title: "a\\0"', 9, ["title", "control character"]),
        ("trials: 1000", 'title: "\\gamma"', 9, ["single quotes"]),
        ("trials: 1000", "plugins: absent.py", 9, ["cannot read the plug-in"]),
        ("median", "__import__('os').getcwd()", 8, ["bandwidth: a rule is made of"]),
        ("median", "!!python/name:os.getcwd", 8, ["tag", "not supported"]),
        ("median", "median\n    kernel: linear", 8, ["bandwidth has no effect"]),
        ("  shift", "shift", 3, ["'shift'", "Indent it under alternative"]),
        ("    bandwidth", "bandwidth", 8, ["Indent it under one of the tests"]),
        ("    bandwidth", "  - bandwidth", 8, ["remove their dash"]),
        ("n: 100", "  seed: 1", 4, ["seed belongs at the top level"]),
        ("shift: 1", "n: 5", 4, ["n: unused"]),
        ("n: 100", "n: d^0.5\nm: abs(n)", 5, ["m: a rule is made of"]),
        ("n: 100", "n: 2*n", 4, ["n: a rule is made of numbers, d, +"]),
        ("n: 100", "n: d^1/2", 4, ["n:", "d^(1/2)"]),
        ("n: 100", "n: √d", 4, ["n: a rule is made of", "sqrt(d)"]),
        ("n: 100", "n: d^9^9^9", 4, ["n: expected a whole number"]),
        ("n: 100", "n: d/2", 4, ["n: expected a whole number", "0.5*d at d = 2"]),
        ("n: 100\nd: [2, 10]", "n: d\nd: n", 4, ["not both"]),
        ("n: 100\nd: [2, 10]", "n: d", 4, ["n: d needs d"]),
        ("shift: 1", "coordinates: 2*d", 3, ["coordinates is 4"]),
        ("n: 100", "n:100", 4, ["space after the colon"]),
        ("n: 100\n", "", 1, ["n: missing"]),
        ("d: [2, 10]\n", "", 1, ["d: missing"]),
        ("  shift", "\tshift", 3, ["spaces, not tabs"]),
        ("shift: 1", "tests: energy", 6, ["tests: unused"]),
        (CLEAN, "", 1, ["hdpower init"]),
    ],
)
def test_a_mistake_is_placed_and_explained(path, clean, typed, line, words):
    path.write_text(CLEAN.replace(clean, typed).replace("median\n    kernel", "3\n    kernel"))
    message = refusal(path)
    assert message.startswith(f"{path}:{line}: ")
    assert message.count(str(path)) == 1 and "\n" not in message
    assert [word for word in words if word not in message] == []


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("trials", "KEY=VALUE"),
        ("trials=", "KEY=VALUE"),
        ("trails=5", "Did you mean 'trials'?"),
        ("trials=many", "whole number"),
        ("d=[1, x]", "'x'"),
        ("d=[1", "Close the bracket"),
        ("alternative.shfit=1", "Did you mean 'shift'?"),
        ("alternative.kl=1", "null"),
        ("tests.kernel=laplace", "tests.0.kernel"),
        ("tests.1.kernel=laplace", "position from 0"),
        ("n.x=1", "n has no part 'x'"),
    ],
)
def test_a_bad_override_is_blamed(path, override, words):
    path.write_text(CLEAN)
    message = refusal(path, override)
    assert message.startswith(f"--set {override}: ") and words in message


def test_unreadable_files(tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.yaml")
    assert "cannot read" in refusal(tmp_path)
    (tmp_path / "wide.yaml").write_text(CLEAN, "utf-16")
    assert "Save it as UTF-8" in refusal(tmp_path / "wide.yaml")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("#" * LARGEST_CONFIG, "longer than the limit"),
        ("a: &a [*a]", "aliases"),
        ("a: " + "[" * 30 + "]" * 30, "12 levels"),
        (
            "a0: &a0 [x]\n"
            + "".join(f"a{k + 1}: &a{k + 1} [{f'*a{k}, ' * 20}]\n" for k in range(8)),
            "aliases",
        ),
    ],
    ids=["size", "cycle", "depth", "aliases"],
)
def test_limits_on_the_text(path, text, words):
    path.write_text(CLEAN + text)
    assert words in refusal(path)


def test_a_large_grid_is_refused_before_any_row_is_built(monkeypatch):
    monkeypatch.delattr(Row, "check")
    half = {"family": "gaussian_mean", "shift": range(MOST_ROWS // 200 + 1)}
    message = refusal(SMALL | {"alternative": [half, half], "d": range(1, 101)})
    assert f"the limit is {MOST_ROWS:,}" in message


def test_mistakes_in_a_dict():
    cycle = dict(SMALL)
    cycle["tests"] = [cycle]
    assert "nested" in refusal(cycle)
    assert "repeated" in refusal(SMALL | {"N": 5})
    assert "limit" in refusal(SMALL | {"d": range(1, 10**30)})
    assert refusal(SMALL | {"n": float("nan")}).startswith("config: n: expected a whole number")
    assert "a path or a dict" in refusal([SMALL])


def loads_or_is_refused(config, start, *overrides):
    try:
        return bool(load_study(config, overrides).rows)
    except InputError as error:
        return str(error).startswith(start)


PIECES = [*"[]{}:,-&*!|>'\"#%@?\\\n\t\0 ", "<<: ", "&a ", "*a", ": ", "\n  ", "1e400", "null"]
PIECES += ['"\\UFFFFFFFF"', '"\\ud800"', "---\n", "²", "٣", "9" * 5000]
TYPOS = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=4).map("".join)


@QUICK
@given(st.integers(0, len(CLEAN)), st.integers(0, 12), TYPOS)
def test_any_text_loads_or_is_refused(path, start, cut, typo):
    path.write_text(CLEAN[:start] + typo + CLEAN[start + cut :], "utf-8")
    assert loads_or_is_refused(path, f"{path}:")


@QUICK
@given(st.sampled_from(["", "d", "tests", "tests.0", "alternative", "alternative."]), TYPOS, TYPOS)
def test_any_override_loads_or_is_refused(key, more, value):
    assert loads_or_is_refused(SMALL, ("--set", "config"), f"{key}{more}={value}")


EDGES = [None, True, 0, -1, 1, 2, 0.5, 1e-30, 1e15, 1e30, 10**400, float("inf"), "", "all", "x"]
EDGES += [[], [[]], [None], {}, {"from": 1e-30, "to": 1e30, "points": 3}]


@pytest.mark.parametrize("value", EDGES, ids=lambda value: str(value)[:20])
def test_any_setting_takes_or_refuses_any_value(value):
    changes = [{key: value} for key in [*SWEPT, *SINGLE, "alternative", "tests", "plugins"]]
    for name, entry in FAMILIES.items():
        test = "energy" if "two_sample" in entry.problems else "dcov"
        sections = [{"family": name, key: value} for key in [*entry.options, "label", "family"]]
        changes += [{"alternative": section, "tests": test} for section in sections]
    for name, entry in TESTS.items():
        family = "gaussian_mean" if "two_sample" in entry.problems else "gaussian_dependence"
        sections = [{"statistic": name, key: value} for key in entry.options]
        changes += [{"alternative": family, "tests": section} for section in sections]
    assert [c for c in changes if not loads_or_is_refused(SMALL | c, "config: ")] == []
