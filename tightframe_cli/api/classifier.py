"""From a geometry and options to classes in the caller's row order: what the function and the command share."""

import logging
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tightframe_cli.api.job import Placement
from tightframe_cli.api.stages import Builder
from tightframe_cli.arrays import Floats, Indices, Mask
from tightframe_cli.classification.classify import classify
from tightframe_cli.classification.features import reason_to_keep, standardized
from tightframe_cli.classification.options import ClassifyOptions
from tightframe_cli.classification.suggestions import suggest
from tightframe_cli.errors import InputError
from tightframe_cli.execution import parallel
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.frames.haar import HaarFrame
from tightframe_cli.geometry import Geometry, Stage
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.options import FrameKind, Metric

log = logging.getLogger(__name__)

WORKING_COPIES = 4  # of a column's scores in float32, at the most


@dataclass(frozen=True)
class Classified:
    """The result for a block of columns. Each array is (rows, columns), and `scores` has a last axis over classes."""

    estimate: Indices  # -1 for no class
    scores: Floats
    labelled: Mask
    confidence: Floats
    suspect: Mask
    suggested: Mask | None


@dataclass(frozen=True)
class Classifier:
    """All that a worker needs to classify a block of columns."""

    graph: Graph
    frame: HaarFrame
    placement: Placement
    classes: int
    asked: ClassifyOptions
    seed: int
    options: dict[str, Any]  # as they were resolved
    fingerprint: str  # of the frame

    @classmethod
    def on(cls, builder: Builder, positions: Indices, rows: int, classes: int, asked: ClassifyOptions) -> "Classifier":
        builder, is_standardized = _with_features(builder, asked.standardize)
        stage = builder.build({FrameKind.HAAR}, "classify")
        assert stage.haar
        graph, seed = stage.graph.content, builder.seed
        options = stage.graph.options | stage.haar.options | replace(asked, standardize=is_standardized).given()
        placement = Placement(positions[graph.order], rows)
        frame = stage.haar
        return cls(graph, frame.content, placement, classes, asked, seed, options | {"seed": seed}, frame.fingerprint)

    def __call__(self, labels: Indices) -> Classified:
        """From class numbers (rows, columns) in which -1 is no label. A row that is no vertex keeps its label."""
        columns, rows = labels.shape[1], self.placement.rows
        at_work = min(columns, parallel.thread_count()) * (WORKING_COPIES * self.classes + len(self.frame.trees))
        needed = len(labels) * (8 * columns * self.classes + 4 * at_work)
        require_memory(
            needed, f"scoring {self.classes:,} classes", "use fewer, or denoise if the labels are quantities"
        )
        labelled = labels >= 0
        suggested = np.zeros_like(labelled) if self.asked.suggest else None
        scores = np.zeros((*labels.shape, self.classes))  # its pages take no memory until they are written
        result = Classified(labels.copy(), scores, labelled, labelled * 1.0, np.zeros_like(labelled), suggested)

        def fill(column: int) -> None:
            given = labels[rows, column]
            found = classify(self.graph, self.frame, given, self.asked.method, self.seed)
            result.confidence[rows, column], result.suspect[rows, column] = found.confidence, found.suspect
            if len(found.present):
                is_reached = ~np.isnan(found.scores[:, 0])
                result.estimate[rows, column] = np.where(is_reached, found.present[found.scores.argmax(axis=1)], -1)
                scores[rows[:, None], column, found.present] = found.scores
            if suggested is not None:
                known, count = np.flatnonzero(given >= 0), self.asked.suggest or 0
                suggested[rows[suggest(self.frame.trees, known, 1 - found.confidence, count, self.seed)], column] = True

        parallel.map_all(fill, range(columns))
        scores[*np.nonzero(labelled), labels[labelled]] = 1
        scores[result.estimate < 0] = np.nan
        scores /= scores.sum(axis=2, keepdims=True)  # to the digits of float64
        result.estimate[result.confidence < (self.asked.min_confidence or 0)] = -1
        return result


def require_two_classes(labels: Indices, first: int, total: int, names: Any, source: object) -> None:
    """Refuse a column with fewer. `labels` is a block that starts at column `first`, of so many in all."""
    for number, column in enumerate(labels.T, first):
        if (count := len(np.unique(column[column >= 0]))) < 2:
            which = source if total == 1 else f"column {number + 1 if names is None else names[number]} of {source}"
            has = "a single class" if count else "no labels"
            raise InputError(
                f"{which} has {has}; label points of at least two classes, or ask which to label with --suggest"
            )


def _with_features(builder: Builder, asked: bool | None) -> tuple[Builder, bool]:
    """The builder on standardised points if that is asked or called for, and whether it is."""
    content, options = builder.content, builder.options.graph
    if isinstance(content, Stage):
        graph = content.graph.content
        is_open = graph.metric == Metric.EUCLIDEAN and content.graph.options and asked is None
        if is_open and graph.points is not None and not reason_to_keep(Geometry(content.rows, graph.points)):
            log.warning(
                "%s was built on columns whose spreads are far apart; if they are features in unlike units, "
                "give the points themselves, which classify standardises",
                builder.source,
            )
    if isinstance(content, Stage) or content.points is None or (content.adjacency is not None and not options.given()):
        if asked:
            raise InputError(f"--standardize has no effect on {builder.source}, which holds a graph; give the points")
        return builder, False
    if asked and (options.metric or (Metric.HAVERSINE if content.lonlat else None)) == Metric.HAVERSINE:
        raise InputError(
            "--standardize cannot apply to longitude and latitude; leave it out, or use --metric euclidean"
        )
    if asked is not None:
        reason = None if asked else "as asked"
    elif options.epsilon or options.bandwidth or options.metric not in (None, Metric.EUCLIDEAN):
        reason = "since the graph's options refer to them"
    else:
        reason = (found := reason_to_keep(content)) and f"since {found}; --standardize gives them equal weight"
    if reason:
        log.info("Columns: left as they are, %s", reason)
        return builder, False
    why = "as asked" if asked else "since they seem to be features in unlike units; --no-standardize leaves them"
    log.info("Columns: standardised, %s", why)
    return replace(builder, content=replace(content, points=standardized(content.points), lonlat=False)), True
