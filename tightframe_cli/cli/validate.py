"""`tightframe validate`."""

from typing import TYPE_CHECKING, Any

from tightframe_cli.cli.command import command
from tightframe_cli.cli.options import Geometry, Values
from tightframe_cli.cli.report import Item, Json, print_json, print_report
from tightframe_cli.io.options import GeometryOptions
from tightframe_cli.options import EstimatorOptions, SideFiles, ValidationOptions

if TYPE_CHECKING:
    from tightframe_cli.api.validate import Validation

NOT_FOR_VALIDATION = {
    *("at", "at_covariates", "grid", "errors", "keep_coefficients", "store_matrices"),
    *("modes", "kernel_width", "ridge"),
}
SCHEMES = {"random": "at random", "regions": "in regions", "outages": "in outages"}
BASELINES = {"mean": "the mean", "nearest": "the nearest reading", "time": "interpolation in time"}
MOST_LISTED = 20  # columns that get scores of their own


@command(without=NOT_FOR_VALIDATION)
def validate(
    geometry: Geometry,
    plan: ValidationOptions,
    estimator: EstimatorOptions,
    files: SideFiles,
    options: GeometryOptions,
    values: Values = None,
    json: Json = False,
) -> None:
    """Hide readings, predict them as denoise would, and score that beside simple baselines.

    Example: tightframe validate points.h5 values.h5 --blocks
    """
    from tightframe_cli.commands.validate import validate_files

    found, columns = validate_files(geometry, values, options, estimator, files, plan)
    report: dict[str, Any] = _scores(found) | {
        "scheme": found.scheme,
        "folds": found.folds,
        "folds_run": found.folds_run,
    }
    if 1 < columns.count <= MOST_LISTED and "time" not in found.simple:  # they may be in unlike units
        names = list(range(1, columns.count + 1)) if columns.names is None else list(columns.names)
        report["columns"] = [
            {"name": str(names[number]), **_scores(found.only(found.columns == number))}
            for number in sorted(set(found.columns.tolist()))
        ]
    if json:
        print_json(report)
        return
    run = f"{found.folds}" if found.folds_run == found.folds else f"{found.folds_run} of {found.folds}"
    items: list[Item] = [f"Hidden: {report['hidden']:,} readings, {SCHEMES[found.scheme]}, in {run} folds"]
    for part in report.get("columns", [report]):
        items.append(_table(part))
    print_report(items)


def _scores(found: "Validation") -> dict[str, Any]:
    scores = {"mse": found.mse, "mae": found.mae, "coverage": found.coverage}
    return scores | {"baselines": found.baselines, "hidden": len(found.readings)}


def _table(part: dict[str, Any]) -> Item:
    covered = f"{part['coverage']:.1%}" if part["coverage"] >= 0 else None
    return [
        (part.get("name", ""), "MSE", "RMSE", "MAE", "In the 95% interval"),
        ("tightframe", part["mse"], part["mse"] ** 0.5, part["mae"], covered),
        *((BASELINES[name], s["mse"], s["mse"] ** 0.5, s["mae"], None) for name, s in part["baselines"].items()),
    ]
