"""The change that a contrast makes to a row, and how strongly each unit shows it."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from hdpower.arrays import Floats, Integers
from hdpower.families.contrast import Contrast
from hdpower.families.covariances import Filter
from hdpower.families.grouped import Layout, Terms
from hdpower.families.laws import Law, over_radii


class Transform:
    """A contrast's map from e to u, on the leading `width` columns of a draw."""

    def __init__(self, contrast: Contrast, width: int, shift: float | Floats) -> None:
        def by_column(values: float | Floats, neutral: float) -> Floats | None:
            idle = np.all(values == neutral)
            return None if idle else np.broadcast_to(values, width)[:, None]

        self.contrast = contrast
        self.width = width
        self.log_constant = contrast.log_constant()
        self.shift, self.scale = by_column(shift, 0), by_column(contrast.scale, 1)

    def filters(self, back: bool = False) -> Sequence[Filter | None]:
        """For one data set: what comes before the shift and the scale, and what after."""
        before, after = self.contrast.changed_factor, self.contrast.factor
        if not before:
            return None, None
        if back:
            before, after = after, before
        return Filter(before) if before else None, Filter(after.inverse) if after else None

    def apply(
        self, u: Floats, rows: slice | Integers, first: int, filters: Sequence[Filter | None]
    ) -> None:
        """Change these rows of the block that starts at column `first`."""
        (before, after) = filters
        last = first + len(u)
        part = u[: self.width - first, rows]
        if before:
            part = before(part)
        if self.scale is not None:
            part *= self.scale[first:last]
        if self.shift is not None:
            part += self.shift[first:last]
        if before or not isinstance(rows, slice):
            u[: self.width - first, rows] = after(part) if after else part

    def undone(self, u: Floats, first: int, filters: Sequence[Filter | None]) -> Floats:
        """The e behind each row of a block, if it were a changed one."""
        (before, after) = filters
        last = first + len(u)
        count = max(self.width - first, 0)
        e = before(u) if before else u[:count]
        if self.shift is not None:
            e = e - self.shift[first:last]
        if self.scale is not None:
            e = e / self.scale[first:last]
        if after:
            e = after(e)
        return e if len(e) == len(u) else np.concatenate([e, u[count:]])


class Additive:
    """The log ratios of independent rows, where they are a weighted sum over the columns of u.

    That is the usual case, and here a block takes as few steps as it can.
    """

    def __init__(self, change: Transform, groups: int) -> None:
        contrast = change.contrast
        first_group = np.eye(1, groups)[0]
        self.change = change
        constant = change.log_constant
        self.terms: Callable[[Floats, int], Floats] = self._gains
        weights: float | Floats = 1.0
        if contrast.is_gaussian and change.scale is None:
            self.terms = lambda u, first: u
            weights = 0.0 if change.shift is None else change.shift
            constant -= contrast.total(np.square(contrast.shift)) / 2
        elif contrast.is_gaussian and change.shift is None:
            self.terms = lambda u, first: u * u
            weights = (1 - contrast.scale**-2) / 2
        signs = first_group if contrast.changes_x else -first_group
        self.weights = np.broadcast_to(weights * signs, (change.width, groups))
        self.constant: Floats = constant * signs[:, None]
        """What the blocks leave out of log p/q."""

    def of(self, u: Floats, first: int) -> Floats:
        """The share of the block that starts at column `first`."""
        weights = self.weights[first : first + len(u)]
        ratios: Floats = np.dot(weights.T, self.terms(u[: len(weights)], first))
        return ratios

    def _gains(self, u: Floats, first: int) -> Floats:
        contrast = self.change.contrast
        e = self.change.undone(u, first, (None, None))
        return contrast.changed_law.log_kernel(e) - contrast.law.log_kernel(u)


class Joint:
    """The log ratios of one data set under any contrast and design, from its leading `columns`.

    It compares each unit changed with the same unit unchanged. With pairs, it compares the pair in
    which this unit is X's with the pair in which nothing is changed.
    """

    constant = np.zeros(1)

    def __init__(self, change: Transform, layout: Layout, columns: int) -> None:
        self.change, self.layout, self.columns = change, layout, columns
        self.filters = change.filters(back=True)
        self.totals: tuple[Floats, Floats] | None = None

    def of(self, u: Floats, first: int) -> Floats:
        """Take the next block. The last gives the log ratios, and the others zeros."""
        contrast = self.change.contrast
        layout = self.layout
        u = u[: self.columns - first]
        plain = self._terms(contrast.law, u)
        changed = self._terms(contrast.changed_law, self.change.undone(u, first, self.filters))
        roles = (changed, plain) if contrast.changes_x or not layout.paired else (plain, changed)
        totals = layout.log_kernels(plain, plain), layout.log_kernels(*roles)
        if self.totals:
            totals = totals[0] + self.totals[0], totals[1] + self.totals[1]
        self.totals = totals
        ratios = np.zeros((len(layout.sizes), len(totals[0])))
        if first + len(u) == self.columns:
            gains = self._gains(*totals)
            ratios[0] = gains if layout.paired or contrast.changes_x else -gains
        return ratios

    def _terms(self, law: Law, columns: Floats) -> Terms:
        scores = law.to_normal(columns) if self.layout.correlation else None
        return Terms(law.log_sums(columns), scores)

    def _gains(self, plain: Floats, changed: Floats) -> Floats:
        """The log of each set's density with the effect, over that without."""
        contrast = self.change.contrast
        rows = self.layout.set_size
        gains = over_radii(contrast.changed_law, changed, rows * contrast.d)
        gains = gains - over_radii(contrast.law, plain, rows * contrast.d)
        if self.layout.paired:
            rows = 1 if contrast.changes_x else rows - 1
        gains += rows * self.change.log_constant
        return mixed(gains, contrast.share)


def mixed(gains: Floats, share: float) -> Floats:
    """log(1 − share + share·exp(gain)), the log ratio where only a share is changed."""
    if share in (0, 1):
        return gains if share else np.zeros_like(gains)
    return np.logaddexp(math.log1p(-share), math.log(share) + gains)
