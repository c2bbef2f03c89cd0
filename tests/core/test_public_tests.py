"""What `two_sample_test` and `independence_test` accept, return and refuse."""

import definitions as define
import numpy as np
import pandas as pd
import pytest

from hdpower import independence_test, two_sample_test

X, Y = np.vsplit(define.draw("normal", 40, 3, seed=0), 2)
both_tests = pytest.mark.parametrize("test", [two_sample_test, independence_test])


def test_the_result_says_what_was_done():
    result = two_sample_test(X, Y, "MMD", bandwidth="2 * d", permutations=1e2, rng=0)
    assert tuple(result) == (result.statistic, result.pvalue)
    assert (result.permutations, result.exact, result.gamma) == (100, False, 6)
    assert result.test == {
        "statistic": "mmd",
        "kernel": "gaussian",
        "bandwidth": "2*d^1",
        "estimator": "unbiased",
    }
    result = independence_test(X[:5], Y[:5])
    assert (result.permutations, result.exact, result.gamma) == (119, True, None)


@both_tests
def test_the_seed_fixes_the_result(test):
    assert test(X, Y, rng=1) == test(X, Y, rng=np.random.default_rng(1))
    assert len({test(X, Y, rng=seed).pvalue for seed in range(5)}) > 1


@pytest.mark.parametrize(("problem", "name"), define.ON_DATA)
def test_any_container_gives_the_same_plain_floats(problem, name):
    test = two_sample_test if problem == "two_sample" else independence_test
    x, y = X.copy(), Y.copy()
    expected = test(x, y, name, permutations=49, rng=0)
    assert [type(number) for number in expected] == [float, float]
    assert np.array_equal(x, X) and np.array_equal(y, Y)
    for convert in (np.ndarray.tolist, pd.DataFrame, lambda a: a.repeat(2, axis=1)[:, ::2]):
        result = test(convert(x), convert(y), name, permutations=49, rng=0)
        assert tuple(result) == pytest.approx(tuple(expected))


def test_named_columns_are_matched_by_name():
    x, y = (pd.DataFrame(rows, columns=list("abc")) for rows in (X, Y))
    assert two_sample_test(x, y[list("cab")], rng=0) == two_sample_test(X, Y, rng=0)


@both_tests
@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200, None, "seven"])
def test_a_bad_cell_is_named(test, value):
    y = Y.tolist()
    y[6][1] = value
    with pytest.raises(ValueError, match="y: row 7, column 2"):
        test(X, y)


@both_tests
@pytest.mark.parametrize(
    ("x", "message"),
    [
        ([], "no numbers"),
        (3.0, "x: give real numbers"),
        (None, "x: give real numbers"),
        (np.ones((20, 3, 1)), "x: .* shape"),
        ([[1, 2, 3], [1, 2]], "differ in length"),
        (X * 1j, "real numbers"),
    ],
)
def test_bad_tables(test, x, message):
    with pytest.raises(ValueError, match=message):
        test(x, Y)


@both_tests
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"statistic": "enrgy"}, "Did you mean 'energy'"),
        ({"statistic": 7}, "statistic"),
        ({"statistic": "oracle"}, "only a simulation"),
        ({"estimater": "biased"}, "Did you mean 'estimator'"),
        ({"estimator": ["biased", "unbiased"]}, "estimator"),
        ({"bandwidth": -1}, "bandwidth"),
        ({"exponent": 3}, "exponent"),
        ({"permutations": 0}, "permutations"),
        ({"permutations": 9.5}, "permutations"),
        ({"permutations": True}, "permutations"),
        ({"rng": -1}, "rng"),
        ({"rng": "one"}, "rng"),
    ],
)
def test_bad_arguments(test, arguments, message):
    with pytest.raises(ValueError, match=message):
        test(X, Y, **arguments)


@pytest.mark.parametrize(
    ("test", "arguments", "options", "message"),
    [
        (two_sample_test, (X, Y[:, :2]), {}, "same columns"),
        (two_sample_test, (X, Y[:1]), {}, "at least 2 rows"),
        (two_sample_test, (X, Y, "dcor"), {}, "not a test of the two-sample"),
        (two_sample_test, (X, Y, "energy"), {"bandwidth": 2}, "bandwidth has no effect"),
        (two_sample_test, (X, Y), {"metric": "laplace"}, "metric has no effect"),
        (two_sample_test, (X, Y), {"exponent": 0.5}, "exponent has no effect"),
        (independence_test, (X, Y[:9]), {}, "x has 20 and y has 9"),
        (independence_test, (X[:3], Y[:3]), {}, "at least 4 rows"),
        (independence_test, (X, Y, "mmd"), {}, "not a test of the independence"),
    ],
)
def test_requests_that_do_not_fit(test, arguments, options, message):
    with pytest.raises(ValueError, match=message):
        test(*arguments, **options)


def test_an_undeclared_function_is_not_taken_for_the_built_in_of_its_name():
    def energy(x, y):
        return 7.0

    for function in energy, lambda x, y: 7.0:
        assert tuple(two_sample_test(X, Y, function, permutations=9)) == (7, 1)


@both_tests
def test_data_too_large_for_memory_is_refused_with_advice(test):
    x = np.arange(2e6)
    with pytest.raises(ValueError, match=r"TB of memory.*mmd_linear"):
        test(x, x, permutations=1)
