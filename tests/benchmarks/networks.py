"""Two made-up station networks, and the gaps that are cut into them."""

import numpy as np
from scipy.signal import lfilter


def red_noise(rng, count, times, memory):
    """First-order autoregressions of variance 1."""
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=(count, times + 500)))[:, 500:]


def weather(stations=60, days=1461, seed=0):
    """Daily temperatures: a yearly cycle, systems that drift east, and each station's own offset, drift and noise."""
    rng, time = np.random.default_rng(seed), np.arange(days)
    points = rng.random((stations, 2))
    waves = 3 * rng.normal(size=(2, 40)) * rng.lognormal(0, 0.5, 40)
    phases, strengths = points @ waves + rng.uniform(0, 7, 40), red_noise(rng, 40, days + 2, 0.75)
    lags = np.maximum(1 - abs(1.5 * points[:, :1] - np.arange(3)), 0)  # up to a day and a half, from west to east
    systems = sum(lags[:, [lag]] * (np.cos(phases) @ strengths[:, 2 - lag :][:, :days]) for lag in range(3))
    season = (8 + 4 * points[:, 1:]) * np.cos(2 * np.pi * time / 365.25)
    own = rng.normal(0, 2, (stations, 1)) + 0.5 * red_noise(rng, stations, days, 0.97)
    return points, 12 - season + systems + own + rng.normal(0, 0.6, (stations, days))


def rivers(gauges=40, hours=2000, seed=0):
    """Hourly flows on a tree of streams: showers fall on part of the basin, and reach each gauge after a delay."""
    rng = np.random.default_rng(seed)
    points = rng.random((gauges, 2))
    points = points[np.argsort(-points[:, 1])]
    centres = rng.random((12, 2))
    showers = np.maximum(red_noise(rng, 12, hours, 0.9) + red_noise(rng, 1, hours, 0.97) - 1, 0)
    rain = np.exp(-np.sum((points[:, None] - centres) ** 2, axis=2) / 0.05) @ showers
    flows = np.array([lfilter([1 - m], [1, -m], r) for m, r in zip(rng.uniform(0.7, 0.95, gauges), rain, strict=True)])
    flows += 0.1
    for gauge in range(gauges - 1):
        below = gauge + 1 + np.argmin(np.sum((points[gauge + 1 :] - points[gauge]) ** 2, axis=1))
        flows[below] += np.roll(flows[gauge], rng.integers(1, 4))
    return points, flows * rng.lognormal(0, 0.03, flows.shape)


def scattered(shape, rng):
    return rng.random(shape) < 0.2


def outages(shape, rng, length=50):
    """Runs of half to one and a half times this length, which cover about a fifth of the table."""
    hidden = np.zeros(shape, bool)
    for _ in range(int(0.22 * hidden.size / length)):
        start = rng.integers(shape[1])
        hidden[rng.integers(shape[0]), start : start + rng.integers(length // 2, 3 * length // 2)] = True
    return hidden
