"""`tightframe classify`."""

from typing import Annotated

import typer

from tightframe_cli.classification.options import MOST_SUGGESTIONS, ClassifyOptions, Estimator
from tightframe_cli.cli.command import command
from tightframe_cli.cli.options import Geometry
from tightframe_cli.io.options import GeometryOptions, JobOptions

Labels = Annotated[
    str | None,
    typer.Argument(
        metavar="[LABELS]",
        help="A row per point, with class names or numbers; NaN or empty is unknown. May be left out with --suggest.",
        show_default=False,
    ),
]
Method = Annotated[
    Estimator, typer.Option("--method", help="haar is the paper's estimator alone.", rich_help_panel="Estimator")
]
MinConfidence = Annotated[
    float | None,
    typer.Option(
        "--min-confidence",
        metavar="P",
        help="Leave a point unlabelled if the chance that its class is right is under this.",
        rich_help_panel="Estimator",
    ),
]
Suggest = Annotated[
    int | None,
    typer.Option(
        "--suggest",
        metavar="N",
        help=f"Mark the N points best labelled next, up to {MOST_SUGGESTIONS:,}.",
        rich_help_panel="Estimator",
    ),
]
Standardize = Annotated[
    bool | None,
    typer.Option(
        "--standardize/--no-standardize",
        help="Give each column of the points the same spread. Default: if they seem to be features in unlike units.",
        rich_help_panel="Graph",
        show_default=False,
    ),
]


@command(without={"laplacian", "engine", "bands", "base", "order", "store_matrices"})
def classify(
    geometry: Geometry,
    options: GeometryOptions,
    job: JobOptions,
    labels: Labels = None,
    method: Method = Estimator.AUTO,
    min_confidence: MinConfidence = None,
    suggest: Suggest = None,
    standardize: Standardize = None,
) -> None:
    """Give every point a class and a confidence, from the labels of a few.

    Example: tightframe classify points.h5 labels.csv -o classes.csv
    """
    from tightframe_cli.commands.classify import classify_files

    classify_files(geometry, labels, options, ClassifyOptions(method, min_confidence, suggest, standardize), job)
