"""The fast pass for many trials in one call. methods/screen.py says what it settles."""

import math
from typing import Any

import numpy as np

from hdpower.arrays import AnyArray, Floats, Integers, Words
from hdpower.compiled.elementary import decays
from hdpower.compiled.exact import walk_down
from hdpower.compiled.jit import inlined, jit
from hdpower.compiled.quadratic import ROUNDING_32, split_forms
from hdpower.compiled.stopping import WORTH_INTEGERS, batch_size
from hdpower.compiled.sums import add_row_sums, mean_and_norm
from hdpower.compiled.trace import add_traces, fill_strips

ACCEPTS, REJECTS, UNSETTLED = 0, 1, -1
WALKED = 32
Matrices = tuple[Floats, Floats, Floats, float, Floats]
"""For each trial: raised distances; a kernel's origin, rate (0 if none) and `less`; a tolerance."""


@jit
def screen_splits(
    matrices: Matrices,
    rows: int,
    words: Words,
    firsts: Integers,
    count: int,
    limit: int,
    u: AnyArray,
    whole_u: AnyArray,
    size: float,
    verdicts: Integers,
) -> None:
    """`size` bounds the terms of a form of unit norm. The splits of trial t start at firsts[t]."""
    for t in range(len(firsts)):
        if verdicts[t] != UNSETTLED:
            continue
        values, mean, scale = _weights(matrices, t)
        if scale:
            form = values, mean, -scale, rows, words, u, whole_u, 2 * ROUNDING_32 * size
            verdicts[t] = _verdict(_quadratic, form, firsts[t], count, limit)


@inlined
def _quadratic(form: Any, picks: Integers) -> tuple[Floats, float]:
    values, mean, scale, rows, words, u, whole_u, doubt = form
    if len(picks) > WORTH_INTEGERS:
        forms, error = split_forms(values, mean, scale, rows, words, picks, u, whole_u)
    else:
        forms, error = split_forms(values, mean, scale, rows, words, picks, u, u)
    return forms, doubt + 2 * error


@jit
def screen_narrow_splits(
    matrices: Matrices,
    words: Words,
    firsts: Integers,
    count: int,
    limit: int,
    products: Floats,
    verdicts: Integers,
) -> None:
    """Walk down the heaviest pairs. A pair with k rows in the first group has products[k]."""
    raised, _, rates, _, tolerances = matrices
    ends, ratios = np.empty((WALKED, 2), np.intp), np.empty(WALKED)
    for t in range(len(firsts)):
        places = _least(raised[t], WALKED + 1)
        for k in range(WALKED):
            i = int(0.5 + math.sqrt(2 * places[k] + 0.25))
            ends[k, 0], ends[k, 1] = i, places[k] - i * (i - 1) // 2
            ratios[k] = math.exp((raised[t, places[k]] - raised[t, places[k + 1]]) * rates[t])
        form = words, ends, products, ratios, 2.0 * raised.shape[1], 2 * tolerances[t]
        verdicts[t] = _verdict(_walk, form, firsts[t], count, limit)


@jit
def _least(values: Floats, count: int) -> Integers:
    """The places of the smallest values, in order."""
    places, bound = np.empty(count, np.intp), np.inf
    for place in range(len(values)):
        if values[place] < bound:
            k = min(place, count - 1)
            while k and values[places[k - 1]] > values[place]:
                places[k], k = places[k - 1], k - 1
            places[k] = place
            bound = values[places[count - 1]] if place >= count - 1 else np.inf
    return places


@jit
def _walk(form: Any, picks: Integers) -> tuple[Floats, float]:
    """The sign of each margin, or 0 where it is in doubt."""
    words, ends, products, ratios, rest, tolerance = form
    changes = np.empty((len(picks), WALKED))
    for k in range(WALKED):
        i, j, observed = ends[k, 0], ends[k, 1], 0.0
        for p in range(len(picks)):
            first, second = np.int64(words[i >> 6, picks[p]]), np.int64(words[j >> 6, picks[p]])
            product = products[(first >> (i & 63) & 1) + (second >> (j & 63) & 1)]
            observed = observed if p else product
            changes[p, k] = product - observed
    margins, doubts = np.empty(len(picks)), np.empty(len(picks))
    walk_down(changes, ratios, rest, tolerance, margins, doubts)
    for p in range(len(picks)):
        margins[p] = int(margins[p] > doubts[p]) - int(margins[p] < -doubts[p])
    return margins, 0.0


@jit
def screen_pairings(
    x: Matrices,
    y: Matrices,
    rows: int,
    offsets: Integers,
    firsts: Integers,
    count: int,
    limit: int,
    c: float,
    strips: AnyArray,
) -> Integers:
    """`strips` is room for both matrices. The pairings of trial t start at firsts[t]."""
    verdicts = np.full(len(firsts), UNSETTLED)
    for t in range(len(firsts)):
        size = _fill(x, t, rows, math.sqrt(c), strips[0])
        size *= _fill(y, t, rows, -math.sqrt(c), strips[1])
        if size:
            form = strips[0], strips[1], offsets, 4 * ROUNDING_32 * size
            verdicts[t] = _verdict(_trace, form, firsts[t], count, limit)
    return verdicts


@jit
def _fill(matrices: Matrices, t: int, rows: int, factor: float, strips: AnyArray) -> float:
    """Put one side of the trace form into strips, and give its norm."""
    values, mean, scale = _weights(matrices, t)
    diagonal, squares = np.zeros(rows), 2.0
    add_row_sums(values, mean, diagonal)
    for i in range(rows):
        diagonal[i] *= factor * scale
        squares += diagonal[i] * diagonal[i]
    fill_strips(values, mean, scale, diagonal, strips)
    return math.sqrt(squares) if scale else 0.0


@inlined
def _trace(form: Any, picks: Integers) -> tuple[Floats, float]:
    traces = np.zeros(len(picks))
    add_traces(form[0], form[1], form[2], picks, traces)
    return traces, form[3]


@jit
def _weights(matrices: Matrices, t: int) -> tuple[Floats, float, float]:
    """Values, their mean, and a scale that makes them rise with distance and have unit norm.

    The scale is 0 where the zone of ties may be as wide as the rounding of float32.
    """
    raised, origins, rates, less, tolerances = matrices
    values = decays(raised[t], origins[t], rates[t], -300.0, less) if rates[t] else raised[t]
    mean, norm = mean_and_norm(values)
    if tolerances[t] * (norm + abs(mean) * math.sqrt(len(values))) >= 2.0**-26 * norm:
        return values, mean, 0.0
    return values, mean, (-1 if rates[t] else 1) / norm


@inlined
def _verdict(estimates: Any, form: Any, first: int, count: int, limit: int) -> int:
    done = sure = possible = 0
    while sure <= limit < possible + count - done and done < count:
        picks = np.empty(1 + batch_size(done, count, min(possible, limit), limit), np.intp)
        for k in range(len(picks)):
            picks[k] = first + (done + k if k else 0)
        values, doubt = estimates(form, picks)
        for k in range(1, len(picks)):
            sure += values[k] - values[0] > doubt
            possible += values[k] - values[0] >= -doubt
        done += len(picks) - 1
    return ACCEPTS if sure > limit else UNSETTLED if possible + count - done > limit else REJECTS
