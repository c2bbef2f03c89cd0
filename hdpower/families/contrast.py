"""How the law of a row differs between the groups."""

import math
from dataclasses import dataclass

import numpy as np

from hdpower.arrays import Floats
from hdpower.families.covariances import Factor
from hdpower.families.laws import NORMAL, Law, Normal, is_radial


@dataclass(frozen=True, eq=False)
class Contrast:
    """A row is σLu, where L is the `factor` and u has d independent coordinates of one `law`.

    In a *changed* row, the first `width` of them are instead shift + scale·e, with e of the
    `changed_law`. If the covariance changes too, then u = L⁻¹(shift + scale·Me), where M is the
    `changed_factor`, and `width` is d. The shift and the scale are numbers, or one for each column.
    """

    d: int
    width: int
    shift: float | Floats = 0.0
    scale: float | Floats = 1.0
    law: Law = NORMAL
    changed_law: Law = NORMAL
    sigma: float = 1.0
    factor: Factor | None = None
    changed_factor: Factor | None = None
    share: float = 1.0
    """The chance that a unit of Y is changed."""
    changes_x: bool = False
    """Whether it is X that is changed, and not Y."""

    @property
    def is_gaussian(self) -> bool:
        """Whether both laws are normal, but for any random scale of a whole row."""
        return isinstance(self.law, Normal) and isinstance(self.changed_law, Normal)

    @property
    def is_radial(self) -> bool:
        return is_radial(self.law) or is_radial(self.changed_law)

    @property
    def is_shift(self) -> bool:
        """Whether nothing changes but the mean."""
        same_shape = self.law == self.changed_law and not self.changed_factor
        return same_shape and bool(np.all(self.scale == 1))

    @property
    def is_null(self) -> bool:
        return self.share == 0 or (self.is_shift and not np.any(self.shift))

    def total(self, values: float | Floats) -> float:
        """The sum over the changed columns."""
        return math.fsum(values) if isinstance(values, np.ndarray) else self.width * values

    def log_constant(self) -> float:
        """The constant in the log density of a changed row, less that of another."""
        constant = self.width * (self.changed_law.log_constant() - self.law.log_constant())
        constant -= self.total(np.log(self.scale))
        if self.changed_factor:
            constant -= self.changed_factor.log_determinant
            constant += self.factor.log_determinant if self.factor else 0
        return constant
