"""`tightframe eval`."""

from collections.abc import Iterator
from statistics import fmean
from typing import Annotated, Any

import typer

from tightframe_cli.cli.command import command
from tightframe_cli.cli.report import Item, Json, print_json, print_report
from tightframe_cli.io.options import GeometryOptions
from tightframe_cli.options import EstimatorOptions

MOST_ROWS = 40  # of signals or classes in a printed table; --json has them all

Result = Annotated[str, typer.Argument(metavar="RESULT", help="What denoise or classify wrote, or any other estimate.")]
Truth = Annotated[
    str,
    typer.Argument(metavar="TRUTH", help="The true values or classes: a column for each of RESULT, or one for all."),
]
Frame = Annotated[
    str | None,
    typer.Option(
        "--geometry",
        metavar="FRAME",
        help="Add the oracle bound and the error over the threshold, and for a Haar frame the decay by level. "
        "From an earlier stage the frame is built.",
    ),
]
Labels = Annotated[
    str | None,
    typer.Option("--labels", metavar="FILE", help="Score classes without these points, if RESULT does not mark them."),
]
Values = Annotated[
    str | None,
    typer.Option("--values", metavar="FILE", help="What was denoised, to score its gaps apart if RESULT is not HDF5."),
]
TrueSigma = Annotated[float | None, typer.Option("--sigma", help="The noise level in the bounds. Default: RESULT's.")]


@command(without={"store_matrices"})
def evaluate(
    result: Result,
    truth: Truth,
    options: GeometryOptions,
    geometry: Frame = None,
    sigma: TrueSigma = None,
    labels: Labels = None,
    values: Values = None,
    json: Json = False,
) -> None:
    """Score a result against the truth: values by their errors, classes on the points that had no label.

    Example: tightframe eval clean.h5 truth.h5 --geometry frame.h5
    """
    from tightframe_cli.commands.eval import evaluate_files

    report = evaluate_files(result, truth, geometry, labels, options, EstimatorOptions(sigma=sigma), values=values)
    if json:
        print_json(report)
        return
    items = list(_errors(report) if "mse" in report else _classes(report))
    if report.get("oracle"):
        items += _oracle(report["oracle"])
    if report.get("decay"):
        items += _decay(report["decay"])
    print_report(items)


def _by_signal(report: dict[str, Any], **titles: str) -> Item:
    """A row for each signal, if there are a few, and one for all."""
    rows = [*(report["signals"] if 1 < len(report["signals"]) <= MOST_ROWS else ()), report | {"name": "overall"}]
    rows += [report[kind] | {"name": f"{kind} points"} for kind in ("filled", "given") if kind in report]
    return [("Signal", *titles.values()), *((row["name"], *(row[key] for key in titles)) for row in rows)]


def _errors(report: dict[str, Any]) -> Iterator[Item]:
    yield _by_signal(report, scored="Points", mse="MSE", rmse="RMSE", mae="MAE", snr_db="SNR (dB)")


def _classes(report: dict[str, Any]) -> Iterator[Item]:
    yield _by_signal(report, scored="Points", errors="Errors", error_rate="Error rate")
    classes, unclassified = report["classes"], report["unclassified"]
    if len(classes) > MOST_ROWS:
        yield f"The confusion table of {len(classes):,} classes is left to --json."
        return
    rows = [["True \\ estimated", *classes, "(none)"]]
    rows += [
        [name, *counts, lost] for name, counts, lost in zip(classes, report["confusion"], unclassified, strict=True)
    ]
    yield [row if any(unclassified) else row[:-1] for row in rows]


def _oracle(oracle: dict[str, Any]) -> Iterator[Item]:
    titles = {
        "squared_error": "Achieved by this result",
        "oracle_bound": "Oracle bound OB(f), equation 21",
        "universal_error": f"Soft threshold at the universal t = {oracle['universal_threshold']:.2f}",
        "theorem_bound": "Its bound, Theorem 4.1",
    }
    mean = f"; means of {len(oracle['signals']):,} signals" if len(oracle["signals"]) > 1 else ""
    yield f"In the {oracle['frame']} frame, with σ = {oracle['sigma']:.4g}{mean}:"
    yield [("Squared error", "Sum", "Per point"), *((titles[k], oracle[k], oracle[k] / oracle["n"]) for k in titles)]
    noise = (
        "the kept values" if oracle["noise"] == "kept" else "simulated noise (denoise --keep-coefficients keeps yours)"
    )
    yield f"Soft thresholding, on {noise}:"
    curves = {"MSE in the frame": oracle["curve"], "in the eigenbasis": oracle.get("eigenbasis_curve")}
    curves = {title: curve for title, curve in curves.items() if curve}
    yield [("t", *curves), *zip((f"{t:.2f}" for t in oracle["thresholds"]), *curves.values(), strict=True)]


def _decay(signals: list[dict[str, Any]]) -> Iterator[Item]:
    by_level: dict[int, list[dict[str, Any]]] = {}
    for signal in signals:
        for level in signal["levels"]:
            by_level.setdefault(level["level"], []).append(level)
    yield "Decay of the truth's Haar coefficients" + (", averaged:" if len(signals) > 1 else ":")
    yield [("Level", "Wavelets", "Share of the points", "Mean |coefficient|")] + [
        (level, rows[0]["count"], fmean(row["measure"] for row in rows), fmean(row["coefficient"] for row in rows))
        for level, rows in sorted(by_level.items())
    ]
    yield [("Signal", "Hölder exponent"), *((signal["name"], signal["exponent"]) for signal in signals)]
