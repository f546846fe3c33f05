"""Settings of the whole process that only a command may make."""

import os
from contextlib import suppress

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from malloc.h


def keep_freed_memory() -> None:
    """Let glibc reuse what temporaries of up to 32 MiB took, where it would pay a page fault for each 4 kB again."""
    import ctypes

    with suppress(AttributeError, OSError, TypeError):  # another C library
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 2**25)
        mallopt(M_TRIM_THRESHOLD, 2**28)


def limit_blas_threads() -> None:
    """Keep BLAS and OpenMP to one thread in the libraries that load later, and in child processes."""
    names = (
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "OMP_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
    )  # the last is Accelerate's
    os.environ.update(dict.fromkeys(names, "1"))
