"""Turns what a library raises on a bad file into a message for its user."""

import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from tightframe_cli.errors import InputError


@contextmanager
def reading(name: str, only: str = "") -> Iterator[None]:
    """Report any failure in the block, or any raised by the package named `only`, as damage to the file `name`.

    Parsers raise nearly every kind of exception on bytes that they do not expect, so no list of kinds would do.
    """
    try:
        yield
    except InputError:
        raise
    except MemoryError:
        if only:
            raise
        raise InputError(f"{name} declares more data than fits in memory; it may be damaged") from None
    except Exception as error:
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        if not frame.f_globals.get("__name__", "").startswith(only):
            raise
        raise damaged(name, " ".join(str(error).split())[:160] or type(error).__name__) from None


def apart(read: Callable[..., Any], *arguments: Any, **how: Any) -> Any:
    """Call a library's reader in a process of its own, since it crashes on some damaged files."""
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor

    context = multiprocessing.get_context("fork" if "fork" in multiprocessing.get_all_start_methods() else None)
    with warnings.catch_warnings(action="ignore"), ProcessPoolExecutor(1, context) as process:
        try:
            return process.submit(read, *arguments, **how).result()
        except BrokenExecutor:
            raise ValueError("it cannot be parsed") from None


def damaged(name: str, detail: str) -> InputError:
    return InputError(f"{name} is damaged or truncated ({detail}); copy or make it again")


@contextmanager
def needing(extra: str | None, task: str) -> Iterator[None]:
    """Report a library that is not installed by the extra that installs it."""
    try:
        yield
    except ImportError as error:
        if extra is None:
            raise
        remedy = f"install tightframe with its {extra} extra: pip install '.[{extra}]'"
        raise InputError(f"{task} needs {error.name or extra}; {remedy}") from None
