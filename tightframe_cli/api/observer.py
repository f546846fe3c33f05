"""From the caller's values and side inputs, by row, to weighted observations by vertex."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tightframe_cli.api.job import Placement, Values
from tightframe_cli.api.side_inputs import SideInputs
from tightframe_cli.arrays import Floats, Mask
from tightframe_cli.denoising.observations import NoiseModel, Observations, Signals
from tightframe_cli.errors import InputError
from tightframe_cli.graphs.graph import Graph
from tightframe_cli.options import EstimatorOptions, Method, Noise


@dataclass(frozen=True)
class Observer:
    """Turns blocks of values into observations, and refuses those that the method cannot take."""

    values: Values
    options: EstimatorOptions
    side: SideInputs
    graph: Graph

    @cached_property
    def placement(self) -> Placement:
        return Placement(self.values.positions[self.graph.order], self.values.rows)

    @property
    def noise(self) -> NoiseModel:
        options = self.options
        sigma = options.sigma if self.side.sigma is None else 1.0
        assert not isinstance(sigma, str)
        return NoiseModel(options.noise or Noise.AUTO, sigma, options.period, options.despike)

    def covariates(self) -> Floats | None:
        return None if self.side.covariates is None else self.side.covariates[self.graph.order]

    def signals(self) -> Signals:
        values, rows, exposure = self.values, self.placement.rows, self.side.exposure
        return Signals(
            values.count,
            lambda block: self(values.read(block), block.indices(values.count)[0]),
            self.noise,
            values.names,
            values.times,
            None if values.sparse is None else values.sparse[rows],
            None if exposure is None else exposure[self.graph.order],
            None if values.depth is None else values.depth[rows],
        )

    def __call__(self, block: Floats, first: int) -> Observations:
        by_vertex, options = self.placement.to_vertices(block), self.options
        weights = self.side.weights(slice(first, first + block.shape[1]), self.graph.order)

        def refuse(faulty: Mask, problem: str) -> None:
            if faulty.any():
                row, column = np.argwhere(self.placement.to_rows(faulty, False))[0] + (0, first)
                name = column + 1 if self.values.names is None else self.values.names[column]
                raise InputError(f"{self.values.source}: row {row + 1} of column {name} {problem}")

        if options.noise == Noise.POISSON:
            option = "--noise poisson" if self.side.exposure is None else "--exposure"
            refuse(by_vertex < 0, f"is negative, which no count is; leave out {option}, or mark it with --missing")
        if self.side.exposure is not None:
            refuse((by_vertex > 0) & (weights == 0), "has cases, but its --exposure is 0; mend one of the two")
        if self.side.sigma is not None:
            refuse(
                ~np.isnan(by_vertex) & (weights == 0), "has a value, but no --sigma; give it one, or remove the value"
            )
        if options.method not in (Method.AUTO, Method.HAAR):
            remedy = "use auto or haar"
            refuse(np.isnan(by_vertex), f"is missing (NaN), and --method {options.method} cannot fill gaps; {remedy}")
        elif options.keep_coefficients:
            remedy = "leave out --keep-coefficients"
            refuse(np.isnan(by_vertex), f"is missing (NaN), so it has no coefficients to keep; {remedy}")
        return Observations.of(by_vertex, self.noise, weights, first)
