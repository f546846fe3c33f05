"""The `classify` command, from files to a file."""

import logging
from collections import Counter
from dataclasses import dataclass

import numpy as np

from tightframe_cli.arrays import Indices
from tightframe_cli.classification.classify import classify
from tightframe_cli.commands.columns import ColumnJob, Placement, open_job
from tightframe_cli.commands.inputs import open_geometry
from tightframe_cli.errors import InputError
from tightframe_cli.fingerprints import column_digests
from tightframe_cli.frames.haar import HaarFrame
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.io.inputs import describe_match, match_rows, open_columns
from tightframe_cli.io.model import Columns, ResultBlock
from tightframe_cli.io.options import GeometryOptions, JobOptions
from tightframe_cli.options import FrameKind, Method

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ClassifyBlock:
    """All that a worker needs to classify a block of columns."""

    graph: Graph
    frame: HaarFrame
    placement: Placement
    classes: int
    method: Method
    seed: int

    def __call__(self, labels: Indices) -> ResultBlock:
        by_vertex = self.placement.to_vertices(labels)
        found = classify(self.graph, self.frame, by_vertex, self.classes, self.method, self.seed)
        scores = self.placement.to_rows(found, np.nan)
        labelled = labels >= 0
        scores[labelled] = labels[labelled][:, None] == np.arange(self.classes)
        estimate = np.where(np.isnan(scores[..., 0]), -1, scores.argmax(axis=2))
        return ResultBlock(estimate, scores=scores, labelled=labelled, digests=column_digests(labels))


def classify_files(geometry: str, labels: str, options: GeometryOptions, method: Method, job: JobOptions) -> None:
    with (
        open_job(job),
        open_geometry(job.output, options, geometry, labels) as (start, [source]),
        open_columns(source, "labels", options.reading, start.rows, as_labels=True) as unmatched,
    ):
        columns, positions = match_rows(start.rows, unmatched)
        classes = _count_classes(columns, str(source))
        rows = f"{columns.rows.count:,} rows, {describe_match(start.rows, unmatched)}"
        log.info("Read: %s column(s) of labels on %s; %s classes", columns.count, rows, classes)
        stage = start.build({FrameKind.HAAR}, "classify")
        assert stage.haar
        graph = stage.graph.content
        placement = Placement(positions[graph.order], columns.rows.count)
        compute = ClassifyBlock(graph, stage.haar.content, placement, classes, method, start.seed)
        counts = Counter[str]()

        def read(block: slice) -> Indices:
            labels = columns.read(block)
            _require_two_classes(labels, block, columns, str(source))
            return labels

        def watch(block: ResultBlock) -> None:
            assert block.labelled is not None
            counts.update(given=int(block.labelled.sum()), unreached=int(np.sum(block.estimate < 0)))
            counts.update(complete=int(block.labelled.all(axis=0).sum()))

        resolved = stage.graph.options | stage.haar.options | {"method": method, "seed": start.seed}
        width = int(np.clip(2**22 // (graph.size * classes), 1, 16))
        ColumnJob(columns, source, job, options.reading).run(
            read, compute, width, resolved, stage.haar.fingerprint, watch
        )
    log.info("Method: %s, from %s labels", method, f"{counts['given']:,}")
    if counts["complete"]:
        log.warning(
            "%s column(s) have a label at every point, which leaves nothing to classify; "
            "if a class such as -1 or Unknown means no label, name it with --missing",
            counts["complete"],
        )
    if counts["unreached"]:
        log.warning("%s points are left without a class: no label lies in their component", f"{counts['unreached']:,}")


def _count_classes(columns: Columns, name: str) -> int:
    classes = [] if columns.classes is None else columns.classes.tolist()
    if not classes:
        raise InputError(f"{name} has no labels; give a class to at least two points, and leave the others empty")
    if len(classes) == 1:
        raise InputError(f"{name} has a single class, {classes[0]}; label points of at least two classes")
    return len(classes)


def _require_two_classes(labels: Indices, block: slice, columns: Columns, name: str) -> None:
    for number, column in enumerate(labels.T, block.start):
        if (count := len(np.unique(column[column >= 0]))) < 2:
            which = number + 1 if columns.names is None else columns.names[number]
            has = "a single class" if count else "no labels"
            raise InputError(f"column {which} of {name} has {has}; label points of two classes, or select the others")
