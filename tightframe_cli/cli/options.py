"""Every option, declared once: its group in the help, its text, and how it is parsed."""

import re
from typing import Annotated, Any

import typer

from tightframe_cli.cli.input_help import INPUT_HELP, INPUT_METAVARS
from tightframe_cli.options import Shard, Threshold, flag

Geometry = Annotated[
    str,
    typer.Argument(
        metavar="GEOMETRY",
        help="Points, an adjacency matrix, an edge list, a mesh, or a graph or frame file. "
        "FILE::selector picks a part of a file, and - is standard input.",
    ),
]
Values = Annotated[
    str | None,
    typer.Argument(
        metavar="[VALUES]",
        help="A row per point and a column per signal, or a long or wide table of stations and times. NaN or empty is "
        "not observed. May be left out for an AnnData file.",
        show_default=False,
    ),
]

HELP = {
    "Graph": {
        "graph": "Which points are joined, and with what weight. Default: adaptive.",
        "k": "Neighbours per point. Default: 10 for adaptive, 7 otherwise.",
        "epsilon": "The radius of eps and weps. Default: the mean distance to the k-th neighbour.",
        "bandwidth": "The width of the Gaussian weights. Default: such that the weight at that radius is 1/2.",
        "metric": "Default: haversine (in km) for columns named lon and lat, euclidean otherwise.",
        "neighbors": "approximate can be faster in high dimension, and needs the ann extra. Default: exact.",
    },
    "Frame": {
        "frame": "Filters of the Laplacian, or Haar-like wavelets on trees. Default: what the method needs.",
        "laplacian": "D - W, or its normalized form. Default: unnorm.",
        "engine": "auto is exact up to 512 vertices and where eigenvectors are needed, and chebyshev otherwise.",
        "bands": "Bands of the spectral frame. Default: 8.",
        "base": "The ratio of each band's frequencies to the last one's. Default: 2.",
        "order": "The order of the Chebyshev polynomials. Default: enough for the coarsest band.",
        "store_matrices": "Also store every atom: bands × n × n numbers.",
        "trees": "Random trees in a Haar frame. Default: 30.",
        "tree": "Your own hierarchy: a table with a column per level, or a SciPy linkage matrix.",
    },
    "Estimator": {
        "method": "Default: auto, or the method that the other options belong to.",
        "sigma": "The standard deviation of the noise, or a file with one per point or value. 0 keeps the readings and "
        "only fills gaps. Default: estimated.",
        "threshold": "t in the threshold σ·‖Ψ‖·t. Default: sure, which picks t for each band.",
        "rule": "How coefficients shrink. Default: soft.",
        "noise": "poisson is for counts. Default: auto, told from the data; gaussian for the papers' methods.",
        "separate": "Treat each column alone. Otherwise auto lets the columns inform each other.",
        "despike": "Replace lone extreme values. Otherwise they are kept, and do not affect their neighbours.",
        "period": "The values are angles with this period, such as 360. Default: found for compass directions.",
        "exposure": "The population, expected count or depth of each point. The values are then counts.",
        "covariates": "Columns that are known at every point, such as elevation; numbers or categories.",
        "keep_coefficients": "Store the frame's coefficients, so that the result can be VALUES for a new threshold.",
        "modes": "Eigenvectors kept by eigen-truncate. Default: chosen from the data.",
        "kernel_width": "The Gaussian kernel's width in the kernel methods. Default: chosen from the data.",
        "ridge": "The penalty of kernel-ridge. Default: chosen from the data.",
    },
    "Places and errors": {
        "errors": "Add the standard error, and a 95% interval for a new reading.",
        "at": "Estimate at the places in this file, with errors.",
        "grid": "Estimate on a grid with this many cells on its longer side, with errors.",
        "at_covariates": "The covariates at those places.",
    },
    "Validation": {
        "blocks": "Hide whole regions, or outages in a series, instead of single readings.",
        "folds": "Run so many folds. Default: 10, of which no more are run than hide 10,000 readings.",
    },
    "Input": INPUT_HELP,
    "Running": {
        "output": "The file to write; - is standard output.",
        "format": "The output's format. Default: by its extension, and CSV on standard output.",
        "cache_dir": "Store graphs and frames in this folder, and reuse them.",
        "seed": "The seed of all that is random. Default: 0, or that of the frame file.",
        "threads": "Default: the cores that affinity, cgroup quota and SLURM_CPUS_PER_TASK allow.",
        "shard": "Compute only part I (from 0) of N of the columns; merge joins the parts.",
        "scheduler": "Compute on the Dask cluster at this address, or in this scheduler file.",
        "quiet": "Print only warnings and errors.",
    },
}


def _threshold(text: str) -> Threshold | float:
    try:
        return Threshold(text) if text in list(Threshold) else float(text)
    except ValueError:
        raise typer.BadParameter(f"must be sure, universal or a number, not {text!r}") from None


def _sigma(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _shard(text: str) -> Shard:
    found = re.fullmatch(r"([0-9]+)/([0-9]+)", text)
    if not found or int(found[1]) >= int(found[2]):
        raise typer.BadParameter(f"must be I/N with I from 0 to N - 1, not {text!r}")
    return Shard(int(found[1]), int(found[2]))


DETAILS: dict[str, dict[str, Any]] = {
    "threshold": {"parser": _threshold, "metavar": "sure|universal|NUMBER"},
    "sigma": {"parser": _sigma, "metavar": "NUMBER|FILE"},
    **{name: {"metavar": "FILE"} for name in ("exposure", "covariates", "at", "at_covariates")},
    "grid": {"metavar": "N"},
    "shard": {"parser": _shard, "metavar": "I/N"},
    "cache_dir": {"envvar": "TIGHTFRAME_CACHE_DIR", "metavar": "DIR"},
    "threads": {"min": 1, "max": 1024},
    "tree": {"metavar": "FILE"},
    **{name: {"metavar": metavar} for name, metavar in INPUT_METAVARS.items()},
    "output": {"metavar": "FILE"},
    "scheduler": {"metavar": "ADDRESS"},
}
SHORT = {"output": ["-o"], "quiet": ["-q"]}


def declare(name: str, kind: Any) -> Any:
    """The annotation that makes a parameter of this name and type into its option."""
    panel = next(panel for panel in HELP if name in HELP[panel])
    details = DETAILS.get(name, {})
    option = typer.Option(
        flag(name), *SHORT.get(name, []), help=HELP[panel][name], rich_help_panel=panel, show_default=False, **details
    )
    kind = str | None if "parser" in details else kind
    return Annotated[kind, option]
