"""The denoising methods: which one is meant, what it needs, which options belong to it, and their defaults."""

from collections.abc import Collection
from dataclasses import replace

from tightframe_cli.api.stages import Builder, frames_asked
from tightframe_cli.errors import InputError
from tightframe_cli.geometry import Stage
from tightframe_cli.options import EstimatorOptions, FrameKind, Method, Noise, Rule, Threshold, flag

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
    Method.AUTO: {"keep_coefficients", "despike", "period", "errors", "grid"},
    Method.FRAME: {"threshold", "rule", "keep_coefficients"},
    Method.HAAR: {"threshold", "rule", "keep_coefficients"},
    Method.EIGEN_THRESHOLD: {"threshold", "rule"},
    Method.EIGEN_TRUNCATE: {"modes"},
    Method.KERNEL_SMOOTH: {"kernel_width"},
    Method.KERNEL_RIDGE: {"kernel_width", "ridge"},
}


def with_defaults(options: EstimatorOptions, builder: Builder, side_inputs: Collection[str] = ()) -> EstimatorOptions:
    """Fill in the method and its defaults, and refuse the options and the side inputs that it would ignore."""
    method = options.method or _implied_method(options, builder)
    options.allow_only({"method", "sigma", "noise", "separate", *OPTIONS_OF[method]}, f"--method {method}")
    if method != Method.AUTO:
        for name in sorted(side_inputs):
            what = "a --sigma for each point" if name == "sigma" else flag(name)
            raise InputError(f"{what} has no effect on --method {method}; leave it out, or use --method auto")
        if options.noise == Noise.AUTO:
            raise InputError(f"--noise auto has no effect on --method {method}; give gaussian or poisson")
    if options.keep_coefficients and (options.grid or "at" in side_inputs):
        raise InputError("--keep-coefficients has no effect on a result at other places; leave it out")
    options = replace(options, method=method, noise=_noise(options, method, side_inputs))
    if "rule" not in OPTIONS_OF[method]:
        return options
    if options.rule == Rule.HARD and options.threshold == Threshold.SURE:
        raise InputError("SURE does not hold for --rule hard; use --threshold universal or a number, or another rule")
    default = Threshold.UNIVERSAL if options.rule == Rule.HARD else Threshold.SURE
    threshold = default if options.threshold is None else options.threshold
    return replace(options, rule=options.rule or Rule.SOFT, threshold=threshold)


def _implied_method(options: EstimatorOptions, builder: Builder) -> Method:
    """The method that the given options belong to."""
    kinds, stored = frames_asked(builder.options.frame), builder.content
    only_haar = isinstance(stored, Stage) and stored.haar is not None and stored.spectral is None
    thresholds = options.threshold is not None or options.rule is not None
    implied = {
        Method.HAAR: FrameKind.HAAR in kinds or (thresholds and only_haar and not kinds),
        Method.FRAME: thresholds,
        Method.EIGEN_TRUNCATE: options.modes is not None,
        Method.KERNEL_RIDGE: options.ridge is not None,
        Method.KERNEL_SMOOTH: options.kernel_width is not None,
    }
    return next((method for method in implied if implied[method]), Method.AUTO)


def _noise(options: EstimatorOptions, method: Method, side_inputs: Collection[str]) -> Noise:
    """An exposure means counts; a σ or a period means Gaussian noise."""
    gaussian = "--sigma" if options.sigma is not None or "sigma" in side_inputs else options.period and "--period"
    poisson = "--exposure" if "exposure" in side_inputs else options.noise == Noise.POISSON and "--noise poisson"
    if gaussian and poisson:
        raise InputError(f"{gaussian} has no effect on {poisson}, where the rate sets the noise; leave it out")
    if poisson and options.noise == Noise.GAUSSIAN:
        raise InputError("--exposure has no effect on --noise gaussian, since it is for counts; leave one of them out")
    if poisson or gaussian:
        return Noise.POISSON if poisson else Noise.GAUSSIAN
    return options.noise or (Noise.AUTO if method == Method.AUTO else Noise.GAUSSIAN)
