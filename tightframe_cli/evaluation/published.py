"""The figures of the frame paper's Table 1: the mean squared error and its printed spread, for n = 500 and σ = 1."""

_BY_GRAPH = {  # FrTh, LETh, LETr
    ("sphere", "knn", "unnorm"): ((0.510, 0.050), (0.693, 0.061), (0.905, 0.108)),
    ("sphere", "knn", "norm"): ((0.538, 0.046), (0.712, 0.055), (0.931, 0.094)),
    ("sphere", "wknn", "unnorm"): ((0.521, 0.049), (0.652, 0.050), (0.800, 0.097)),
    ("sphere", "wknn", "norm"): ((0.530, 0.049), (0.674, 0.057), (0.749, 0.091)),
    ("sphere", "cgk", "unnorm"): ((0.520, 0.055), (0.638, 0.065), (0.821, 0.107)),
    ("sphere", "cgk", "norm"): ((0.530, 0.052), (0.670, 0.050), (0.725, 0.081)),
    ("sphere", "eps", "unnorm"): ((0.505, 0.058), (0.650, 0.068), (0.865, 0.115)),
    ("sphere", "eps", "norm"): ((0.557, 0.052), (0.710, 0.059), (0.902, 0.106)),
    ("sphere", "weps", "unnorm"): ((0.482, 0.055), (0.622, 0.064), (0.787, 0.111)),
    ("sphere", "weps", "norm"): ((0.530, 0.049), (0.674, 0.057), (0.749, 0.091)),
    ("swiss-roll", "knn", "unnorm"): ((0.462, 0.043), (0.647, 0.039), (0.876, 0.079)),
    ("swiss-roll", "knn", "norm"): ((0.494, 0.043), (0.676, 0.043), (0.902, 0.071)),
    ("swiss-roll", "wknn", "unnorm"): ((0.443, 0.045), (0.600, 0.050), (0.790, 0.102)),
    ("swiss-roll", "wknn", "norm"): ((0.500, 0.043), (0.659, 0.045), (0.775, 0.079)),
    ("swiss-roll", "cgk", "unnorm"): ((0.491, 0.053), (0.625, 0.057), (0.844, 0.096)),
    ("swiss-roll", "cgk", "norm"): ((0.520, 0.047), (0.648, 0.049), (0.713, 0.079)),
    ("swiss-roll", "eps", "unnorm"): ((0.459, 0.049), (0.610, 0.053), (0.872, 0.095)),
    ("swiss-roll", "eps", "norm"): ((0.532, 0.045), (0.681, 0.050), (0.884, 0.089)),
    ("swiss-roll", "weps", "unnorm"): ((0.441, 0.049), (0.574, 0.049), (0.793, 0.113)),
    ("swiss-roll", "weps", "norm"): ((0.503, 0.045), (0.643, 0.051), (0.744, 0.089)),
}

# By bed, graph, Laplacian and method.
PUBLISHED: dict[tuple[str, str | None, str | None, str], tuple[float, float]] = {
    (*setting, method): figures
    for setting, row in _BY_GRAPH.items()
    for method, figures in zip(("frame", "eigen-threshold", "eigen-truncate"), row, strict=True)
}
PUBLISHED |= {
    ("sphere", None, None, "kernel-smooth"): (0.612, 0.066),
    ("sphere", None, None, "kernel-ridge"): (0.594, 0.051),
    ("swiss-roll", None, None, "kernel-smooth"): (0.589, 0.082),
    ("swiss-roll", None, None, "kernel-ridge"): (0.779, 0.052),
}
