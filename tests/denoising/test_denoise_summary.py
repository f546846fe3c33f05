"""What the summary says of the noise."""

import numpy as np
import pytest
from beds import roll, smooth

POINTS, SQUARE = roll(600)
NOISE = np.random.default_rng(0).normal(size=600)


@pytest.mark.parametrize(
    ("values", "said", "unsaid"),
    [
        (
            np.c_[smooth(SQUARE) + NOISE + 50 * (np.arange(600) < 2), np.random.default_rng(1).poisson(4, 600)],
            [
                "Noise: even in 1 of 2 signals, counts in 1 of 2 signals; σ = ",
                "Outliers: 2 lone extreme value(s), kept; --despike replaces them",
                "is withheld, since it depends on whether the lone extreme values are true in 1 of 2 signals",
            ],
            "give --sigma",
        ),
        (smooth(SQUARE)[:60] + 3 * NOISE[:60], ["(estimated), ", "% of the variance", "give --sigma"], "Outliers"),
    ],
)
def test_the_summary_names_the_noise_and_what_it_cannot_know(tool, tmp_path, values, said, unsaid):
    np.save(tmp_path / "points.npy", POINTS[: len(values)])
    np.save(tmp_path / "values.npy", values)
    summary = " ".join(tool("denoise", "points.npy", "values.npy", "--separate", "-o", "clean.h5").stderr.split())
    assert [text for text in said if text not in summary] == []
    assert unsaid not in summary
