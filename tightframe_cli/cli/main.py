"""The `tightframe` program: its commands, and how it ends."""

import gc
import io
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

import typer

from tightframe_cli import __version__
from tightframe_cli.cli.build_frame import build_frame
from tightframe_cli.cli.build_graph import build_graph
from tightframe_cli.cli.classify import classify
from tightframe_cli.cli.denoise import denoise
from tightframe_cli.cli.eval import evaluate
from tightframe_cli.cli.info import info
from tightframe_cli.cli.merge import merge
from tightframe_cli.cli.plot import plot
from tightframe_cli.cli.reproduce import reproduce
from tightframe_cli.cli.sample import sample
from tightframe_cli.cli.scales import scales
from tightframe_cli.cli.terminal import say
from tightframe_cli.cli.validate import validate
from tightframe_cli.errors import InputError

COMMANDS: dict[str, Callable[..., None] | typer.Typer] = {
    "denoise": denoise,
    "validate": validate,
    "classify": classify,
    "scales": scales,
    "build-graph": build_graph,
    "build-frame": build_frame,
    "merge": merge,
    "eval": evaluate,
    "plot": plot,
    "info": info,
    "sample": sample,
    "reproduce": reproduce,
}


def _show_version(asked: bool) -> None:
    if asked:
        print(f"tightframe {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Recover a signal from noisy or partial values on a point cloud or graph.

    Example: tightframe denoise points.h5 values.h5 -o clean.h5
    """


def _run() -> int:
    app = typer.Typer(callback=_program, add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    chosen = [name for name in sys.argv[1:2] if name in COMMANDS]  # typer takes its time over every option
    for name in chosen or COMMANDS:
        if isinstance(entry := COMMANDS[name], typer.Typer):
            app.add_typer(entry, name=name)
        else:
            app.command(name)(entry)
    try:
        app(prog_name="tightframe")
    except SystemExit as ending:
        return int(ending.code or 0)
    except InputError as error:
        say(f"Error: {error}")
        return 2
    except MemoryError:
        say("Error: out of memory; try fewer --threads, or a machine with more")
    except BrokenPipeError:
        return 0
    except OSError as error:
        say(f"Error: {error}")
    return 1


def main() -> None:
    for name in "SIGTERM", "SIGHUP":  # unwind, so that temporary files are removed
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) != signal.SIG_IGN:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    os.environ.setdefault("HDF5_USE_FILE_LOCKING", "FALSE")  # locks fail on NFS, and netCDF4 has no other switch
    gc.set_threshold(50_000)  # importing SciPy would start hundreds of futile collections
    status = _run()
    for stream in (sys.stdout, sys.stderr):
        with suppress(BrokenPipeError):
            stream.flush()
    os._exit(status)  # every file is closed; waiting for threads and unloading libraries would only take time
