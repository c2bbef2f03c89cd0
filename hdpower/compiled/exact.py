"""Close comparisons of two arrangements, by the terms in which they differ or the leading ones."""

from typing import Any

import numpy as np

from hdpower.arrays import Floats, Integers, Words
from hdpower.compiled.jit import inlined, jit
from hdpower.compiled.sums import place_of

type Comparisons = tuple[Any, ...]
"""The arrays and bounds that `_compare` unpacks."""


@jit
def within_change(
    packed: Floats, centre: float, old: Integers, old_shares: Floats, new: Integers, shares: Floats
) -> tuple[float, float]:
    """The change in Σ shares[g] (w_ij − centre) over the pairs within each group g, and its size.

    `old` and `new` are the groups of the units. The size is that of the terms that changed.
    """
    change = size = 0.0
    for i in range(len(new)):
        row_change = row_size = 0.0
        before, after = old_shares[old[i]], shares[new[i]]
        for j in range(i):
            step = (after if new[j] == new[i] else 0.0) - (before if old[j] == old[i] else 0.0)
            term = step * (packed[np.uint64(i * (i - 1) // 2 + j)] - centre)
            row_change += term
            row_size += abs(term)
        change += row_change
        size += row_size
    return change, size


@jit
def trace_change(
    a: Floats, origin: float, a_sums: Floats, b: Floats, c: float, before: Integers, after: Integers
) -> tuple[float, float]:
    """The change in the trace form between two orders of b's rows, and the size of its terms.

    `a_sums` are the row sums of a less its origin. The size adds up how far each term would move
    if both of its factors were off by their own magnitude. The changes in b's row sums are added
    up entry by entry, since the sums themselves may have absorbed the entries that decide.
    """
    change = size = 0.0
    rows = len(after)
    shifts, spans = np.zeros(rows), np.zeros(rows)
    for i in range(rows):
        row_change = row_size = row_shift = row_span = 0.0
        for j in range(i):
            at = np.uint64(i * (i - 1) // 2 + j)
            old, new = b[place_of(before[i], before[j])], b[place_of(after[i], after[j])]
            shift, span = new - old, (abs(old) + abs(new)) * (new != old)
            row_change += (a[at] - origin) * shift
            row_size += abs(a[at] - origin) * span + abs(a[at] * shift)
            row_shift += shift
            row_span += span
            shifts[j] += shift
            spans[j] += span
        shifts[i], spans[i] = row_shift, row_span
        change += 2 * row_change
        size += 2 * row_size
    for i in range(rows):
        if after[i] != before[i]:
            change -= c * a_sums[i] * shifts[i]
            size += c * (abs(a_sums[i]) * spans[i])
            size += c * abs((a_sums[i] + (rows - 1) * origin) * shifts[i])
    return change, size


@inlined
def _compare(coefficient: Any, terms: Any, state: Comparisons) -> None:
    """Sum the changes from the pivot against falling weights, until the rest cannot matter.

    ratios[t, k] is weight k + 1 over weight k, and the terms left out add up to at most `rest`
    times the last weight. Sums are in units of the first weight that counts, so none underflows.
    """
    trials, picks, pivots, unsure, signs, ratios, rest, tolerances, scratch = state
    count = ratios.shape[1]
    for t in trials:
        tail = rest
        for k in range(count - 1, -1, -1):
            scratch[0, k], scratch[1, k] = coefficient(terms, t, k, picks[t, pivots[t]]), tail
            tail = 1 + ratios[t, k] * tail
        for p in range(picks.shape[1]):
            weight, change, size = 1.0, 0.0, 0.0
            for k in range(count if unsure[t, p] else 0):
                step = (coefficient(terms, t, k, picks[t, p]) - scratch[0, k]) * weight
                change += step
                size += abs(step)
                weight *= ratios[t, k] if size > 0 else 1.0
                if abs(change) > tolerances[t] * size + scratch[1, k] * weight:
                    signs[t, p], unsure[t, p] = 1 if change > 0 else -1, False
                    break
                if scratch[1, k] * weight < tolerances[t] * size:  # Equal weights have cancelled.
                    weight, change, size = 1.0, 0.0, 0.0


@inlined
def _share_within(terms: Any, t: int, k: int, pick: int) -> Any:
    labels, i, j, shares = terms
    row, at = np.uint64(pick), (np.uint64(t), np.uint64(k))  # Unsigned, so never from the end.
    group = labels[row, np.uint64(i[at])]
    return shares[group] * (group == labels[row, np.uint64(j[at])])


@jit
def compare_groups(terms: tuple[Integers, Integers, Integers, Floats], state: Comparisons) -> None:
    """Pair (i, j) counts with its group's share, if both are in one group."""
    _compare(_share_within, terms, state)


@jit
def sum_groups(
    terms: Any, weights: Floats, trials: Integers, picks: Integers, sums: Floats
) -> None:
    """The sum of the first terms of `compare_groups`, for picks[k] in trials[k]."""
    for k in range(len(trials)):
        for p in range(picks.shape[1]):
            total = 0.0
            for term in range(weights.shape[1]):
                total += weights[trials[k], term] * _share_within(
                    terms, trials[k], term, picks[k, p]
                )
            sums[k, p] = total


@inlined
def _by_overlap(terms: Any, t: int, k: int, pick: int) -> Any:
    orders, ends, coefficients = terms
    i, j = orders[pick, ends[0, t, k]], orders[pick, ends[1, t, k]]
    u, v = ends[2, t, k], ends[3, t, k]
    return coefficients[(i == u) + (i == v) + (j == u) + (j == v)]


@jit
def compare_pairings(terms: tuple[Integers, Integers, Floats], state: Comparisons) -> None:
    """A pair of X and a pair of Y count by the number of rows that the order makes them share."""
    _compare(_by_overlap, terms, state)


@inlined
def _if_swapped(terms: Any, t: int, k: int, pick: int) -> Any:
    words, blocks, signs = terms
    return signs[t, k] * (int(words[blocks[t, k] >> 6, pick]) >> (blocks[t, k] & 63) & 1)


@jit
def compare_swaps(terms: tuple[Words, Integers, Floats], state: Comparisons) -> None:
    """A block counts with its sign, if it is swapped."""
    _compare(_if_swapped, terms, state)
