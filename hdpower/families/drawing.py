"""Data sets from a contrast, and the likelihood of each way to label them."""

import functools
import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.families import laws, noise
from hdpower.families.contrast import Contrast
from hdpower.families.covariances import Filter
from hdpower.families.family import Block, Size
from hdpower.families.grouped import Layout, PairedOrClustered
from hdpower.families.likelihood import Additive, Joint, Transform

_ONE_BLOCK = 2048  # Up to this many values, a second block costs more than the oracle saves by it.


@dataclass(frozen=True)
class Contrasted(PairedOrClustered):
    """A family that only has to state its contrast."""

    @abstractmethod
    def contrast(self, d: int) -> Contrast: ...

    def draw(self, rng: np.random.Generator, size: Size, reduced: bool) -> Iterator[Block]:
        return _drawing(self, size.n, size.m, size.d, reduced).blocks(rng)

    def oracle_ratios(self, rng: np.random.Generator, size: Size, null: bool) -> Floats:
        return _drawing(self, size.n, size.m, size.d, False).oracle_ratios(rng, null)

    def drawn_columns(self, size: Size, reduced: bool, signal_only: bool) -> int:
        if not (reduced or signal_only):
            return size.d
        contrast = self.contrast(size.d)
        if signal_only:
            return size.d if contrast.is_radial else contrast.width
        return 0 if contrast.is_gaussian else contrast.width


@functools.lru_cache(maxsize=4)
def _drawing(family: Contrasted, n: int, m: int, d: int, reduced: bool) -> Drawing:
    return Drawing(family.contrast(d), family.layout(Size(n, m, d)), reduced)


class Drawing:
    """All that the draws of one cell share. Its arrays are indexed by column and row."""

    def __init__(self, contrast: Contrast, layout: Layout, reduced: bool) -> None:
        self.contrast, self.layout, self.rows = contrast, layout, layout.rows
        d, width, shift = contrast.d, contrast.width, contrast.shift
        self.parts = [(width, False), (d - width, reduced)]
        """Numbers of columns, and whether a Bartlett factor may stand for them."""
        if reduced and contrast.is_gaussian and width > self.rows:
            # Rotate the whole shift onto one column. The others then differ in scale at most.
            scaled = 0 if contrast.scale == 1 else width - 1
            self.parts = [(1, False), (scaled, True), (d - 1 - scaled, True)]
            shift = np.eye(1, 1 + min(scaled, self.rows))[0] * shift * math.sqrt(width)
            width = len(shift)
        elif not reduced and self.rows * d <= _ONE_BLOCK:
            self.parts = [(d, False)]
        self.parts = [part for part in self.parts if part[0]]
        self.change = Transform(contrast, width, shift)
        self.radial = contrast.is_radial
        drawn = sum(min(count, self.rows) if short else count for count, short in self.parts)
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
        colour, likelihood = Filter(factor) if factor else None, self._likelihood()
        for first, u in self._standard(rng, False):
            columns = colour(u) if colour else u
            ratios = functools.partial(likelihood.of, u, first) if first < self.telling else None
            yield Block(((columns if sigma == 1 else columns * sigma).T,), ratios)

    def oracle_ratios(self, rng: np.random.Generator, null: bool) -> Floats:
        likelihood = self._likelihood()
        ratios = likelihood.constant
        for first, u in self._standard(rng, null):
            ratios = ratios + likelihood.of(u, first)
            if first + len(u) >= self.telling:
                break
        return ratios

    def _likelihood(self) -> Additive | Joint:
        return self.additive or Joint(self.change, self.layout, self.telling)

    def _standard(self, rng: np.random.Generator, null: bool) -> Iterator[tuple[int, Floats]]:
        """Each block of u, after the number of its first column. If `null`, no row is changed."""
        contrast, layout, width = self.contrast, self.layout, self.change.width
        changed = self.changed if contrast.share == 1 and not null else self._chosen(rng, null)
        radii = self._radii(rng, changed) if self.radial else None
        filters, first = self.change.filters(), 0
        for count, short in self.parts:
            for scores in noise.columns(rng, self.sampler, self.rows, count, short):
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
        layout, share = self.layout, 0 if null else self.contrast.share
        hit = layout.spread(rng.random(self.rows // layout.set_size) < share)
        rows: Integers = np.arange(self.rows)[self.changed][hit[self.changed]]
        return rows

    def _radii(self, rng: np.random.Generator, changed: slice | Integers) -> Floats:
        def of_rows(law: laws.Law) -> Floats:
            each: Floats = self.layout.spread(
                laws.radii(law, rng, self.rows // self.layout.set_size)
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
