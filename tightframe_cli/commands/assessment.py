"""`eval --geometry`: what a frame allows for the true signals, beside what the result achieved."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from tightframe_cli.api.stages import Builder, frames_asked
from tightframe_cli.arrays import Floats
from tightframe_cli.commands.comparison import Comparison, column_names, reader_by_row
from tightframe_cli.denoising.centring import component_means
from tightframe_cli.denoising.paper.rules import universal_threshold
from tightframe_cli.errors import InputError
from tightframe_cli.evaluation.decay import coefficient_decay
from tightframe_cli.evaluation.oracle import THRESHOLDS, Trial, oracle_bound, theorem_bound, threshold_curve
from tightframe_cli.execution import parallel
from tightframe_cli.frames.exact import ExactFrame
from tightframe_cli.geometry import Stage
from tightframe_cli.io import hdf5
from tightframe_cli.io.classes import as_texts
from tightframe_cli.io.model import Columns, ResultHeader, Source
from tightframe_cli.io.store import own_result
from tightframe_cli.options import FrameKind, Method, Noise

log = logging.getLogger(__name__)


def assess(pair: Comparison, start: Builder, sigma: float | None) -> dict[str, Any]:
    """The report's `oracle`, where a noise level is known, and its `decay`, for a Haar frame."""
    report: dict[str, Any] = {}
    with _open_if_own(pair.source) as (header, read):
        is_classes = pair.result.classes is not None
        stage = _with_frames(start, is_classes, header.options.get("method") if header else None)
        if not is_classes and (read or sigma is not None):
            report["oracle"] = _Oracle(pair, stage, header, read, sigma, start.seed).report()
        elif not stage.haar:
            raise InputError(f"{pair.source} does not hold the noise level, which the oracle bound needs; give --sigma")
    if stage.haar:
        frame, signals = stage.haar.content, _true_signals(pair.truth, stage)
        report["decay"] = [{"name": name} | asdict(coefficient_decay(frame, signal)) for name, signal in signals]
    return report


class _Signal(NamedTuple):
    """One column, by vertex."""

    estimate: Floats
    truth: Floats
    noisy: Floats
    sigma: float
    coefficients: Floats | None


@dataclass(frozen=True)
class _Oracle:
    """`header` and `read` are there for a result in tightframe's own format."""

    pair: Comparison
    stage: Stage
    header: ResultHeader | None
    read: own_result.BlockReader | None
    sigma: float | None
    seed: int

    def report(self) -> dict[str, Any]:
        """Each signal's figures, and their means."""
        options = self.header.options if self.header else {}
        if options.get("noise") == Noise.POISSON:
            log.warning("the bounds are for Gaussian noise of one level, and only a rough guide for counts")
        if options.get("method") in (Method.FRAME, Method.HAAR) and not self.is_own_frame:
            log.warning("%s was made with another frame than the one that the bounds are for", self.pair.source)
        n, names = self.stage.graph.content.size, column_names(self.pair.result)
        signals = parallel.ordered_map(self._figures, self._signals(), len(names), "Oracle bounds")
        known = [(name, figures) for name, figures in zip(names, signals, strict=True) if figures]
        if len(known) < len(names):
            log.warning("%s signal(s) have gaps, and so no oracle bound", f"{len(names) - len(known):,}")
        if not known:
            return {}
        means = {key: np.mean([figures[key] for _, figures in known], axis=0).tolist() for key in known[0][1]}
        setting = {"frame": self.kind, "n": n, "noise": "kept" if self.has_values else "simulated"}
        thresholds = {"universal_threshold": universal_threshold(n), "thresholds": THRESHOLDS.tolist()}
        return setting | thresholds | means | {"signals": [{"name": name} | figures for name, figures in known]}

    @property
    def kind(self) -> FrameKind:
        """The frame that made the result, if the stage has it."""
        haar_made_it = self.header and self.header.options.get("method") == Method.HAAR and self.stage.haar
        return FrameKind.HAAR if haar_made_it or not self.stage.spectral else FrameKind.SPECTRAL

    @property
    def is_own_frame(self) -> bool:
        return bool(self.header and self.header.frame_fingerprint == self.stage.parts()[self.kind].fingerprint)

    @property
    def has_values(self) -> bool:
        return bool(self.header and self.header.options.get("keep-coefficients"))

    def _signals(self) -> Iterator[_Signal]:
        """Where the result did not keep the noisy values, fresh noise stands in."""
        result, stage, graph = self.pair.result, self.stage, self.stage.graph.content
        estimates, truths = _reader_by_vertex(result, stage), _reader_by_vertex(self.pair.truth, stage)
        numbers = replace(result, read=lambda _: np.arange(result.rows.count, dtype=float)[:, None])
        rows = np.nan_to_num(_reader_by_vertex(numbers, stage)(slice(0, 1))[:, 0]).astype(int)  # of the result
        reusable = self.is_own_frame and self.header and self.header.options.get("noise") != Noise.POISSON
        fields = ["sigma", "values", *["coefficients"] * bool(reusable)]
        for column, number in zip(parallel.slices(result.count, 1), self.pair.numbers.tolist(), strict=True):
            stored = self.read(slice(number, number + 1), fields) if self.read else None
            sigma = float(stored.sigma[0]) if self.sigma is None and stored and stored.sigma is not None else self.sigma
            assert sigma is not None
            truth, kept = truths(column), stored.coefficients if stored else None
            if stored and stored.values is not None:
                noisy = stored.values[rows]
            else:
                noisy = truth + sigma * np.random.default_rng(self.seed).standard_normal(truth.shape)[graph.order]
            if kept is not None and self.kind == FrameKind.SPECTRAL:
                kept = kept.take(rows, axis=1).reshape(-1, 1)
            yield _Signal(estimates(column), truth, noisy, sigma, kept)

    def _figures(self, signal: _Signal) -> dict[str, Any]:
        estimate, truth, noisy, sigma, kept = signal
        if np.isnan(estimate + noisy + truth + sigma).any():
            return {}
        frame, components, n = self.stage.parts()[self.kind].content, self.stage.graph.content.components, len(truth)
        bound = oracle_bound(frame, truth - component_means(truth, components), sigma)
        trial = Trial.of(noisy, truth, sigma, components)
        *curve, universal = threshold_curve(frame, trial, np.append(THRESHOLDS, universal_threshold(n)), kept).tolist()
        figures = {
            "sigma": sigma,
            "squared_error": float(np.sum((estimate - truth) ** 2)),
            "oracle_bound": bound,
            "theorem_bound": theorem_bound(bound, sigma, n, int(components.max()) + 1),
            "universal_error": n * universal,
            "curve": curve,
        }
        if isinstance(frame, ExactFrame):
            return figures | {"eigenbasis_curve": threshold_curve(frame.basis, trial, THRESHOLDS).tolist()}
        return figures


@contextmanager
def _open_if_own(source: Source) -> Iterator[tuple[ResultHeader, own_result.BlockReader] | tuple[None, None]]:
    if source.selector is None and hdf5.own_format(source) == own_result.FORMAT:
        with own_result.open_result(source) as opened:
            yield opened
    else:
        yield None, None


def _with_frames(start: Builder, is_classes: bool, method: str | None) -> Stage:
    """With the frames that are stored or asked for, or else with the kind that the result calls for."""
    if is_classes:
        return start.build({FrameKind.HAAR}, "classes")
    stored = start.content.parts() if isinstance(start.content, Stage) else {}
    kinds = frames_asked(start.options.frame) | {kind for kind in FrameKind if kind in stored}
    return start.build(kinds or {FrameKind.HAAR if method == Method.HAAR else FrameKind.SPECTRAL}, "eval")


def _reader_by_vertex(columns: Columns, stage: Stage) -> Callable[[slice], Floats]:
    read = reader_by_row(stage.rows, columns)
    return lambda block: read(block).take(stage.graph.content.order, axis=0)


def _true_signals(truth: Columns, stage: Stage) -> Iterator[tuple[str, Floats]]:
    """Each column by vertex; for classes, each class's indicator in the first column."""
    read = _reader_by_vertex(truth, stage)
    if truth.classes is None:
        for name, column in zip(column_names(truth), parallel.slices(truth.count, 1), strict=True):
            yield name, read(column)[:, 0]
    else:
        codes = read(slice(0, 1))[:, 0]
        for code, name in enumerate(as_texts(truth.classes)):
            yield name, np.where(codes < 0, np.nan, codes == code)
