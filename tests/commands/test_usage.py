"""Help, mistakes and the terminal."""

import os
import pty
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
from beds import jump, noisy, roll
from support import COMMAND

from tightframe_cli import __version__
from tightframe_cli.cli.main import COMMANDS

POINTS, SQUARE = roll(60)
VALUES = noisy(jump(SQUARE), 1)[:, 0]


@pytest.fixture(autouse=True)
def inputs(tool):
    tool.write("p.h5", points=POINTS)
    tool.write("v.h5", values=VALUES)


def test_the_version(tool):
    assert tool("--version").stdout.decode() == f"tightframe {__version__}\n"


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_an_example(tool, command):
    assert f"Example: tightframe {command} " in tool(command, "--help").stdout.decode()


@pytest.mark.parametrize(
    ("line", "unneeded"),
    [("--help", {"numpy"}), ("denoise p.h5 v.h5 -o r.h5", {"pandas", "matplotlib", "distributed", "faiss", "plyfile"})],
)
def test_libraries_are_imported_only_where_they_are_needed(tool, line, unneeded):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", COMMAND, *line.split()], cwd=tool.folder, capture_output=True
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}
    assert done.returncode == 0
    assert "typer" in imported
    assert not imported & unneeded


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--method auto --threshold 1", "--threshold has no effect on --method auto"),
        ("--method frame --trees 3", "--trees has no effect on --method frame"),
        ("--method kernel-smooth --bands 4", "--bands has no effect"),
        ("--engine exact --order 20", "--order has no effect"),
        ("--noise poisson --sigma 1", "--sigma has no effect"),
        ("--noise poisson", "is negative"),
        ("--sigma -1", "--sigma must be a finite number at least 0"),
        ("--threshold high", "sure, universal or a number"),
        ("--keep-coefficients", "needs an HDF5 result"),
    ],
)
def test_a_mistake_is_named(tool, options, message):
    assert message in tool.refuses("denoise", "p.h5", "v.h5", *options.split())


@pytest.mark.parametrize("method", ["frame", "eigen-threshold", "eigen-truncate", "kernel-smooth", "kernel-ridge"])
def test_a_method_that_cannot_fill_gaps_says_so(tool, method):
    gaps = tool.write("gaps.h5", values=np.where(np.arange(60) == 6, np.nan, VALUES))
    assert "row 7 of column 1 is missing" in tool.refuses("denoise", "p.h5", gaps, "--method", method)


def test_the_summary_counts_gaps_and_warns_of_likely_mistakes(tool):
    gaps = tool.write("gaps.h5", values=np.where(np.arange(60) < 7, np.nan, abs(VALUES)))
    summary = tool("denoise", "p.h5", gaps, "--noise", "poisson").stderr
    assert "Filled: 7 missing" in summary
    assert "is for raw counts" in summary
    assert "nothing to classify" in tool("classify", "p.h5", tool.write("all.h5", labels=np.sign(VALUES))).stderr
    pairs = tool.write("pairs.h5", adjacency=np.kron(np.eye(60), np.ones((2, 2))))
    assert "components of 4 or fewer" in tool("build-graph", pairs).stderr


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64])
def test_whole_numbers_and_booleans_are_cast(tool, dtype):
    values = (VALUES + 50 * (dtype is not bool)).clip(0).astype(dtype)
    tool("denoise", "p.h5", tool.write("whole.h5", values=values), "-o", "a.h5")
    tool("denoise", "p.h5", tool.write("real.h5", values=values.astype(float)), "-o", "b.h5")
    np.testing.assert_array_equal(tool.read("a.h5"), tool.read("b.h5"))


@pytest.mark.parametrize("options", ["--graph cgk", "--epsilon 100", "--engine exact", "--store-matrices", "-k 90000"])
def test_a_job_too_large_for_memory_is_refused(tool, options):
    points = tool.write("many.h5", points=np.random.default_rng(0).random((300_000, 2)))
    message = tool.refuses("build-frame", points, *options.split(), "-qo", "frame.h5")
    assert "of memory" in message or "limited to" in message


def test_redirected_output_is_utf_8_whatever_the_locale(tool):
    done = tool("denoise", "p.h5", "v.h5", "-o", "r.h5", env={"PYTHONIOENCODING": "cp1252"})
    assert "σ = " in done.stderr
    assert "‖Ψ‖" in tool("denoise", "--help", env={"PYTHONIOENCODING": "cp1252"}).stdout.decode()


def test_a_missing_argument_is_named(tool):
    assert "GEOMETRY" in tool.refuses("denoise")
    assert "VALUES" in tool.refuses("denoise", "p.h5")


def test_a_terminal_gets_progress_bars_but_no_hdf5(tool):
    def on_a_terminal(line):
        ours, theirs = pty.openpty()
        with subprocess.Popen(
            [COMMAND, *line.split()], cwd=tool.folder, stdout=theirs, stderr=theirs, env={"TERM": "xterm"}
        ):
            os.close(theirs)
            shown = b""
            with open(ours, "rb", buffering=0) as screen, suppress(OSError):  # which is how Linux ends a terminal
                while more := screen.read(4096):
                    shown += more
        return shown.decode()

    assert "Columns" in on_a_terminal("denoise p.h5 v.h5 -o r.h5")
    assert "a terminal cannot show" in on_a_terminal("build-graph p.h5")
