"""`build_graph` and `build_frame`."""

from dataclasses import replace
from typing import Any

from tightframe_cli.api.arguments import builder_of
from tightframe_cli.api.built import BuiltFrame, BuiltGraph
from tightframe_cli.api.calls import library_call
from tightframe_cli.api.stages import Builder, frames_asked
from tightframe_cli.geometry import Stage
from tightframe_cli.options import FrameKind


@library_call
def build_graph(geometry: Any, **options: Any) -> BuiltGraph:
    """The neighbourhood graph on points (n, d), or the graph of a sparse adjacency matrix.

    The options are `graph`, `k`, `epsilon`, `bandwidth`, `metric`, `neighbors` and `threads`.

    >>> build_graph([0.0, 1.0, 3.0], graph="knn", k=1).adjacency.toarray()
    array([[0., 1., 0.],
           [1., 0., 1.],
           [0., 1., 0.]])
    """
    return BuiltGraph(graph_stage(builder_of(geometry, options), "build_graph"))


@library_call
def build_frame(geometry: Any, **options: Any) -> BuiltFrame:
    """A Parseval frame on the geometry: spectral by default, or Haar-like wavelets on trees with `frame="haar"`.

    It takes the options of `build_graph`, and `frame`, `laplacian`, `engine`, `bands`, `base`, `order`, `trees`, `tree`
    and `seed`.

    >>> frame = build_frame([0.0, 1.0, 3.0], bands=4)
    >>> frame.synthesize(frame.analyze([2.0, 7.0, 1.0])).round(9)
    array([2., 7., 1.])
    """
    return BuiltFrame(frame_stage(builder_of(geometry, options), "build_frame"))


def graph_stage(builder: Builder, user: str) -> Stage:
    stage = builder.build((), user)
    return replace(stage, spectral=None, haar=None)


def frame_stage(builder: Builder, user: str) -> Stage:
    """The kinds of frame that the options speak of, and those that the geometry already has."""
    return builder.build(frames_asked(builder.options.frame) or {FrameKind.SPECTRAL}, user)
