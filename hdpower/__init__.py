"""The power of kernel and distance based tests as dimension grows.

Each public name is imported when it is first used, so that the command line starts at once.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hdpower.api.studies import replay, run, solve
    from hdpower.api.testing import (
        ModelResult,
        TestResult,
        independence_test,
        k_sample_test,
        model_test,
        two_sample_test,
    )
    from hdpower.errors import InputError, RunError
    from hdpower.plugins.decorators import batched, family, pvalue, similarity, statistic
    from hdpower.report.figures import figure, plot
    from hdpower.report.tables import table

__version__ = "0.3.0"
__all__ = [
    "InputError",
    "ModelResult",
    "RunError",
    "TestResult",
    "batched",
    "family",
    "figure",
    "independence_test",
    "k_sample_test",
    "model_test",
    "plot",
    "pvalue",
    "replay",
    "run",
    "similarity",
    "solve",
    "statistic",
    "table",
    "two_sample_test",
]

_MODULES = {
    "api.studies": ("replay", "run", "solve"),
    "api.testing": (
        "ModelResult",
        "TestResult",
        "independence_test",
        "k_sample_test",
        "model_test",
        "two_sample_test",
    ),
    "errors": ("InputError", "RunError"),
    "plugins.decorators": ("batched", "family", "pvalue", "similarity", "statistic"),
    "report.figures": ("figure", "plot"),
    "report.tables": ("table",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            globals()[name] = getattr(importlib.import_module(f"{__name__}.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
