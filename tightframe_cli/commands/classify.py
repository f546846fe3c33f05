"""The `classify` command, from files to a file."""

import logging
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import tee
from typing import Any

import numpy as np

from tightframe_cli.api.classifier import Classified, Classifier, require_two_classes
from tightframe_cli.api.job import spans
from tightframe_cli.api.stages import Builder
from tightframe_cli.arrays import Indices, Mask
from tightframe_cli.classification.options import ClassifyOptions
from tightframe_cli.commands.columns import open_job, write_columns
from tightframe_cli.commands.inputs import open_geometry, result_header
from tightframe_cli.denoising.method import Blocking
from tightframe_cli.errors import InputError
from tightframe_cli.execution import parallel
from tightframe_cli.fingerprints import column_digests
from tightframe_cli.io.inputs import describe_match, match_rows, open_columns
from tightframe_cli.io.model import Columns, ResultBlock, Source
from tightframe_cli.io.options import GeometryOptions, JobOptions

log = logging.getLogger(__name__)

BLOCK, WIDEST = 2**22, 16  # scores and columns in a task
MOST_NAMED = 20  # rows in a line of the summary


def classify_files(
    geometry: str, labels: str | None, options: GeometryOptions, asked: ClassifyOptions, job: JobOptions
) -> None:
    if labels is None and not asked.suggest:
        raise InputError("LABELS is missing; give a file of labels, or ask which points to label with --suggest")
    with open_job(job) as workers, _open_labels(job.output, geometry, labels, options) as opened:
        builder, source, columns, positions = opened
        classes = 0 if columns.classes is None else len(columns.classes)

        def read(block: slice) -> Indices:
            codes = columns.read(block).astype(np.intp)
            if not asked.suggest:
                require_two_classes(codes, block.start, columns.count, columns.names, source)
            return codes

        if classes < 2:
            read(slice(0, 1))  # to refuse it before the trees are grown
        classifier = Classifier.on(builder, positions, columns.rows.count, classes, asked)
        summary = Summary(columns, asked)

        def compute(own: range) -> Iterator[ResultBlock]:
            blocking = Blocking(int(np.clip(BLOCK // (classifier.graph.size * max(classes, 1)), 1, WIDEST)))
            tasks = spans(own, columns.count, blocking, workers.count if workers else parallel.thread_count())
            to_classify, to_keep = tee(read(span.read) for span in tasks)
            answers = parallel.ordered_map(classifier, to_classify, len(tasks), "Columns", workers)
            for found, given in zip(answers, to_keep, strict=True):
                summary.add(found)
                yield ResultBlock(**vars(found), digests=column_digests(given.astype(float)))

        header = result_header(builder, columns, classifier.options, classifier.fingerprint)
        header = replace(header, shown=("confidence", "suspect", *["suggested"] * bool(asked.suggest)))
        write_columns(header, compute, source, job, options.reading)
    summary.report()


@contextmanager
def _open_labels(
    output: str, geometry: str, labels: str | None, options: GeometryOptions
) -> Iterator[tuple[Builder, Source, Columns, Indices]]:
    """The geometry, the labels with their file, and the row of each point. Without a file, no point has a label."""
    with open_geometry(output, options, geometry, *[labels] if labels else []) as (builder, sources):
        rows = builder.rows
        if not sources:
            assert isinstance(builder.source, Source)
            empty = Columns(rows, 1, lambda _: np.full((rows.count, 1), -1.0), flat=True, classes=np.zeros(0))
            yield builder, builder.source, empty, np.arange(rows.count)
            return
        with open_columns(sources[0], "labels", options.reading, rows, as_labels=True) as unmatched:
            columns, positions = match_rows(rows, unmatched)
            read = f"{columns.count:,} column(s) of labels on {columns.rows.count:,} rows"
            classes = 0 if columns.classes is None else len(columns.classes)
            log.info("Read: %s, %s; %s classes", read, describe_match(rows, unmatched), classes)
            yield builder, sources[0], columns, positions


@dataclass
class Summary:
    """Totals over the columns. With a single column, the suspect and the suggested rows are named."""

    columns: Columns
    asked: ClassifyOptions
    totals: Counter[str] = field(default_factory=Counter)
    confidence: float = 0.0  # summed over the points that got a class
    named: dict[str, str] = field(default_factory=dict)

    def add(self, found: Classified) -> None:
        new, unreached = ~found.labelled & (found.estimate >= 0), np.isnan(found.scores[..., :1]).all(axis=2)
        masks: dict[str, Any] = {
            "given": found.labelled,
            "new": new,
            "unreached": unreached & found.labelled.any(axis=0),
            "unsure": (found.estimate < 0) & ~unreached,
            "complete": found.labelled.all(axis=0),
            "suspect": found.suspect,
            "suggested": np.zeros(0, bool) if found.suggested is None else found.suggested,
        }
        self.totals.update({name: int(mask.sum()) for name, mask in masks.items()})
        self.confidence += float(found.confidence[new].sum())
        if self.columns.count == 1:
            self.named = {name: self._rows(masks[name]) for name in ("suspect", "suggested")}

    def report(self) -> None:
        totals = {name: f"{count:,}" for name, count in self.totals.items() if count}
        log.info("Method: %s, from %s labels", self.asked.method, totals.get("given", "no"))
        if "new" in totals:
            mean = self.confidence / self.totals["new"]
            log.info("Confidence: %.2f on average, over the %s points that got a class", mean, totals["new"])
        if "unsure" in totals:
            log.info(
                "Left unlabelled: %s points with a confidence under %g", totals["unsure"], self.asked.min_confidence
            )
        if "suspect" in totals:
            rows = self.named.get("suspect", "")
            log.info("Suspect: %s label(s) that the others contradict, and that are kept%s", totals["suspect"], rows)
        if self.asked.suggest:
            log.info(
                "Suggested: %s point(s) to label%s", totals.get("suggested", "no"), self.named.get("suggested", "")
            )
        if "complete" in totals:
            log.warning(
                "%s column(s) have a label at every point, which leaves nothing to classify; "
                "if a class such as -1 or Unknown means no label, name it with --missing",
                totals["complete"],
            )
        if "unreached" in totals:
            log.warning("%s points are left without a class: no label lies in their component", totals["unreached"])

    def _rows(self, marked: Mask) -> str:
        rows, ids = np.flatnonzero(marked), self.columns.rows.ids
        names = ", ".join(map(str, rows[:MOST_NAMED] + 1 if ids is None else ids[rows[:MOST_NAMED]]))
        return f": {'row(s) ' if ids is None else ''}{names}{', ...' * (len(rows) > MOST_NAMED)}" if names else ""
