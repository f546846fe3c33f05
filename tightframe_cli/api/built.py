"""Graphs and frames as the library returns them, with everything in the caller's row order."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tightframe_cli.arrays import Floats, Sparse, Texts
from tightframe_cli.errors import InputError
from tightframe_cli.frames.frame import Frame
from tightframe_cli.geometry import Stage
from tightframe_cli.graphs.graph import renumber


@dataclass(frozen=True, repr=False)
class BuiltGraph:
    """A graph on n points. Every function takes it as a geometry."""

    stage: Stage

    def __repr__(self) -> str:
        return f"<{' and '.join(self.stage.parts())} on {self.stage.rows.count:,} points>"

    @property
    def adjacency(self) -> Sparse:
        """The symmetric weights (n, n)."""
        graph = self.stage.graph.content
        return renumber(graph.weights, graph.vertex_of_row)

    @property
    def ids(self) -> Texts | None:
        return self.stage.rows.ids

    @property
    def options(self) -> dict[str, Any]:
        """The options that it was built with, defaults included."""
        return self.stage.options()


class BuiltFrame(BuiltGraph):
    """A Parseval frame with its graph. If it holds both kinds of frame, these methods use the spectral one.

    A spectral frame's coefficients have the shape (bands, n), from coarse to fine, and a Haar frame's (atoms,).
    Several signals add a last axis.
    """

    @property
    def atom_norms(self) -> Floats:
        """‖Ψ‖ for each atom, in the shape of one signal's coefficients."""
        return self._by_row(self._frame.atom_norms)

    def analyze(self, values: ArrayLike) -> Floats:
        """The inner products of `values`, (n,) or (n, signals), with every atom."""
        signals, graph = np.asarray(values, float), self.stage.graph.content
        if signals.ndim not in (1, 2) or len(signals) != graph.size or not np.isfinite(signals).all():
            raise InputError(f"values must be finite, with the shape ({graph.size},) or ({graph.size}, signals)")
        coefficients = self._frame.analyze(signals.reshape(graph.size, -1)[graph.order])
        return self._by_row(coefficients.reshape(-1, *signals.shape[1:]))

    def synthesize(self, coefficients: ArrayLike) -> Floats:
        """The sum of the atoms with these coefficients: the adjoint of `analyze`, and also its inverse."""
        given, graph, atoms = np.asarray(coefficients), self.stage.graph.content, len(self._frame.atom_norms)
        shape = (atoms // graph.size, graph.size) if self.stage.spectral else (atoms,)
        if given.shape[: len(shape)] != shape or given.ndim > len(shape) + 1:
            raise InputError(f"coefficients must have the shape {shape}, or that and one more axis, not {given.shape}")
        by_vertex = given.take(graph.order, axis=1) if self.stage.spectral else given
        signals = self._frame.synthesize(by_vertex.reshape(atoms, -1))
        return signals[graph.vertex_of_row].reshape(graph.size, *given.shape[len(shape) :])

    @property
    def _frame(self) -> Frame:
        part = self.stage.spectral or self.stage.haar
        assert part is not None
        return part.content

    def _by_row(self, by_atom: Floats) -> Floats:
        if not self.stage.spectral:
            return by_atom
        graph = self.stage.graph.content
        return by_atom.reshape(-1, graph.size, *by_atom.shape[1:]).take(graph.vertex_of_row, axis=1)
