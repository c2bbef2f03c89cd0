"""The built-in tests. Every module here is imported, and registers the tests that it defines."""

import importlib
import pkgutil

from hdpower.core.test import TESTS

__all__ = ["TESTS"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
