"""`classify`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tightframe_cli.api.arguments import Joined, builder_of, is_pandas
from tightframe_cli.api.calls import library_call
from tightframe_cli.api.job import Placement
from tightframe_cli.api.stages import Builder
from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.classification import classify as classification
from tightframe_cli.errors import InputError
from tightframe_cli.frames.haar import HaarFrame
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.options import FrameKind, Method


@dataclass(frozen=True)
class ClassifyResult:
    estimate: Any
    classes: Any
    scores: Any
    labelled: Any


@dataclass(frozen=True)
class Classifier:
    """All that a worker needs to classify a block of columns."""

    graph: Graph
    frame: HaarFrame
    placement: Placement
    classes: int
    method: Method
    seed: int
    options: dict[str, Any]  # as they were resolved
    fingerprint: str  # of the frame

    @classmethod
    def on(cls, builder: Builder, positions: Indices, rows: int, classes: int, method: Method) -> "Classifier":
        stage = builder.build({FrameKind.HAAR}, "classify")
        assert stage.haar
        graph, seed = stage.graph.content, builder.seed
        options = stage.graph.options | stage.haar.options | {"method": method, "seed": seed}
        placement = Placement(positions[graph.order], rows)
        return cls(graph, stage.haar.content, placement, classes, method, seed, options, stage.haar.fingerprint)

    def __call__(self, labels: Indices) -> tuple[Indices, Floats]:
        """Class numbers and scores by row, from class numbers (rows, columns) in which -1 is no label."""
        by_vertex = self.placement.to_vertices(labels)
        found = classification.classify(self.graph, self.frame, by_vertex, self.classes, self.method, self.seed)
        scores = self.placement.to_rows(found, np.nan)
        labelled = labels >= 0
        scores[labelled] = labels[labelled][:, None] == np.arange(self.classes)
        return np.where(np.isnan(scores[..., 0]), -1, scores.argmax(axis=2)), scores


@library_call
def classify(geometry: Any, labels: Any, **options: Any) -> ClassifyResult:
    """Give every point a class, from `labels`, (n,) or (n, columns), in which None, NaN and "" mean no label."""
    method = Method(options.pop("method", Method.AUTO))
    builder = builder_of(geometry, options)
    joined = Joined.of(labels, builder.rows, "labels")
    table = joined.table.astype(object).where(joined.table.notna(), None) if is_pandas(labels) else joined.table
    given = np.asarray(table, object).reshape(len(table), -1)
    labelled = ~((given != given) | np.equal(given, None) | (given == ""))  # type: ignore[call-overload]
    classes, numbers = np.unique(np.array(given[labelled].tolist()), return_inverse=True)
    if len(classes) < 2:
        raise InputError("labels must hold at least two classes")
    codes = np.full(given.shape, -1)
    codes[labelled] = numbers
    estimate, scores = Classifier.on(builder, joined.positions, len(codes), len(classes), method)(codes)
    names = (
        np.append(classes.astype(float), np.nan) if classes.dtype.kind in "fiu" else np.array([*classes.tolist(), None])
    )
    scores = scores[:, 0] if np.ndim(labels) == 1 else scores
    return ClassifyResult(joined.restored(names[estimate]), classes, scores, joined.restored(labelled))
