"""`tightframe reproduce`."""

import math
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Annotated, Any

import typer

from tightframe_cli.cli.command import command
from tightframe_cli.cli.report import Item, Json, print_json, print_report
from tightframe_cli.cli.sample import Seed, Sigma
from tightframe_cli.options import Method

COLUMNS = {Method.FRAME: "FrTh", Method.EIGEN_THRESHOLD: "LETh", Method.EIGEN_TRUNCATE: "LETr"}

Size = Annotated[int, typer.Option("-n", "--n", min=10, max=5000, help="Points in each replicate.")]
Replicates = Annotated[int, typer.Option("--replicates", min=1, max=10**6, help="Draws of each test bed.")]


@command()
def reproduce(
    n: Size = 500,
    sigma: Sigma = 1.0,
    replicates: Replicates = 50,
    seed: Seed = 0,
    json: Json = False,
    scheduler: str | None = None,
) -> None:
    """Compute Table 1 of the frame paper, and print it beside the published figures.

    Each method gets the parameter that is best for the truth, as in the paper, but auto sees neither the truth nor σ.

    Example: tightframe reproduce --replicates 5
    """
    from tightframe_cli.commands.reproduce import reproduce_table

    cells = reproduce_table(n, sigma, replicates, seed, scheduler)
    if json:
        print_json(cells)
        return
    items = [item for bed, its in groupby(cells, itemgetter("bed")) for item in _tables(bed, list(its))]
    legend = ", ".join(f"{short} is {method}" for method, short in COLUMNS.items())
    marks = ["* differs from the paper by more than its printed spread."] if cells[0]["published_mse"] else []
    print_report([*items, f"Mean squared error (standard deviation). {legend}.", *marks])


def _tables(bed: str, cells: list[dict[str, Any]]) -> Iterator[Item]:
    paper = ["paper"] if cells[0]["published_mse"] else []
    by_setting = groupby((cell for cell in cells if cell["method"] in COLUMNS), itemgetter("graph", "laplacian"))
    yield [
        [bed, "Laplacian", *(title for short in COLUMNS.values() for title in (short, *paper))],
        *([*setting, *(text for cell in row for text in _figures(cell, paper))] for setting, row in by_setting),
    ]
    others = (cell for cell in cells if cell["method"] not in COLUMNS)
    yield [[bed, "MSE", *paper], *([cell["method"], *_figures(cell, paper)] for cell in others)]


def _figures(cell: dict[str, Any], paper: list[str]) -> list[str]:
    mse, theirs, spread = cell["mse"], cell["published_mse"], cell["published_sd"]
    style = ".3f" if 0.001 <= mse < 1000 else ".2e"
    ours = f"{mse:{style}}" + ("" if math.isnan(cell["sd"]) else f" ({cell['sd']:{style}})")
    if theirs is None:
        return [ours, *["-"] * len(paper)]
    return [ours + "*" * (abs(mse - theirs) > spread), f"{theirs:.3f} ({spread:.3f})"]
