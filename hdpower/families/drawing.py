"""Data sets from a contrast, and the likelihood of each way to label them."""

import functools
import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.families import laws, noise
from hdpower.families.contrast import Contrast
from hdpower.families.covariances import Filter
from hdpower.families.family import Block, Size
from hdpower.families.grouped import Layout, PairedOrClustered
from hdpower.families.likelihood import Additive, Joint, Transform


@dataclass(frozen=True)
class Contrasted(PairedOrClustered):
    """A family that only has to state its contrast."""

    draws_stacks = True

    @abstractmethod
    def contrast(self, d: int) -> Contrast: ...

    def draw(self, rng: np.random.Generator, size: Size, reduced: bool) -> Iterator[Block]:
        return map(Block.first, self.draw_stack(rng, size, reduced, 1))

    def draw_stack(
        self, rng: np.random.Generator, size: Size, reduced: bool, count: int
    ) -> Iterator[Block]:
        return _drawing(self, size, reduced, count).blocks(rng)

    def draw_ratios(self, rng: np.random.Generator, size: Size, count: int) -> Floats:
        return _drawing(self, size, self.reducible, count).log_ratios(rng, False)

    def oracle_ratios(self, rng: np.random.Generator, size: Size, null: bool) -> Floats:
        ratios: Floats = _drawing(self, size, False, 1).log_ratios(rng, null)[0]
        return ratios

    def drawn_columns(self, size: Size, reduced: bool, signal_only: bool) -> int:
        if not (reduced or signal_only):
            return size.d
        contrast = self.contrast(size.d)
        if reduced and signal_only:
            return _drawing(self, size, True, 1).telling
        if signal_only:
            return size.d if contrast.is_radial else contrast.width
        return 0 if contrast.is_gaussian else contrast.width


@functools.lru_cache(maxsize=8)
def _drawing(family: Contrasted, size: Size, reduced: bool, count: int) -> Drawing:
    return Drawing(family.contrast(size.d), family.layout(size), reduced, count)


class Drawing:
    """All that the draws of one cell share. Its arrays are indexed by column and row.

    It draws `count` data sets as one, whose groups are that many times as large, and deals it out.
    """

    def __init__(self, contrast: Contrast, layout: Layout, reduced: bool, count: int) -> None:
        self.contrast = contrast
        self.count = count
        rows = layout.rows
        self.own_units = _dealt(layout.sizes, count)
        self.own_rows = _dealt([size * layout.cluster_size for size in layout.sizes], count)
        self.row_numbers = np.empty(count * rows, np.intp)
        self.row_numbers[self.own_rows] = np.arange(rows)
        self.layout = layout = replace(layout, sizes=tuple(count * size for size in layout.sizes))
        d, width, shift = contrast.d, contrast.width, contrast.shift
        self.parts = [(width, False), (d - width, reduced)]
        """Numbers of columns, and whether a Bartlett factor may stand for them."""
        if reduced and contrast.is_gaussian and width > 1:
            # Rotate the whole shift onto one column. The others then differ in scale at most.
            scaled = 0 if contrast.scale == 1 else width - 1
            self.parts = [(1, False), (scaled, True), (d - 1 - scaled, True)]
            shift = np.eye(1, 1 + min(scaled, rows))[0] * shift * math.sqrt(width)
            width = len(shift)
        self.parts = [part for part in self.parts if part[0]]
        self.change = Transform(contrast, width, shift)
        self.radial = contrast.is_radial
        drawn = sum(min(columns, rows) if short else columns for columns, short in self.parts)
        self.telling = drawn if self.radial else width
        """The leading columns, on which the likelihood depends."""
        first = layout.first_rows
        self.changed = slice(first) if contrast.changes_x else slice(first, None)
        self.redraws = contrast.law != contrast.changed_law and not contrast.is_gaussian
        self.sampler = noise.normal if layout.correlation else contrast.law.sample
        adds = contrast.share == 1 and layout.set_size == 1
        adds = adds and not (self.radial or contrast.changed_factor)
        self.additive = Additive(self.change, len(layout.sizes)) if adds else None

    def blocks(self, rng: np.random.Generator) -> Iterator[Block]:
        factor, sigma = self.contrast.factor, self.contrast.sigma
        colour = Filter(factor) if factor else None
        likelihood = self._likelihood()

        def log_ratios(u: Floats, first: int) -> Floats:
            return self._by_data_set(likelihood.of(u, first), self.own_units)

        for first, u in self._standard(rng, False):
            columns = colour(u) if colour else u
            points = self._by_data_set(columns if sigma == 1 else columns * sigma, self.own_rows).mT
            if first < self.telling:
                yield Block((points,), functools.partial(log_ratios, u, first))
            else:
                yield Block((points,), is_noise=not factor and self.layout.set_size == 1)

    def log_ratios(self, rng: np.random.Generator, null: bool) -> Floats:
        """The whole log ratios, from only the columns on which they depend."""
        likelihood = self._likelihood()
        ratios = likelihood.constant
        for first, u in self._standard(rng, null):
            ratios = ratios + likelihood.of(u, first)
            if first + len(u) >= self.telling:
                break
        return self._by_data_set(ratios, self.own_units)

    def _by_data_set(self, values: Floats, places: Integers) -> Floats:
        return values.take(places, axis=1).swapaxes(0, 1) if self.count > 1 else values[None]

    def _likelihood(self) -> Additive | Joint:
        return self.additive or Joint(self.change, self.layout, self.telling)

    def _standard(self, rng: np.random.Generator, null: bool) -> Iterator[tuple[int, Floats]]:
        """Each block of u, after the number of its first column. If `null`, no row is changed."""
        contrast = self.contrast
        layout = self.layout
        width = self.change.width
        changed = self.changed if contrast.share == 1 and not null else self._chosen(rng, null)
        radii = self._radii(rng, changed) if self.radial else None
        filters = self.change.filters()
        first = 0
        for count, short in self.parts:
            for scores in noise.columns(rng, self.sampler, self.row_numbers, count, short):
                u = scores
                if layout.correlation:
                    scores = layout.correlated(scores)
                    u = contrast.law.from_normal(scores)
                if self.redraws and first < width:
                    u[: width - first, changed] = self._redrawn(
                        rng, scores[: width - first, changed]
                    )
                if radii is not None:
                    u *= radii
                if first < width:
                    self.change.apply(u, changed, first, filters)
                yield first, u
                first += len(u)

    def _chosen(self, rng: np.random.Generator, null: bool) -> Integers:
        """The rows that a contaminating share changes."""
        layout = self.layout
        share = 0 if null else self.contrast.share
        hit = layout.spread(rng.random(self.layout.rows // layout.set_size) < share)
        rows: Integers = np.arange(layout.rows)[self.changed][hit[self.changed]]
        return rows

    def _radii(self, rng: np.random.Generator, changed: slice | Integers) -> Floats:
        def of_rows(law: laws.Law) -> Floats:
            each: Floats = self.layout.spread(
                laws.radii(law, rng, self.layout.rows // self.layout.set_size)
            )
            return each

        radii = of_rows(self.contrast.law)
        if self.contrast.changed_law != self.contrast.law:
            radii[changed] = of_rows(self.contrast.changed_law)[changed]
        return radii

    def _redrawn(self, rng: np.random.Generator, scores: Floats) -> Floats:
        law = self.contrast.changed_law
        if self.layout.correlation:
            return law.from_normal(scores)
        return law.sample(rng, scores.size).reshape(scores.shape)


def _dealt(sizes: Sequence[int], count: int) -> Integers:
    """For each of `count` data sets, its places in groups of `count` times these sizes."""
    groups = np.split(np.arange(count * sum(sizes)), count * np.cumsum(sizes[:-1]))
    return np.hstack([group.reshape(count, -1) for group in groups])
