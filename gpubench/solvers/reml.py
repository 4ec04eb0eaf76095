"""The variance ratio of a mixed model with one kernel and a free mean, by restricted maximum likelihood (REML).

In the kernel's eigenvectors the covariance is diagonal, eigenvalue + ratio, so the likelihood costs one pass over
the eigenvalues. A scan finds its highest hill, and bisection on the slope finds the top.
"""

import math
from typing import NamedTuple

from gpubench.solvers.backends.device import Device
from gpubench.solvers.backends.kernel import Kernel
from gpubench.solvers.backends.team import Array, Scalar, lane, mine, total

LEAST_LOG_RATIO, MOST_LOG_RATIO = math.log(1e-5), math.log(1e9)  # to the mean eigenvalue; less is under its rounding
SCAN_STEPS, BISECTIONS = 32, 30


class Spectrum(NamedTuple):
    """All is float64. Of the directions with eigenvalue 0, only the two that hold the mean and a target are listed."""

    eigenvalues: Array  # [directions], with a mean of about 1
    ones: Array  # [directions]: the mean's column
    targets: Array  # [targets, directions]
    n_rows: int
    ratio: Array  # [targets]: the residual variance over the genetic one
    mean: Array  # [targets]


def fit_variances(device: Device, eigenvalues: Array, ones: Array, targets: Array, n_rows: int) -> tuple[Array, Array]:
    """Each target's variance ratio, and its mean by generalised least squares."""
    ratio, mean = device.xp.zeros(len(targets)), device.xp.zeros(len(targets))
    device.launch(KERNEL, len(targets), Spectrum(eigenvalues, ones, targets, n_rows, ratio, mean))
    return ratio, mean


def fit_target(task: int, slot: int, spectrum: Spectrum, scratch: tuple) -> None:
    target, step = spectrum.targets[task], (MOST_LOG_RATIO - LEAST_LOG_RATIO) / SCAN_STEPS
    best, least = MOST_LOG_RATIO, math.inf
    for place in range(SCAN_STEPS + 1):
        value = deviance(spectrum, target, math.exp(MOST_LOG_RATIO - place * step))
        if value < least:
            best, least = MOST_LOG_RATIO - place * step, value
    low, high = max(best - step, LEAST_LOG_RATIO), min(best + step, MOST_LOG_RATIO)
    for _ in range(BISECTIONS):
        if slope(spectrum, target, math.exp((low + high) / 2)) > 0:
            high = (low + high) / 2
        else:
            low = (low + high) / 2
    mean = weighted_mean(spectrum, target, math.exp(high))[0]
    if lane() == 0:
        spectrum.ratio[task], spectrum.mean[task] = math.exp(high), mean


def weighted_mean(spectrum: Spectrum, target: Array, ratio: Scalar) -> tuple[Scalar, Scalar]:
    """And its precision."""
    product, precision = 0.0, 0.0
    for k in mine(len(target)):
        weighted = spectrum.ones[k] / (spectrum.eigenvalues[k] + ratio)
        product += weighted * target[k]
        precision += weighted * spectrum.ones[k]
    precision = total(precision)
    return total(product) / precision, precision


def deviance(spectrum: Spectrum, target: Array, ratio: Scalar) -> Scalar:
    """Minus twice the restricted log-likelihood, up to a constant."""
    mean, precision = weighted_mean(spectrum, target, ratio)
    squares, determinant = 0.0, 0.0
    for k in mine(len(target)):
        residual = target[k] - mean * spectrum.ones[k]
        squares += residual * residual / (spectrum.eigenvalues[k] + ratio)
        determinant += math.log1p(spectrum.eigenvalues[k] / ratio)
    return (spectrum.n_rows - 1) * math.log(ratio * total(squares)) + total(determinant) + math.log(ratio * precision)


def slope(spectrum: Spectrum, target: Array, ratio: Scalar) -> Scalar:
    """Of the deviance, against log(ratio)."""
    mean, precision = weighted_mean(spectrum, target, ratio)
    squares, genetic_squares, trace = 0.0, 0.0, 0.0
    for k in mine(len(target)):
        inverse, one = 1 / (spectrum.eigenvalues[k] + ratio), spectrum.ones[k]
        genetic, residual = spectrum.eigenvalues[k] * inverse, target[k] - mean * one
        squares += residual * residual * inverse
        genetic_squares += residual * residual * inverse * genetic
        trace += genetic * (1 - one * one * inverse / precision)
    return (spectrum.n_rows - 1) * total(genetic_squares) / total(squares) - total(trace)


KERNEL = Kernel("reml", fit_target, cuda_lanes=128)
