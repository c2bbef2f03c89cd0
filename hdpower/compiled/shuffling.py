"""Random numbers and arrangements. In an arrangement, unit orders[b, i] takes unit i's place.

`places` lists the units by stratum, and stratum s is places[edges[s]:edges[s + 1]].
The bits are SplitMix64's, whose k-th number is a hash of a key and k. Reference: Steele, Lea and
Flood (2014), "Fast splittable pseudorandom number generators".
"""

from typing import Any

import numpy as np

from hdpower.arrays import Floats, Integers, Words
from hdpower.compiled.elementary import LANES, log
from hdpower.compiled.jit import inlined, jit
from hdpower.compiled.simd import below, load, splat, store

_HALF, _ONE = np.uint64(32), np.uint64(1)
_MIXERS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
_SHIFTS = np.uint64(30), np.uint64(27), np.uint64(31), np.uint64(11)
STEP = np.uint64(0x9E3779B97F4A7C15)


@inlined
def mixed(state: Any) -> Any:
    """The 64 bits of a state. The next state is STEP more."""
    state = (state ^ state >> _SHIFTS[0]) * _MIXERS[0]
    state = (state ^ state >> _SHIFTS[1]) * _MIXERS[1]
    return state ^ state >> _SHIFTS[2]


@jit
def fill_uniform(state: np.uint64, uniforms: Floats) -> None:
    """Numbers in [0, 1), in a third of the time that a numpy Generator takes."""
    for k in range(len(uniforms)):
        state += STEP
        uniforms[k] = np.int64(mixed(state) >> _SHIFTS[3]) * 2.0**-53


@inlined
def _below(bits: Any, count: Any) -> Any:
    """A number under `count`, from the upper half of the bits."""
    return (bits >> _HALF) * np.uint64(count) >> _HALF


@jit
def shuffle(
    keys: Words, places: Integers, edges: Integers, ends: Integers, orders: Integers
) -> None:
    """Fill an equal share of the orders from each key (Fisher and Yates).

    In stratum s it stops at ends[s]. That changes no place before it, here or in any other order.
    """
    each = len(orders) // len(keys)
    for b in range(len(orders)):
        order, start = orders[b], mixed(mixed(keys[b // each]) + STEP * np.uint64(b % each))
        for i in range(len(order)):
            order[i] = i
        for s in range(len(ends)):
            state = bits = start + STEP * np.uint64(edges[s])
            for k in range(ends[s] - edges[s]):
                bits <<= _HALF
                if k & 1 == 0:
                    state += STEP
                    bits = mixed(state)
                at = np.uint64(edges[s] + k)
                i, j = places[at], places[at + _below(bits, edges[s + 1] - edges[s] - k)]
                order[i], order[j] = order[j], order[i]


@jit
def relabel(
    keys: Words,
    log_ratios: Floats,
    roles: Integers,
    edges: Integers,
    sweeps: int,
    noise: Floats,
    orders: Integers,
) -> None:
    """Fill orders[t, step, c] with Markov chains c that start at the order in orders[t, 0, c].

    Here the places of each stratum lie together. A sweep pairs those of its first half with those
    of its second, and each pair swaps its units if the gain exceeds a logistic variable (Barker
    1965). That keeps the law in which an order has the log probability
    Σ log_ratios[t, roles[i], order[i]]. The chains use the same variables, each at other places.
    """
    _, steps, chains, size = orders.shape
    for t in range(len(keys)):
        state, logs = mixed(keys[t]), log_ratios[t]
        for step in range(steps):
            for c in range(chains if step else 0):
                for i in range(size):
                    orders[t, step, c, i] = orders[t, step - 1, c, i]
            for _ in range(sweeps):
                state = _fill_logistic(state, noise)
                for c in range(0 if step else 1, chains):  # The very first order stays as it is.
                    order, used = orders[t, step, c], np.uint64(c)
                    for s in range(len(edges) - 1):
                        first, last = np.uint64(edges[s]), np.uint64(edges[s + 1])
                        middle = first + last >> _ONE
                        state += STEP
                        j = middle + _below(mixed(state), last - middle)
                        for i in range(first, middle):
                            u, v, r, q = (
                                np.uint32(order[i]),
                                np.uint32(order[j]),
                                roles[i],
                                roles[j],
                            )
                            gain = (logs[r, v] - logs[q, v]) + (logs[q, u] - logs[r, u])
                            change = (u ^ v) & (np.float64(noise[used] - gain).view(np.int64) >> 63)
                            order[i], order[j] = u ^ change, v ^ change
                            j = j + _ONE if j + _ONE < last else middle
                            used += _ONE


@inlined
def _fill_logistic(state: Any, values: Floats) -> Any:
    for k in range(len(values)):
        state += STEP
        values[k] = (np.int64(mixed(state) >> _SHIFTS[3] | _ONE)) * 2.0**-53
    for at in range(0, len(values), LANES):
        uniform = load(values, at, LANES)
        store(values, at, log(uniform / (1.0 - uniform)))
    return state


@jit
def fill_labels(orders: Integers, places: Integers, groups: Integers, labels: Integers) -> None:
    """Give the unit that takes each of these places the place's group."""
    for b in range(len(orders)):
        for k in range(len(places)):
            labels[b, np.uint32(orders[b, places[k]])] = groups[k]


@jit
def fill_words(
    orders: Integers, places: Integers, group: int, flags: Integers, words: Words
) -> None:
    """Set the bits of the units that take a group's places. `flags` has a byte for each bit."""
    zeros = splat(np.int8(0), 64)
    for b in range(len(orders)):
        for place in places:
            flags[np.uint32(orders[b, np.uint64(place)])] = 1
        for word in range(len(words)):
            words[word, b, group] = below(zeros, load(flags, 64 * word, 64))
            store(flags, 64 * word, zeros)
