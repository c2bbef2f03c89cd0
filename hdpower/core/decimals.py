"""Keep the ties of data that was recorded in decimals.

As floats, 1013.2 − 1013.1 and 1013.3 − 1013.2 differ in the twelfth digit, which is too much to
count as a tie. The same differences near 0 are right to the last digit.
"""

import numpy as np

from hdpower.arrays import Bools, Floats

_DIGITS = 15  # Every decimal this long has a float of its own.
_POWERS = np.array([float(10**k) for k in range(23)])  # those that a float holds exactly


def near_origin(points: Floats) -> Floats:
    """The points, with each column of short decimals moved to a median of 0 without rounding.

    >>> near_origin(np.array([[1013.1], [1013.2], [1013.4]])).ravel().tolist()
    [-0.1, 0.0, 0.2]
    """
    first = points[:16]  # They rule out nearly every other column cheaply.
    columns = np.flatnonzero(_as_whole_numbers(first)[2])
    if not len(columns):
        return points
    whole, scales, exact = _as_whole_numbers(points[:, columns])
    whole = whole[:, exact]
    moved = points.copy()
    moved[:, columns[exact]] = (whole - np.median(whole, axis=0)) / scales[exact]
    return moved


def _as_whole_numbers(points: Floats) -> tuple[Floats, Floats, Bools]:
    """Each column times a power of ten and rounded, those powers, and where nothing was lost."""
    digits = np.floor(np.log10(np.abs(points).max(axis=0, initial=1e-8))).astype(int) + 1
    scales = _POWERS.take(_DIGITS - digits, mode="clip")
    whole = np.rint(points * scales)
    return whole, scales, (whole / scales == points).all(axis=0) & (digits < _DIGITS)
