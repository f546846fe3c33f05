"""Reads seeded mutations and truncations of a file, under a cap on memory and time.

It runs as a process of its own, so that a parser which crashes or hangs fails one test and names its seed.
Arguments: the first and last seed, then for each case a file and the selectors of its geometry and values.
"""

import logging
import resource
import signal
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np

from tightframe_cli.commands.contents import describe
from tightframe_cli.errors import InputError
from tightframe_cli.io.inputs import match_rows, open_columns, read_geometry
from tightframe_cli.io.options import InputOptions
from tightframe_cli.io.sources import open_source

SPLICES = [b"\n", b",", b";", b'"', b" ", b"-", b"#", b"1e999", b"9" * 12, b"\xff\xff\xff\x7f", b"\0\0\0\0"]


def mutate(data, seed):
    rng = np.random.default_rng(seed)
    if seed % 4 == 0:
        return data[: rng.integers(len(data))]
    data, used = bytearray(data), np.flatnonzero(np.frombuffer(data, np.uint8))
    for place in rng.choice(used, rng.integers(1, 4)):
        splice = rng.bytes(1) if seed % 4 == 1 else SPLICES[rng.integers(len(SPLICES))]
        data[place : place + (len(splice) if seed % 4 < 3 else rng.integers(8))] = splice
    return bytes(data)


def read(name, geometry, values):
    options = InputOptions(as_="edges" if "edges" in name else None)
    with suppress(InputError), open_source(name) as source:
        describe(source, options)
    with suppress(InputError), open_source(f"{name}::{geometry}") as first, open_source(f"{name}::{values}") as second:
        found = read_geometry(first, options, second)
        assert found.points is None or np.isfinite(found.points).all()
        assert found.adjacency is None or (found.adjacency.tocsr().data >= 0).all()
        with open_columns(second, "labels" if "label" in values else "values", options, found.rows) as columns:
            columns, positions = match_rows(found.rows, columns)
            block = columns.read(slice(0, 16))
            assert len(block) == columns.rows.count > positions.max()
            assert not np.isinf(block).any()


if __name__ == "__main__":
    logging.disable()
    resource.setrlimit(resource.RLIMIT_AS, (2**32, 2**32))
    first, last, *cases = sys.argv[1:]
    for name, geometry, values in zip(cases[::3], cases[1::3], cases[2::3], strict=True):
        for seed in range(int(first), int(last)):
            print(name, seed, flush=True)
            signal.alarm(60)
            (mutant := Path(f"{seed}-{name}")).write_bytes(mutate(Path(name).read_bytes(), seed))
            read(mutant.name, geometry, values)
            mutant.unlink()
