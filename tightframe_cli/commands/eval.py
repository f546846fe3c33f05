"""The `eval` command: from a result and its truth to a report of plain numbers, lists and dictionaries."""

import logging
import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from tightframe_cli.arrays import Mask
from tightframe_cli.commands.comparison import Comparison, aligned, column_names, open_comparison
from tightframe_cli.commands.inputs import open_geometry, open_sources
from tightframe_cli.errors import InputError
from tightframe_cli.evaluation.scores import Errors, confusion, error_sums
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.io.classes import as_texts, encode
from tightframe_cli.io.inputs import open_columns
from tightframe_cli.io.model import Columns
from tightframe_cli.io.options import GeometryOptions
from tightframe_cli.options import EstimatorOptions

log = logging.getLogger(__name__)

Report = dict[str, Any]


def evaluate_files(
    result: str,
    truth: str,
    geometry: str | None,
    labels: str | None,
    options: GeometryOptions,
    noise: EstimatorOptions,
    output: str = "-",
) -> Report:
    """`output` is where the caller will put the report, which must not be an input."""
    texts = [result, truth, *([labels] if labels else [])]
    with ExitStack() as stack:
        if geometry:
            start, sources = stack.enter_context(open_geometry(output, options, geometry, *texts))
        else:
            for group in (options.graph, options.frame, noise):
                group.allow_only((), "eval without --geometry")
            options.reading.allow_only({"id", "missing", "transpose", "encoding"}, "eval without --geometry")
            replace(options, cache_dir=None).allow_only({"graph", "frame", "reading"}, "eval without --geometry")
            sources = stack.enter_context(open_sources(output, *texts))
        pair = stack.enter_context(open_comparison(sources[0], sources[1], options.reading, as_classes=bool(labels)))
        if pair.result.classes is None:
            report = _score_values(pair)
        else:
            noise.allow_only((), "classes")
            labelled = pair.result.labelled
            if labels:
                given = stack.enter_context(open_columns(sources[2], "labels", options.reading, pair.result.rows, True))
                labelled = _has_label(aligned(given, pair.result))
            report = _score_classes(pair, labelled)
        if geometry:
            from tightframe_cli.commands.assessment import assess  # it imports every frame and estimator

            report |= assess(pair, start, noise.sigma)
    return report


def _score_values(pair: Comparison) -> Report:
    sums = np.vstack([error_sums(pair.result.read(block), pair.truth.read(block)) for block in pair.blocks("Scoring")])
    overall = Errors.of(sums.sum(axis=0))
    if not overall.scored:
        raise InputError(f"no point has a value in both {pair.source} and {pair.truth.origin}; check the selectors")
    if overall.unfilled:
        log.warning("%s points have a truth and no estimate; they are not scored", f"{overall.unfilled:,}")
    names = column_names(pair.result)
    return asdict(overall) | {"signals": [{"name": names[i]} | asdict(Errors.of(row)) for i, row in enumerate(sums)]}


def _score_classes(pair: Comparison, labelled: Callable[[slice], Mask] | None) -> Report:
    """Only the points that had no label count, and one that was given no class counts as wrong."""
    assert pair.result.classes is not None
    assert pair.truth.classes is not None
    estimated, true = as_texts(pair.result.classes), as_texts(pair.truth.classes)
    if set(estimated).isdisjoint(true):
        raise InputError(f"{pair.source} and {pair.truth.origin} have no class in common; give the true classes")
    if labelled is None:
        log.warning("%s does not say which labels were given, so all points are scored; see --labels", pair.source)
    classes = np.array(list(dict.fromkeys([*true, *estimated])), object)
    require_memory(50.0 * len(classes) ** 2, f"a table of {len(classes):,} classes", "give classes, not values")
    recode = np.append(encode(estimated, classes), -1)
    table, signals, names = np.zeros((len(classes), len(classes) + 1), int), [], iter(column_names(pair.result))
    for block in pair.blocks("Scoring"):
        estimates, truths = recode[pair.result.read(block)], pair.truth.read(block)
        counted = (truths >= 0) & (~labelled(block) if labelled else True)
        for estimate, truth, rows in zip(estimates.T, truths.T, counted.T, strict=True):
            signals.append({"name": next(names)} | _rate(int(np.sum(estimate[rows] != truth[rows])), int(rows.sum())))
        table += confusion(estimates[counted], truths[counted], len(classes))
    if not (scored := int(table.sum())):
        raise InputError(f"every point with a class in {pair.truth.origin} had its label given; none is left to score")
    counts = {"classes": classes.tolist(), "confusion": table[:, :-1].tolist(), "unclassified": table[:, -1].tolist()}
    return _rate(scored - int(table.trace()), scored) | counts | {"signals": signals}


def _rate(errors: int, scored: int) -> Report:
    return {"scored": scored, "errors": errors, "error_rate": errors / scored if scored else math.nan}


def _has_label(labels: Columns) -> Callable[[slice], Mask]:
    return lambda block: labels.read(block) >= 0
