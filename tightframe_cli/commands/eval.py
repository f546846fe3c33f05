"""The `eval` command: from a result and its truth to a report of plain numbers, lists and dictionaries."""

import logging
import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from tightframe_cli.arrays import Floats, Mask
from tightframe_cli.commands.comparison import Comparison, aligned, column_names, open_comparison, timed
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
READING = {"id", "time", "missing", "keep", "transpose", "encoding"}


def evaluate_files(
    result: str,
    truth: str,
    geometry: str | None,
    labels: str | None,
    options: GeometryOptions,
    noise: EstimatorOptions,
    output: str = "-",
    values: str | None = None,
) -> Report:
    """`output` is where the caller will put the report, which must not be an input."""
    if labels and values:
        raise InputError("--labels is for classes, and --values for numbers; give one of them")
    texts = [result, truth, *filter(None, (labels, values))]
    with ExitStack() as stack:
        if geometry:
            start, sources = stack.enter_context(open_geometry(output, options, geometry, *texts))
        else:
            for group in (options.graph, options.frame, noise):
                group.allow_only((), "eval without --geometry")
            options.reading.allow_only(READING, "eval without --geometry")
            replace(options, cache_dir=None).allow_only({"graph", "frame", "reading"}, "eval without --geometry")
            sources = stack.enter_context(open_sources(output, *texts))
        pair = stack.enter_context(open_comparison(sources[0], sources[1], options.reading, as_classes=bool(labels)))
        if pair.result.classes is None:
            filled = pair.result.fields.get("filled")
            if values:
                reading = timed(options.reading, pair.result)
                given = stack.enter_context(open_columns(sources[2], "values", reading, pair.result.rows))
                filled = _is_missing(aligned(given, pair.result))
            report = _score_values(pair, filled)
        elif values:
            raise InputError(f"--values has no effect on {pair.source}, which holds classes; see --labels")
        else:
            noise.allow_only((), "classes")
            labelled = pair.result.labelled
            if labels:
                given = stack.enter_context(open_columns(sources[2], "labels", options.reading, pair.result.rows, True))
                labelled = _has_label(aligned(given, pair.result))
            report = _score_classes(pair, labelled)
        if geometry:
            from tightframe_cli.commands.assessment import assess  # it imports every frame and estimator

            assert not isinstance(noise.sigma, str)
            report |= assess(pair, start, noise.sigma)
    return report


def _score_values(pair: Comparison, filled: Callable[[slice], Floats] | None) -> Report:
    """Points that had a reading are easier than those that were filled, so each kind also gets its own score."""
    by_block: list[Floats] = []
    kinds: dict[str, list[Floats]] = {"filled": [], "given": []}
    for block in pair.blocks("Scoring"):
        estimate, truth = pair.result.read(block), pair.truth.read(block)
        by_block.append(error_sums(estimate, truth))
        if filled:
            is_filled = filled(block) != 0
            kinds["filled"].append(error_sums(estimate, np.where(is_filled, truth, np.nan)))
            kinds["given"].append(error_sums(estimate, np.where(is_filled, np.nan, truth)))
    sums = np.vstack(by_block)
    overall = Errors.of(sums.sum(axis=0))
    if not overall.scored:
        raise InputError(f"no point has a value in both {pair.source} and {pair.truth.origin}; check the selectors")
    if overall.unfilled:
        log.warning("%s points have a truth and no estimate; they are not scored", f"{overall.unfilled:,}")
    names = column_names(pair.result)
    signals = [{"name": names[i]} | asdict(Errors.of(row)) for i, row in enumerate(sums)]
    apart = {kind: asdict(Errors.of(np.vstack(parts).sum(axis=0))) for kind, parts in kinds.items() if parts}
    return asdict(overall) | apart | {"signals": signals}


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


def _is_missing(values: Columns) -> Callable[[slice], Floats]:
    return lambda block: np.isnan(values.read(block)).astype(float)


def _has_label(labels: Columns) -> Callable[[slice], Mask]:
    return lambda block: labels.read(block) >= 0
