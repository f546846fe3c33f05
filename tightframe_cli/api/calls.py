"""What every library call shares: its threads, and errors that name keywords."""

import functools
import re
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from tightframe_cli.errors import InputError
from tightframe_cli.execution.parallel import use_threads
from tightframe_cli.execution.resources import usable_cores
from tightframe_cli.options import CHOICES

P = ParamSpec("P")
R = TypeVar("R")


def library_call(function: Callable[P, R]) -> Callable[P, R]:
    """Let `function`, which takes `**options`, run on `threads=` threads, and respell the options in its errors."""

    @functools.wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> R:
        import scipy.linalg  # noqa: F401  # it has a BLAS of its own, which can only be limited once it is loaded

        threads = keywords.pop("threads", None)
        if not (threads is None or (isinstance(threads, int) and threads > 0)):
            raise InputError(f"threads must be a whole number above 0, not {threads!r}")
        try:
            with use_threads(threads or usable_cores()):
                return function(*arguments, **keywords)
        except InputError as error:
            raise InputError(in_keywords(str(error))).with_traceback(error.__traceback__) from None

    return call


def in_keywords(message: str) -> str:
    """A message with its options spelled as keywords.

    >>> in_keywords("--kernel-width has no effect on --method frame; lower -k, or give --sigma 0")
    "kernel_width has no effect on method='frame'; lower k, or give sigma=0"
    """

    def respell(found: re.Match[str]) -> str:
        name, word = found[1].lstrip("-").replace("-", "_"), found[2]
        if word is None:
            return name
        return f"{name}={word!r}" if word in CHOICES else f"{name}={word}" if word[0].isdigit() else f"{name} {word}"

    return re.sub(r"(?<![\w-])(--[a-z][a-z-]*|-k\b)(?: (\w[\w-]*(?:\.\d+)?))?", respell, message)
