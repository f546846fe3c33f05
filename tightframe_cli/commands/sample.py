"""The `sample` command: a test bed as three files."""

import logging
import os

from tightframe_cli.errors import InputError
from tightframe_cli.evaluation.beds import draw_sample
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.atomic import check_output
from tightframe_cli.io.results import write_arrays

log = logging.getLogger(__name__)


def write_sample(bed: str, n: int, sigma: float, seed: int, folder: str) -> None:
    require_memory(100.0 * n, f"a sample of {n:,} points", "lower -n")
    if folder == "-":
        raise InputError("a sample is three files, which standard output cannot take; give -o DIR")
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise InputError(f"the folder {folder} cannot be made: {error.strerror}; give another -o") from None
    outputs = {name: os.path.join(folder, f"{name}.h5") for name in ("points", "values", "truth")}
    for output in outputs.values():
        check_output(output, ())
    sample = draw_sample(bed, n, sigma, seed)
    for name, output in outputs.items():
        write_arrays(output, **{name: getattr(sample, name)})
    log.info("Wrote: %s; %s points of the %s, σ = %g", ", ".join(outputs.values()), f"{n:,}", bed, sigma)
