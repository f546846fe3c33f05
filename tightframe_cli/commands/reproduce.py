"""The `reproduce` command: the replicates of Table 1, on all cores or on a cluster."""

import logging
from functools import partial
from typing import Any

from tightframe_cli.api.denoise import denoise
from tightframe_cli.arrays import Floats
from tightframe_cli.denoising.paper.baselines import LIMITS
from tightframe_cli.evaluation.published import PUBLISHED
from tightframe_cli.evaluation.table1 import Experiment, summarize
from tightframe_cli.execution import parallel
from tightframe_cli.execution.cluster import open_workers
from tightframe_cli.execution.processes import open_processes
from tightframe_cli.execution.resources import require_memory
from tightframe_cli.options import Method

log = logging.getLogger(__name__)


def default_estimate(points: Floats, values: Floats) -> Floats:
    estimate: Floats = denoise(points, values, threads=1).estimate
    return estimate


def reproduce_table(n: int, sigma: float, replicates: int, seed: int, scheduler: str | None) -> list[dict[str, Any]]:
    """A record for each cell. The published figures are given only where n and σ are the paper's."""
    experiment = Experiment(n, sigma, replicates, seed)
    draws = experiment.draws()
    count = 0 if scheduler else min(parallel.thread_count(), len(draws))
    matrices = LIMITS[Method.KERNEL_RIDGE][1] + 4  # the dearest method, with a frame and a complete graph still held
    require_memory(count * (8.0 * matrices * n * n + 1e8), f"{count} replicate(s) at a time", "lower -n or --threads")
    with open_workers(scheduler) if scheduler else open_processes(count) as workers:
        table = summarize(
            parallel.ordered_map(partial(experiment.errors, default_estimate), draws, len(draws), "Replicates", workers)
        )
    log.info("Ran: %s replicate(s) of each bed, with %s points and σ = %g", f"{replicates:,}", f"{n:,}", sigma)
    published = PUBLISHED if (n, sigma) == (Experiment.n, Experiment.sigma) else {}
    keys = "mse", "sd", "published_mse", "published_sd"
    return [
        cell._asdict() | dict(zip(keys, figures + published.get(cell, (None, None)), strict=True))
        for cell, figures in table.items()
    ]
