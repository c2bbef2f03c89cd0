"""Rearrangements of the units, drawn or enumerated as a design allows."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hdpower import compiled
from hdpower.arrays import AnyArray, Floats, Integers, Words
from hdpower.core.design import Design


class Arrangements:
    """In arrangement b, unit orders[b, i] takes the place of unit i: its group, or its partner.

    The other attributes say the same in the ways that the loops read it.
    """

    def __init__(self, design: Design, orders: Integers) -> None:
        self.design, self.orders = design, orders
        self._offsets: dict[Any, Integers] = {}

    @cached_property
    def labels(self) -> Integers:
        """[b, i] is the group of unit i."""
        groups = self.design.roles
        last = len(self.design.sizes) - 1
        labels = np.full(self.orders.shape, last, np.min_scalar_type(last))
        places = np.flatnonzero(groups < last).astype(np.uint32)
        compiled.shuffling.fill_labels(self.orders, places, groups[places], labels)
        return labels

    @cached_property
    def words(self) -> Words:
        """Bit i % 64 of [i // 64, b, g] is set where unit i is in group g. Two groups need one."""
        count = -(-self.design.size // 64)
        groups = len(self.design.sizes)
        words = np.empty((count, len(self.orders), groups if groups > 2 else 1), np.uint64)
        flags = np.zeros(64 * count, np.int8)
        for group, places in enumerate(self.design.members[: words.shape[2]]):
            compiled.shuffling.fill_words(self.orders, places, group, flags, words)
        return words

    def take(self, numbers: Integers) -> Arrangements:
        """The arrangements with these numbers, for when only a few need their attributes."""
        return Arrangements(self.design, self.orders[numbers])

    @cached_property
    def row_orders(self) -> Integers:
        """[b, i] is the row of Y that goes with row i of X. A cluster keeps its rows in order."""
        if (units := self.design.units) is None:
            return self.orders
        by_unit = np.argsort(units, kind="stable").astype(np.int32)
        starts = np.searchsorted(units[by_unit], np.arange(self.design.size))
        ranks = np.argsort(by_unit) - starts[units]
        return np.ascontiguousarray(by_unit[starts[self.orders[:, units]] + ranks])

    def offsets(self, dtype: Any) -> Integers:
        """The row orders as the trace loop reads them."""
        if dtype not in self._offsets:
            self._offsets[dtype] = compiled.pairings.strip_offsets(self.row_orders, dtype)
        return self._offsets[dtype]


class _Joined(Arrangements):
    """Two sets end to end. What the first has worked out is not worked out again."""

    def __init__(self, *parts: Arrangements) -> None:
        self.design = parts[0].design
        self._parts = parts
        self._offsets = {}

    def take(self, numbers: Integers) -> Arrangements:
        first, second = (part.orders for part in self._parts)
        orders = first.take(numbers, axis=0, mode="clip")
        is_later = numbers >= len(first)
        orders[is_later] = second[numbers[is_later] - len(first)]
        return Arrangements(self.design, orders)

    def _join(self, view: Callable[[Arrangements], AnyArray], axis: int) -> AnyArray:
        return np.concatenate([view(part) for part in self._parts], axis)

    @cached_property
    def orders(self) -> Integers:  # type: ignore[override]
        return self._join(lambda part: part.orders, 0)

    @cached_property
    def labels(self) -> Integers:
        return self._join(lambda part: part.labels, 0)

    @cached_property
    def words(self) -> Words:
        return self._join(lambda part: part.words, 1)

    def offsets(self, dtype: Any) -> Integers:
        if dtype not in self._offsets:
            self._offsets[dtype] = self._join(lambda part: part.offsets(dtype), 2)
        return self._offsets[dtype]


def permuted(
    design: Design, permutations: int, keys: Sequence[int], ordered: bool = False
) -> Arrangements:
    """The observed arrangement and then, for each key, a set of others that are uniformly drawn.

    Where the design has few enough, each set has them all. If `ordered`, the
    order within every group is uniform too, so that a statistic may depend on it.
    """
    exhaustive = design.is_enumerated(permutations)
    count = int(design.count - 1) if exhaustive else permutations
    orders = np.empty((1 + len(keys) * count, design.size), np.int32)
    orders[0] = np.arange(design.size)
    free = Design(design.cells) if exhaustive else design
    ends = free.edges[1:] if ordered or exhaustive else free.last_roles
    compiled.shuffling.shuffle(np.array(keys, np.uint64), free.places, free.edges, ends, orders[1:])
    if exhaustive:
        others = np.tile(_enumerated(design)[1:], (len(keys), 1))
        orders[1:] = np.take_along_axis(others, orders[1:], axis=1)
    return Arrangements(design, orders)


def relabelled(design: Design, log_ratios: Floats, count: int, keys: Words) -> Arrangements:
    """For each trial, `count` arrangements that are each as likely to be true as the observed one.

    The observed one comes first. It is an exact draw from the law of the arrangement given the
    pooled units, and so is every state of a chain that starts there, however slowly it mixes.
    """
    places = design.places
    chains = min(max(count // 64, 1), 8)  # Several share their random numbers.
    orders = np.empty((len(keys), count // chains, chains, design.size), np.int32)
    orders[:, 0] = places
    # One sweep nearly forgets two groups, but leaves half of the units with their partners.
    sweeps = 1 if len(design.sizes) == 2 else min(2 + design.size // 64, 6)
    noise = np.empty(compiled.elementary.padded(design.size // 2 + chains))
    roles = design.roles[places].astype(np.uint32)
    log_ratios = np.ascontiguousarray(log_ratios)
    compiled.shuffling.relabel(keys, log_ratios, roles, design.edges, sweeps, noise, orders)
    by_place = orders.reshape(-1, design.size)
    is_sorted = (places[1:] > places[:-1]).all()
    return Arrangements(
        design, by_place if is_sorted else by_place.take(np.argsort(places), axis=1)
    )


def _enumerated(design: Design) -> Integers:
    """Every distinct arrangement, the observed one first."""
    orders = np.arange(design.size)[None]
    for places in np.split(design.places, design.edges[1:-1]):
        sizes = np.unique(design.roles[places], return_counts=True)[1].tolist()
        if len(sizes) > 1:
            deals = np.array(list(_deals(tuple(places.tolist()), sizes)))
            orders = np.repeat(orders, len(deals), axis=0)
            orders[:, places] = np.tile(deals, (len(orders) // len(deals), 1))
    return orders


def _deals(units: tuple[int, ...], sizes: list[int]) -> Iterator[tuple[int, ...]]:
    """Each way to deal the units into hands of these sizes."""
    if len(sizes) == 1:
        yield units
        return
    for hand in itertools.combinations(units, sizes[0]):
        rest = tuple(itertools.filterfalse(set(hand).__contains__, units))
        yield from (hand + others for others in _deals(rest, sizes[1:]))


@dataclass(frozen=True)
class ReferenceSet:
    """The arrangements of each trial: `labellings` to be judged, then the permuted ones.

    picks[t] are their numbers. The first labelling is the observed one.
    """

    arrangements: Any
    picks: Integers
    labellings: int = 1

    @property
    def permutations(self) -> int:
        return int(self.picks.shape[1]) - self.labellings


@dataclass(frozen=True, eq=False)
class Randomness:
    """All that is random in the tests of a stack of trials, but for their data.

    Trial t has its own key keys[t], and takes its permutations from the set set_keys[sets[t]].
    `permute` may be one that remembers its results.
    """

    permutations: int
    keys: Words
    set_keys: tuple[int, ...]
    sets: Integers
    labellings: int = 1
    permute: Callable[[Design, int, tuple[int, ...], bool], Arrangements] = permuted

    @staticmethod
    def of(rng: np.random.Generator, permutations: int) -> Randomness:
        """The randomness of one test of a user's data."""
        keys = rng.integers(2**64, size=2, dtype=np.uint64)
        return Randomness(permutations, keys[:1], (int(keys[1]),), np.zeros(1, np.intp))

    def rng(self, trial: int) -> np.random.Generator:
        """A generator for a test that draws numbers of its own. It restarts at each call."""
        return np.random.default_rng(int(self.keys[trial]))

    def reference_set(
        self, design: Design, log_ratios: Floats | None, ordered: bool
    ) -> ReferenceSet:
        """The labellings and permutations of each trial, which tests of the same data share."""
        if (design, ordered) not in self._reference_sets:
            self._reference_sets[design, ordered] = self._reference_set(design, log_ratios, ordered)
        return self._reference_sets[design, ordered]

    @cached_property
    def _reference_sets(self) -> dict[tuple[Design, bool], ReferenceSet]:
        return {}

    def _reference_set(
        self, design: Design, log_ratios: Floats | None, ordered: bool
    ) -> ReferenceSet:
        arrangements = self.permute(design, self.permutations, self.set_keys, ordered)
        drawn = len(arrangements.orders)
        count = self.labellings
        each = (drawn - 1) // len(self.set_keys)
        picks = np.zeros((len(self.keys), count + each), np.intp)
        picks[:, count:] = np.arange(1, 1 + each) + each * self.sets[:, None]
        if count > 1:
            assert log_ratios is not None
            picks[:, :count] = np.arange(drawn, drawn + count * len(picks)).reshape(-1, count)
            arrangements = _Joined(arrangements, relabelled(design, log_ratios, count, self.keys))
        return ReferenceSet(arrangements, picks, count)
