"""Settings of the whole process that make every run faster."""

import sys
from contextlib import suppress
from importlib.util import LazyLoader, find_spec, module_from_spec

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def keep_freed_memory() -> None:
    """Let glibc reuse what temporaries of up to 32 MiB took, where it would pay a page fault for each 4 kB again."""
    import ctypes

    with suppress(AttributeError, OSError, TypeError):  # another C library
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 2**25)
        mallopt(M_TRIM_THRESHOLD, 2**28)


def defer_numpy_tools() -> None:
    """SciPy touches every name in NumPy, and so would load these two: a tenth of the time of a small job."""
    import numpy

    for name in ("f2py", "testing"):
        spec = None if f"numpy.{name}" in sys.modules else find_spec(f"numpy.{name}")
        if spec and spec.loader:
            spec.loader = LazyLoader(spec.loader)
            sys.modules[spec.name] = vars(numpy)[name] = module = module_from_spec(spec)
            spec.loader.exec_module(module)
