"""The `classify` command, from files to a file."""

import logging
from collections import Counter
from collections.abc import Iterator
from itertools import tee

import numpy as np

from tightframe_cli.api.classify import Classifier
from tightframe_cli.api.job import spans
from tightframe_cli.arrays import Indices
from tightframe_cli.commands.columns import open_job, write_columns
from tightframe_cli.commands.inputs import open_geometry, result_header
from tightframe_cli.denoising.method import Blocking
from tightframe_cli.errors import InputError
from tightframe_cli.execution import parallel
from tightframe_cli.fingerprints import column_digests
from tightframe_cli.io.inputs import describe_match, match_rows, open_columns
from tightframe_cli.io.model import Columns, ResultBlock
from tightframe_cli.io.options import GeometryOptions, JobOptions
from tightframe_cli.options import Method

log = logging.getLogger(__name__)


def classify_files(geometry: str, labels: str, options: GeometryOptions, method: Method, job: JobOptions) -> None:
    with (
        open_job(job) as workers,
        open_geometry(job.output, options, geometry, labels) as (builder, [source]),
        open_columns(source, "labels", options.reading, builder.rows, as_labels=True) as unmatched,
    ):
        columns, positions = match_rows(builder.rows, unmatched)
        classes = _count_classes(columns, str(source))
        rows = f"{columns.rows.count:,} rows, {describe_match(builder.rows, unmatched)}"
        log.info("Read: %s column(s) of labels on %s; %s classes", columns.count, rows, classes)
        classifier = Classifier.on(builder, positions, columns.rows.count, classes, method)
        counts = Counter[str]()

        def read(block: slice) -> Indices:
            labels = columns.read(block)
            _require_two_classes(labels, block, columns, str(source))
            return labels

        def compute(own: range) -> Iterator[ResultBlock]:
            blocking = Blocking(int(np.clip(2**22 // (classifier.graph.size * classes), 1, 16)))
            tasks = spans(own, columns.count, blocking, workers.count if workers else parallel.thread_count())
            to_classify, to_keep = tee(read(span.read) for span in tasks)
            answers = parallel.ordered_map(classifier, to_classify, len(tasks), "Columns", workers)
            for (estimate, scores), given in zip(answers, to_keep, strict=True):
                labelled = given >= 0
                counts.update(given=int(labelled.sum()), unreached=int(np.sum(estimate < 0)))
                counts.update(complete=int(labelled.all(axis=0).sum()))
                yield ResultBlock(estimate, scores=scores, labelled=labelled, digests=column_digests(given))

        header = result_header(builder, columns, classifier.options, classifier.fingerprint)
        write_columns(header, compute, source, job, options.reading)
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
