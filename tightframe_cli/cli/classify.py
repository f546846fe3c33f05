"""`tightframe classify`."""

from enum import StrEnum
from typing import Annotated

import typer

from tightframe_cli.cli.command import command
from tightframe_cli.cli.options import Geometry
from tightframe_cli.io.options import GeometryOptions, JobOptions
from tightframe_cli.options import Method


class Classifier(StrEnum):
    AUTO = Method.AUTO
    HAAR = Method.HAAR


Labels = Annotated[
    str, typer.Argument(metavar="LABELS", help="A row per point, with class names or numbers; NaN or empty is unknown.")
]
MethodOption = Annotated[
    Classifier, typer.Option("--method", help="haar is the paper's estimator alone.", rich_help_panel="Estimator")
]


@command(without={"laplacian", "engine", "bands", "base", "order", "store_matrices"})
def classify(
    geometry: Geometry,
    labels: Labels,
    options: GeometryOptions,
    job: JobOptions,
    method: MethodOption = Classifier.AUTO,
) -> None:
    """Give every point a class, from the labels of a few.

    Example: tightframe classify points.h5 labels.csv -o classes.csv
    """
    from tightframe_cli.commands.classify import classify_files

    classify_files(geometry, labels, options, Method(method), job)
