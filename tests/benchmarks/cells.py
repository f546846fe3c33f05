"""Cells by genes beside magic-impute, from one AnnData file to another: `python tests/benchmarks/cells.py`."""

import tempfile
from contextlib import chdir

import anndata
import numpy as np
import scipy.sparse as sp
from timing import header, python, row, tightframe

TYPES, PROGRAMMES = 12, 6


def write_cells(n, genes, depth):
    """Cell types and graded programmes that each move 15% of the genes. About a quarter of the counts are not 0."""
    rng = np.random.default_rng(0)
    levels = rng.normal(0, 1.6, genes)
    types, programmes = (rng.normal(size=(k, genes)) * (rng.random((k, genes)) < 0.15) for k in (TYPES, PROGRAMMES))

    def some(count):
        logs = levels + types[rng.integers(TYPES, size=count)] + rng.normal(0, 0.4, (count, PROGRAMMES)) @ programmes
        means = np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True) * depth * rng.lognormal(0, 0.4, (count, 1))
        return sp.csr_matrix(rng.poisson(means).astype(np.float32))

    anndata.AnnData(sp.vstack([some(2000) for _ in range(n // 2000)])).write_h5ad("cells.h5ad")


def beside_magic():
    header("Job", "tightframe", "magic-impute", "Times faster", "Share of its memory")
    write_cells(10_000, 4000, 2000)
    ours, theirs = tightframe("denoise cells.h5ad -o ours.h5ad"), python("magic_job.py", "cells.h5ad", "theirs.h5ad")
    costs = (f"{cost.seconds:.1f} s, {cost.cpu_seconds:.1f} CPU-s, {cost.gib:.2f} GiB" for cost in (ours, theirs))
    row("10,000 cells by 4,000 genes", *costs, f"{theirs.seconds / ours.seconds:.1f}", f"{ours.gib / theirs.gib:.2f}")


def many_cells():
    header("Job", "Time", "Memory")
    write_cells(100_000, 2000, 1000)
    ours = tightframe("denoise cells.h5ad -o ours.h5ad")
    row("100,000 cells by 2,000 genes", f"{ours.seconds:.0f} s, {ours.cpu_seconds:.0f} CPU-s", f"{ours.gib:.2f} GiB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        beside_magic()
        many_cells()
