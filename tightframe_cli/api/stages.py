"""From whatever GEOMETRY is to the graph and frames that a command needs, building only what is missing."""

import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tightframe_cli import __version__
from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.errors import InputError
from tightframe_cli.fingerprints import fingerprint
from tightframe_cli.frames.chebyshev import ChebyshevFrame, estimate_frame
from tightframe_cli.frames.eigenbasis import compute_eigenbasis
from tightframe_cli.frames.exact import compute_frame
from tightframe_cli.frames.filters import FilterBank
from tightframe_cli.frames.haar import HaarFrame
from tightframe_cli.geometry import Geometry, Part, Rows, SpectralFrame, Stage
from tightframe_cli.graphs.build import build_graph, graph_from_adjacency, with_defaults
from tightframe_cli.graphs.graph import laplacian
from tightframe_cli.options import BuildOptions, Engine, FrameKind, FrameOptions, Laplacian, Metric, flag
from tightframe_cli.trees.forest import DEFAULT_TREES, random_forest
from tightframe_cli.trees.tree import Tree

log = logging.getLogger(__name__)

EXACT_UP_TO = 2000
TINY = 4  # vertices, as in a mesh whose faces share none
SPECTRAL_DEFAULTS: dict[str, Any] = {"laplacian": Laplacian.UNNORM, "bands": FilterBank.bands, "base": FilterBank.base}
OPTIONS_OF = {
    FrameKind.SPECTRAL: {"laplacian", "engine", "bands", "base", "order", "store_matrices"},
    FrameKind.HAAR: {"trees", "tree"},
}


# Given the name of a part, its fingerprint, a way to build it and the stage to add it to, a cache returns that stage.
Cache = Callable[[str, str, Callable[[], Stage], Stage | None], Stage]


def _uncached(part: str, key: str, build: Callable[[], Stage], onto: Stage | None) -> Stage:
    return build()


def frames_asked(options: FrameOptions) -> set[FrameKind]:
    """The kinds of frame that the given options speak of."""
    return {kind for kind, names in OPTIONS_OF.items() if kind == options.frame or names & set(options.given())}


@dataclass(frozen=True)
class Builder:
    """Builds what is missing on a geometry, and refuses options that contradict what is there."""

    content: Geometry | Stage
    options: BuildOptions
    source: object = "the geometry"  # where it came from, for messages
    tree: Floats | Indices | None = None  # the user's hierarchy: a linkage matrix, or folder numbers per level
    cached: Cache = _uncached

    @property
    def rows(self) -> Rows:
        return self.content.rows

    @property
    def seed(self) -> int:
        """As given, or else as the stored frame was built."""
        stored = self.content.options().get("seed", 0) if isinstance(self.content, Stage) else 0
        return int(stored if self.options.seed is None else self.options.seed)

    def build(self, frames: Collection[FrameKind], user: str, eigenvectors: bool = False) -> Stage:
        """The stage with these frames. `user` names what needs them, for the message about options that do not."""
        asked = self.options.frame
        used = {name for kind in frames for name in OPTIONS_OF[kind]}
        asked.allow_only(used | {"frame"} if asked.frame in frames else used, user)
        stage = self._graph()
        log.info("Graph: %s", describe_graph(stage))
        sizes = np.bincount(stage.graph.content.components)
        if sizes.sum() > 100 and 2 * sizes[sizes <= TINY].sum() > sizes.sum():
            log.warning("most vertices lie in components of %s or fewer, so they have little to learn from", TINY)
        if FrameKind.SPECTRAL in frames:
            stage = self._with_spectral(stage, eigenvectors or asked.store_matrices)
        if FrameKind.HAAR in frames:
            stage = self._with_haar(stage)
        for name, part in stage.parts().items():
            if name in frames:
                log.info("Frame: %s; %s", name, describe_options(part.options))
        return stage

    def _graph(self) -> Stage:
        geometry, asked = self.content, self.options.graph
        if isinstance(geometry, Stage):
            self._check(asked.given(), geometry.graph.options)
            return geometry
        points, edges = geometry.points, geometry.adjacency
        if points is not None and (edges is None or asked.given()):
            metric = asked.metric or (Metric.HAVERSINE if geometry.lonlat else None)
            edges, asked = None, with_defaults(replace(asked, metric=metric), len(points))
        else:
            asked.allow_only((), f"{self.source}, which is a graph already")
        arrays = () if edges is None else (edges.shape, edges.row, edges.col, edges.data)
        key = fingerprint(__version__, asked.given(), points, arrays, vars(geometry.rows))

        def build() -> Stage:
            if points is None or edges is not None:
                return Stage(geometry.rows, Part(graph_from_adjacency(edges, points), {}, key))
            graph, resolved = build_graph(points, asked)
            return Stage(geometry.rows, Part(graph, resolved.given(), key))

        return self.cached("graph", key, build, None)

    def _with_spectral(self, stage: Stage, eigenvectors: bool) -> Stage:
        asked = self._asked_of(FrameKind.SPECTRAL)
        if stage.spectral:
            self._check(asked, stage.spectral.options)
            if not (eigenvectors and isinstance(stage.spectral.content, ChebyshevFrame)):
                return stage
            asked = {name: stage.spectral.options[name] for name in ("laplacian", "bands", "base")} | asked
        graph = stage.graph.content
        small = graph.size <= EXACT_UP_TO and "order" not in asked
        exact = asked.get("engine", Engine.EXACT if eigenvectors or small else Engine.CHEBYSHEV) == Engine.EXACT
        if eigenvectors and not exact:
            raise InputError("--engine chebyshev has no eigenvectors, which are needed here; use --engine exact")
        if exact and "order" in asked:
            raise InputError("--order has no effect on the exact engine; leave it out, or use --engine chebyshev")
        options = SPECTRAL_DEFAULTS | asked
        options |= {"engine": Engine.EXACT if exact else Engine.CHEBYSHEV, "seed": self.seed}
        key = fingerprint(stage.graph.fingerprint, options | {"seed": None} if exact else options)

        def build() -> Stage:
            matrix, bands, base = laplacian(graph.weights, options["laplacian"]), options["bands"], options["base"]
            frame: SpectralFrame
            if exact:
                frame = compute_frame(compute_eigenbasis(matrix, graph.components), bands, base)
            else:
                frame = estimate_frame(matrix, graph.weights.sum(axis=1), bands, base, options.get("order"), self.seed)
                options["order"] = frame.order
            return replace(stage, spectral=Part(frame, options, key))

        return self.cached("spectral", key, build, stage)

    def _with_haar(self, stage: Stage) -> Stage:
        asked, graph = self._asked_of(FrameKind.HAAR), stage.graph.content
        table = self.tree
        if table is not None:
            if "trees" in asked:
                raise InputError("--trees has no effect on the one tree of --tree; leave it out")
            asked["tree"] = fingerprint(table)
        if stage.haar:
            self._check(asked, stage.haar.options)
            return stage
        options = asked if table is not None else {"trees": DEFAULT_TREES, "seed": self.seed} | asked
        key = fingerprint(stage.graph.fingerprint, options)

        def build() -> Stage:
            if table is None:
                trees = random_forest(graph, options["trees"], self.seed)
            elif table.dtype.kind == "f":
                trees = (Tree.from_linkage(table, graph.order),)
            else:
                trees = (Tree.from_levels(table[graph.order]),)
            return replace(stage, haar=Part(HaarFrame(trees), options, key))

        return self.cached("haar", key, build, stage)

    def _asked_of(self, kind: FrameKind) -> dict[str, Any]:
        """The given options that shape this kind of frame."""
        names = OPTIONS_OF[kind] - {"store_matrices"}
        asked = {name: value for name, value in self.options.frame.given().items() if name in names}
        asked = {name: value for name, value in asked.items() if value is not Engine.AUTO}
        return asked if self.options.seed is None else asked | {"seed": self.options.seed}

    def _check(self, asked: Mapping[str, Any], built: Mapping[str, Any]) -> None:
        """Refuse an option that contradicts what is already built."""
        is_random = "trees" in built or "order" in built
        for name, value in asked.items():
            if value != built.get(name) and (name != "seed" or is_random):
                was = f"with {flag(name)} {built[name]}" if name in built else "without it"
                said = "this --tree" if name == "tree" else f"{flag(name)} {value}"
                remedy = "leave it out, or start from an earlier stage"
                raise InputError(f"{said} contradicts {self.source}, which was built {was}; {remedy}")


def describe_graph(stage: Stage) -> str:
    graph = stage.graph.content
    counts = f"{graph.size:,} vertices, {graph.weights.nnz // 2:,} edges"
    if components := graph.components.max():
        counts += f", {components + 1:,} components"
    return f"{counts}; {describe_options(stage.graph.options) or 'as given'}"


def describe_options(options: Mapping[str, Any]) -> str:
    shown = {name: f"{value:.4g}" if isinstance(value, float) else value for name, value in options.items()}
    return ", ".join(f"{name} {value}" for name, value in shown.items())
