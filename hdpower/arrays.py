"""Names for the array types in use."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import pandas as pd

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Integers = NDArray[np.integer[Any]]
Words = NDArray[np.uint64]
AnyArray = NDArray[Any]
type DataFrame = pd.DataFrame
"""An alias is not evaluated, so `inspect.signature` can read it without importing pandas."""
