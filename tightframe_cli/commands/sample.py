"""The `sample` command: a test bed of the frame paper, or the made-up data of a guide, as files in a folder."""

import logging
import os
from collections.abc import Iterable
from contextlib import ExitStack

import numpy as np

from tightframe_cli.errors import InputError
from tightframe_cli.evaluation.beds import BEDS, draw_sample
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.atomic import atomic_output, check_output
from tightframe_cli.io.damage import needing
from tightframe_cli.io.results import write_arrays

log = logging.getLogger(__name__)


def write_sample(name: str, n: int | None, sigma: float | None, seed: int, folder: str) -> None:
    if name in BEDS:
        _write_bed(name, n or 500, 1.0 if sigma is None else sigma, seed, folder)
    elif sigma is None:
        _write_job(name, n, seed, folder)
    else:
        raise InputError(f"--sigma has no effect on the sample {name}, which has its own noise; leave it out")


def _write_bed(bed: str, n: int, sigma: float, seed: int, folder: str) -> None:
    require_memory(100.0 * n, f"a sample of {n:,} points", "lower -n")
    names = "points", "values", "truth"
    outputs = _outputs(folder, (f"{name}.h5" for name in names))
    sample = draw_sample(bed, n, sigma, seed)
    for name, output in zip(names, outputs, strict=True):
        write_arrays(output, **{name: getattr(sample, name)})
    log.info("Wrote: %s; %s points of the %s, σ = %g", ", ".join(outputs), f"{n:,}", bed, sigma)


def _write_job(job: str, n: int | None, seed: int, folder: str) -> None:
    """No file is replaced, since a user's own data may well be called stations.csv."""
    from tightframe_cli.commands.sample_files import write_sample_file
    from tightframe_cli.evaluation.samples import MAKERS

    maker = MAKERS[job]
    if (n := n or maker.default) < maker.least:
        raise InputError(f"-n must be at least {maker.least} for the sample {job}, not {n}")
    require_memory(maker.bytes_per_point * n, f"a sample of {n:,} {maker.points}", "lower -n")
    files = maker.make(n, np.random.default_rng(seed))
    outputs = _outputs(folder, files)
    if taken := next(filter(os.path.exists, outputs), None):
        raise InputError(f"{taken} exists, and made-up data do not replace it; remove it, or give another -o")
    with ExitStack() as stack, needing("anndata" if job == "cells" else None, f"the sample {job}"):
        for output, content in zip(outputs, files.values(), strict=True):
            write_sample_file(stack.enter_context(atomic_output(output)), content)
    log.info("Wrote: %s; made-up data", ", ".join(outputs))


def _outputs(folder: str, names: Iterable[str]) -> list[str]:
    """The files' paths, once the folder exists and they can be written."""
    if folder == "-":
        raise InputError("a sample is several files, which standard output cannot take; give -o DIR")
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise InputError(f"the folder {folder} cannot be made: {error.strerror}; give another -o") from None
    outputs = [os.path.join(folder, name) for name in names]
    for output in outputs:
        check_output(output, ())
    return outputs
