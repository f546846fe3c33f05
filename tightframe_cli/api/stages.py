"""From any geometry to the graph and frames that a job needs, building only what is missing."""

import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tightframe_cli import __version__
from tightframe_cli.arrays import Floats, Indices
from tightframe_cli.errors import InputError
from tightframe_cli.fingerprints import fingerprint
from tightframe_cli.frames.chebyshev import ChebyshevFrame
from tightframe_cli.frames.haar import HaarFrame
from tightframe_cli.frames.spectral import SpectralRecipe
from tightframe_cli.geometry import Geometry, Part, Rows, Stage
from tightframe_cli.graphs.build import build_graph, graph_from_adjacency, with_defaults
from tightframe_cli.options import BuildOptions, Engine, FrameKind, FrameOptions, Metric, flag
from tightframe_cli.trees.forest import DEFAULT_TREES, random_forest
from tightframe_cli.trees.tree import Tree

log = logging.getLogger(__name__)

TINY = 4  # vertices, as in a mesh whose faces share none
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
        self.refuse_unused(frames, user)
        return self.with_frames(self.graph(), frames, eigenvectors)

    def refuse_unused(self, frames: Collection[FrameKind], user: str) -> None:
        """Refuse the options of any other kind of frame."""
        asked = self.options.frame
        used = {name for kind in frames for name in OPTIONS_OF[kind]}
        asked.allow_only(used | {"frame"} if asked.frame in frames else used, user)

    def graph(self) -> Stage:
        """The stage with the graph, and with whatever frames were stored."""
        stage = self._graph()
        log.info("Graph: %s", describe_graph(stage))
        sizes = np.bincount(stage.graph.content.components)
        if sizes.sum() > 100 and 2 * sizes[sizes <= TINY].sum() > sizes.sum():
            log.warning("most vertices lie in components of %s or fewer, so they have little to learn from", TINY)
        return stage

    def with_frames(self, stage: Stage, frames: Collection[FrameKind], eigenvectors: bool = False) -> Stage:
        if FrameKind.SPECTRAL in frames:
            stage = self._with_spectral(stage, eigenvectors or self.options.frame.store_matrices)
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

        return self.cached("graph", key, build, None).described_as(geometry)

    def spectral_recipe(self) -> SpectralRecipe:
        """The given options, and for the others the stored frame's. It refuses those that contradict that frame."""
        asked = self._asked_of(FrameKind.SPECTRAL)
        if isinstance(self.content, Stage) and (stored := self.content.spectral):
            self._check(asked, stored.options)
            asked = {name: stored.options[name] for name in ("laplacian", "bands", "base")} | asked
        return replace(SpectralRecipe(**asked), seed=self.seed)

    def _with_spectral(self, stage: Stage, eigenvectors: bool) -> Stage:
        recipe, graph = self.spectral_recipe(), stage.graph.content
        if stage.spectral and not (eigenvectors and isinstance(stage.spectral.content, ChebyshevFrame)):
            return stage
        if eigenvectors and recipe.engine == Engine.CHEBYSHEV:
            raise InputError("--engine chebyshev has no eigenvectors, which are needed here; use --engine exact")
        exact = eigenvectors or recipe.is_exact(graph.size)
        if exact and recipe.order:
            raise InputError("--order has no effect on the exact engine; leave it out, or use --engine chebyshev")
        recipe = replace(recipe, engine=Engine.EXACT if exact else Engine.CHEBYSHEV)
        options = {name: value for name, value in vars(recipe).items() if value is not None}
        key = fingerprint(stage.graph.fingerprint, options | {"seed": None} if exact else options)

        def build() -> Stage:
            if isinstance(frame := recipe(graph), ChebyshevFrame):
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
                trees = (Tree.from_linkage(table.astype(float), graph.order),)
            else:
                trees = (Tree.from_levels(table[graph.order].astype(np.intp)),)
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
    """Options in words.

    >>> describe_options({"k": 7, "bandwidth": 0.123456, "despike": True})
    'k 7, bandwidth 0.1235, despike'
    """
    shown = {name: f"{value:.4g}" if isinstance(value, float) else value for name, value in options.items()}
    return ", ".join(name if value is True else f"{name} {value}" for name, value in shown.items())
