"""The denoising methods: what each needs, and which options belong to it."""

from dataclasses import replace

from tightframe_cli.errors import InputError
from tightframe_cli.options import EstimatorOptions, FrameKind, Method, Noise, Rule, Threshold

EIGEN_METHODS = {Method.EIGEN_THRESHOLD, Method.EIGEN_TRUNCATE}
FRAME_OF = {
    Method.AUTO: FrameKind.SPECTRAL,
    Method.FRAME: FrameKind.SPECTRAL,
    Method.HAAR: FrameKind.HAAR,
    Method.EIGEN_THRESHOLD: FrameKind.SPECTRAL,
    Method.EIGEN_TRUNCATE: FrameKind.SPECTRAL,
    Method.KERNEL_SMOOTH: None,
    Method.KERNEL_RIDGE: None,
}
OPTIONS_OF = {
    Method.AUTO: {"keep_coefficients"},
    Method.FRAME: {"threshold", "rule", "keep_coefficients"},
    Method.HAAR: {"threshold", "rule", "keep_coefficients"},
    Method.EIGEN_THRESHOLD: {"threshold", "rule"},
    Method.EIGEN_TRUNCATE: {"modes"},
    Method.KERNEL_SMOOTH: {"kernel_width"},
    Method.KERNEL_RIDGE: {"kernel_width", "ridge"},
}


def with_defaults(options: EstimatorOptions) -> EstimatorOptions:
    """Fill in the method's defaults, and refuse the options that it would ignore."""
    method = options.method or Method.AUTO
    options.allow_only({"method", "sigma", "noise", *OPTIONS_OF[method]}, f"--method {method}")
    if options.noise == Noise.POISSON and options.sigma is not None:
        raise InputError("--sigma has no effect on --noise poisson, where the rate sets the noise; leave it out")
    options = replace(options, method=method, noise=options.noise or Noise.GAUSSIAN)
    if "rule" not in OPTIONS_OF[method]:
        return options
    if options.rule == Rule.HARD and options.threshold == Threshold.SURE:
        raise InputError("SURE does not hold for --rule hard; use --threshold universal or a number, or another rule")
    default = Threshold.UNIVERSAL if options.rule == Rule.HARD else Threshold.SURE
    threshold = default if options.threshold is None else options.threshold
    return replace(options, rule=options.rule or Rule.SOFT, threshold=threshold)
