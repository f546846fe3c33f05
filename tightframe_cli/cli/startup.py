"""Sparing every run the import of what it never uses."""

import sys
from importlib.util import LazyLoader, find_spec, module_from_spec


def defer_numpy_tools() -> None:
    """SciPy touches every name in NumPy, and so would load these two: a tenth of the time of a small job."""
    import numpy

    for name in ("f2py", "testing"):
        spec = None if f"numpy.{name}" in sys.modules else find_spec(f"numpy.{name}")
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
            sys.modules[spec.name] = vars(numpy)[name] = module = module_from_spec(spec)
            spec.loader.exec_module(module)
