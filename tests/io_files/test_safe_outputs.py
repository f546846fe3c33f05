"""Nothing that can happen to a job harms its inputs, an older output, or another job."""

import os
import resource
import signal
import subprocess
import sys
import threading
from pathlib import Path

import anndata
import h5py
import numpy as np
import pytest
from file_support import load, refusal, save, save_hdf5, save_mesh, store
from numpy.testing import assert_allclose
from support import COMMAND

from tightframe_cli.io.atomic import atomic_output, check_output
from tightframe_cli.io.results import open_result
from tightframe_cli.io.sources import open_source

RNG = np.random.default_rng(0)
POINTS, VALUES = RNG.random((100, 2)), RNG.normal(size=(100, 2))


def test_an_output_that_is_an_input_is_refused_by_any_path():
    save("data.csv", "v\n1\n")
    os.mkdir("folder")
    os.symlink("data.csv", "soft.csv")
    os.link("data.csv", "hard.csv")
    for name in ("data.csv", "soft.csv"):
        with open_source(f"{name}::v") as source:
            for output in ("data.csv", "folder/../data.csv", os.path.abspath("data.csv"), "soft.csv", "hard.csv"):
                assert "is also an input" in refusal(check_output, output, [source])
            check_output("other.csv", [source])
    assert sorted(os.listdir()) == ["data.csv", "folder", "hard.csv", "soft.csv"]


def test_an_output_that_is_standard_input_is_refused():
    save_hdf5("a.h5", points=POINTS)
    with open("a.h5", "rb") as file:
        done = subprocess.run([COMMAND, "build-graph", "-", "-o", "a.h5"], stdin=file, capture_output=True)
    assert done.returncode == 2
    assert b"is also an input" in done.stderr


@pytest.mark.parametrize(
    ("output", "cause"), [("nowhere/r.h5", "folder does not exist"), (".", "is a folder"), ("r" * 300, "name too long")]
)
def test_an_output_that_cannot_be_written_is_refused(output, cause):
    assert cause in refusal(check_output, output, [])


@pytest.mark.parametrize(
    ("name", "cause"), [("absent.csv::x", "no such file"), (".", "is a folder"), ("empty", "is empty")]
)
def test_an_input_that_is_no_data_is_refused(name, cause):
    save("empty", "")
    assert cause in refusal(load, None, name)


def test_an_output_keeps_its_link_and_permissions():
    Path(save("old.csv", "old")).chmod(0o640)
    os.symlink("old.csv", "link.csv")
    for name in ("link.csv", "new.csv"):
        with atomic_output(name) as path:
            path.write_text("new")
    assert Path("link.csv").is_symlink()
    assert Path("old.csv").read_text() == "new"
    assert os.stat("old.csv").st_mode & 0o777 == 0o640
    assert os.stat("new.csv").st_mode == os.stat(save("plain", "")).st_mode


def test_a_named_pipe_is_written_to_and_not_replaced():
    os.mkfifo("pipe")
    received = []
    reader = threading.Thread(target=lambda: received.append(Path("pipe").read_text()), daemon=True)
    reader.start()
    store("pipe", np.array([1.5]))
    reader.join(60)
    assert received == ["estimate\n1.5\n"]
    assert Path("pipe").is_fifo()


def test_a_reader_keeps_the_result_that_it_opened():
    with h5py.File(store("r.h5", VALUES)) as file:
        store("r.h5", VALUES + 1)
        assert_allclose(file["estimate"], VALUES)


STALLING = """
import sys, time
from tightframe_cli.cli.main import main
from tightframe_cli.io.store import own_result

def stall(*_):
    print("writing", flush=True)
    time.sleep(120)

own_result.fingerprint = stall
sys.argv = "tightframe denoise a.h5 a.h5 --method frame -q -o r.h5".split()
main()
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_while_writing_leaves_the_old_output(number):
    save_hdf5("a.h5", points=POINTS, values=VALUES)
    save("r.h5", "old")
    with subprocess.Popen(
        [sys.executable, "-c", STALLING],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits it as ignored
    ) as job:
        assert job.stdout.readline() == b"writing\n"
        job.send_signal(number)
        assert b"Traceback" not in job.communicate()[1]
    assert job.returncode != 0
    assert Path("r.h5").read_text() == "old"
    assert number == signal.SIGKILL or sorted(os.listdir()) == ["a.h5", "r.h5"]


@pytest.mark.parametrize(
    ("output", "values", "room"),
    [
        ("r.h5", "a.h5", 1000),
        ("r.h5", "a.h5", 30_000),
        ("r.csv", "a.h5", 1000),
        ("r.h5ad", "a.h5ad", 90_000),
        ("r.ply", "a.ply::red", 1000),
    ],
)
def test_a_full_disk_leaves_the_old_output(output, values, room):
    wide = RNG.normal(size=(100, 60))
    (
        save_hdf5("a.h5", points=POINTS, values=wide),
        save_mesh("a.ply", side=10),
        anndata.AnnData(wide).write_h5ad("a.h5ad"),
    )
    save(output, "old")
    before = sorted(os.listdir())
    done = subprocess.run(
        [COMMAND, "denoise", "a.h5", values, "--method", "frame", "-q", "-o", output],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert (done.returncode, done.stderr) == (2, f"Error: {output} cannot be written: file too large\n")
    assert Path(output).read_text() == "old"
    assert sorted(os.listdir()) == before


def read_whole(name):
    with open_source(name) as source, open_result(source) as (header, read):
        block = read(slice(0, header.count))
        return header.options, header.frame_fingerprint, list(header.rows.ids), block.estimate.tolist()


def test_no_damaged_byte_of_an_own_file_is_read_as_data():
    sound = Path(store("r.h5", VALUES[:3], ["a", "b", "c"])).read_bytes()
    expected, refused = read_whole("r.h5"), 0
    for place in [place for place, byte in enumerate(sound) if byte][::5]:
        save("bad.h5", sound[:place] + bytes([sound[place] ^ 4]) + sound[place + 1 :])
        try:
            assert read_whole("bad.h5") == expected
        except ValueError as error:
            refused += "damaged" in str(error) or pytest.fail(str(error))
    assert refused > 100


def test_a_stage_file_that_is_cut_newer_or_linked_says_so(tool):
    save_hdf5("a.h5", points=POINTS, values=VALUES)
    tool("build-frame", "a.h5", "-o", "frame.h5")
    sound = Path("frame.h5").read_bytes()
    with h5py.File(save("newer.h5", sound), "a") as file:
        file.attrs["format-version"] = 2
    with h5py.File(save("linked.h5", sound), "a") as file:
        del file["points"]
        file["points"] = h5py.ExternalLink("a.h5", "points")
    save("cut.h5", sound[:-1000])
    for name, cause in {
        "newer": "later format version 2",
        "linked": "link to data elsewhere",
        "cut": "truncated",
    }.items():
        assert cause in tool.refuses("denoise", f"{name}.h5", "a.h5")


SIXTEEN_JOBS = """
import os, sys
import tightframe_cli.commands.denoise
from tightframe_cli.cli.main import main

for job in range(16):
    if os.fork() == 0:
        sys.argv = f"tightframe denoise {sys.argv[1]} a.h5 --method frame --cache-dir cache -q -o r{job}.h5".split()
        main()
sys.exit(max(os.waitstatus_to_exitcode(os.wait()[1]) != 0 for _ in range(16)))
"""


@pytest.mark.parametrize("geometry", ["a.h5", "frame.h5"])
def test_sixteen_jobs_share_a_frame_file_and_an_empty_cache(tool, geometry):
    save_hdf5("a.h5", points=POINTS, values=VALUES)
    if geometry == "frame.h5":
        tool("build-frame", "a.h5", "-o", "frame.h5")
    done = subprocess.run([sys.executable, "-c", SIXTEEN_JOBS, geometry], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    for job in range(16):
        assert_allclose(tool.read(f"r{job}.h5"), tool.read("r0.h5"), atol=1e-9)
    assert not list(Path().rglob("*.tmp"))
