"""The inner loops. Numba is slow to import, so each module loads when it is first used."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hdpower.compiled import (
        balls,
        coordinates,
        elementary,
        exact,
        gathering,
        graphs,
        marginal,
        pairings,
        pairwise,
        shuffling,
        splits,
        stacked,
        sums,
    )

__all__ = [
    "balls",
    "coordinates",
    "elementary",
    "exact",
    "gathering",
    "graphs",
    "marginal",
    "pairings",
    "pairwise",
    "shuffling",
    "splits",
    "stacked",
    "sums",
]


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(name)
    return importlib.import_module(f"{__name__}.{name}")
