"""Random numbers and arrangements. In an arrangement, unit orders[b, i] takes unit i's place.

`places` lists the units by stratum, and stratum s is places[edges[s]:edges[s + 1]].
The bits are SplitMix64's, whose k-th number is a hash of a key and k. Reference: Steele, Lea and
Flood (2014), "Fast splittable pseudorandom number generators".
"""

import math
from typing import Any

import numpy as np

from hdpower.arrays import Floats, Integers, Words
from hdpower.compiled.jit import inlined, jit

_HALF, _OCTET, _ONE = np.uint64(32), np.uint64(8), np.uint64(1)
_LOGITS = np.array([-np.inf, *(math.log(k / (256 - k)) for k in range(1, 256)), np.inf])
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
    places: Integers,
    edges: Integers,
    sweeps: int,
    orders: Integers,
) -> None:
    """Fill each trial's share of the orders with a Markov chain that starts at the observed one.

    A sweep pairs the places of each stratum's first half with those of its second, and lets each
    pair swap their units with the chance 1/(1 + e^−gain) (Barker 1965). That keeps the law in
    which an order has the log probability Σ log_ratios[t, roles[i], order[i]].
    """
    each = len(orders) // len(keys)
    for t in range(len(keys)):
        state = bits = mixed(keys[t])
        logs = log_ratios[t]
        for b in range(t * each, (t + 1) * each):
            order, before = orders[b], orders[b - 1]
            for i in range(len(order)):
                order[i] = before[i] if b > t * each else i
            for turn in range(sweeps * (len(edges) - 1) if b > t * each else 0):
                s = turn % (len(edges) - 1)
                first, last = np.uint64(edges[s]), np.uint64(edges[s + 1])
                middle = first + last >> _ONE
                state += STEP
                partner = middle + _below(mixed(state), last - middle)
                for k in range(np.int64(middle - first)):
                    bits >>= _OCTET
                    if k & 7 == 0:
                        state += STEP
                        bits = mixed(state)
                    i, j = places[first + np.uint64(k)], places[partner]
                    u, v, r, q = np.uint32(order[i]), np.uint32(order[j]), roles[i], roles[j]
                    gain = (logs[r, v] - logs[q, v]) + (logs[q, u] - logs[r, u])
                    # Eight bits of a uniform number nearly always settle which side it is on.
                    octet = np.uint8(bits)
                    swaps = gain >= _LOGITS[octet + _ONE]
                    if (gain > _LOGITS[octet]) != swaps:
                        state += STEP
                        uniform = (octet + mixed(state) * 2.0**-64) / 256
                        swaps = uniform * (1 + math.exp(-gain)) < 1
                    change = (u ^ v) * np.uint32(swaps)
                    order[i], order[j] = u ^ change, v ^ change
                    partner = partner + _ONE if partner + _ONE < last else middle


@jit
def fill_labels(orders: Integers, places: Integers, groups: Integers, labels: Integers) -> None:
    """Give the unit that takes each of these places the place's group."""
    for b in range(len(orders)):
        for k in range(len(places)):
            labels[b, np.uint32(orders[b, places[k]])] = groups[k]
