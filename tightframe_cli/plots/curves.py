"""Pictures of curves: the filter bank (Figure 1b of the frame paper) and the error over the threshold (Figure 4)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.ticker import NullFormatter

from tightframe_cli.evaluation.tightness import applied_energies
from tightframe_cli.frames.chebyshev import ChebyshevFrame
from tightframe_cli.frames.exact import ExactFrame
from tightframe_cli.plots.canvas import Canvas


def draw_filters(figure: Canvas, frame: ExactFrame | ChebyshevFrame) -> None:
    """On a logarithmic axis, where all bands have one shape, above the eigenvalues if they are known."""
    bank = frame.bank
    eigenvalues = np.geomspace(1 / bank.base**2, bank.base ** (bank.bands - 2), 1200) / bank.scale
    applied = applied_energies(frame, eigenvalues)
    figure.suggest_size(9, 3.6)
    axes = figure.add_subplot(xscale="log", xlabel="Eigenvalue λ", ylabel="ζₖ(λ)", xlim=eigenvalues[[0, -1]])
    for band, energy in enumerate(bank.energies(eigenvalues)):
        colour = colormaps["viridis"](0.8 * band / (bank.bands - 1))
        axes.fill_between(eigenvalues, energy, color=colour, alpha=0.15, linewidth=0)
        axes.plot(eigenvalues, applied[band], color=colour)
        axes.text(np.exp(np.average(np.log(eigenvalues), weights=energy**4)), 0.8, str(band), color=colour, ha="center")
    axes.plot(eigenvalues, applied.sum(axis=0), color="black", linewidth=1, linestyle="--", label="Sum of the bands")
    if isinstance(frame, ExactFrame):
        known = frame.basis.eigenvalues
        axes.plot(known, np.full(len(known), -0.05), "|", color="0.2", mew=0.5, label="Eigenvalues")
        axes.set_title(f"{bank.bands} bands of base {bank.base:g}")
    else:
        axes.set_title(f"{bank.bands} bands of base {bank.base:g}, and their polynomials of order {frame.order}")
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())
    figure.legend(loc="outside lower center", ncols=2)


def draw_threshold_curve(figure: Canvas, oracle: Mapping[str, Any]) -> None:
    """From the `oracle` part of eval's report."""
    figure.suggest_size(6.4, 4.2)
    axes = figure.add_subplot(xlabel="Threshold t", ylabel="Mean squared error")
    axes.set_title(f"Soft thresholding, σ = {oracle['sigma']:.3g}" + ", simulated noise" * (oracle["noise"] != "kept"))
    curves = ("eigenbasis_curve", "Eigenbasis", "tab:red"), ("curve", f"{oracle['frame'].title()} frame", "tab:blue")
    for key, title, colour in curves:
        if errors := oracle.get(key):
            best = int(np.argmin(errors))
            title += f": {errors[best]:.3g} at t = {oracle['thresholds'][best]:g}"
            axes.plot(oracle["thresholds"], errors, "o-", markevery=[best], color=colour, label=title)
    for key, title, style in ("squared_error", "This result", "-"), ("oracle_bound", "Oracle bound", "--"):
        level = oracle[key] / oracle["n"]
        axes.axhline(level, color="0.3", linewidth=1, linestyle=style, label=f"{title}: {level:.3g}")
    axes.set_xlim(0, oracle["thresholds"][-1])
    axes.set_ylim(bottom=0)
    axes.legend()
