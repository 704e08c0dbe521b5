"""Prints the fitted coefficients in kernels/sigmoidal.hpp. Needs mpmath and NumPy."""

import mpmath
import numpy as np


def fit_tanh(limit: float = 9.0, degree: int = 4) -> tuple[list[float], list[float]]:
    """tanh(x) = x P(x^2) / Q(x^2) with P(0) = Q(0) = 1, near minimax by Lawson's reweighting."""
    x = limit * (1 - np.cos(np.linspace(0.02, np.pi, 4000))) / 2
    target = np.tanh(x) / x
    exponents = np.arange(1, degree + 1)
    powers = ((x / limit) ** 2)[:, None] ** exponents
    system = np.hstack([powers, -target[:, None] * powers])
    weights = np.ones_like(x)
    denominator = np.ones_like(x)
    for _ in range(300):
        scale = np.sqrt(weights) / (target * denominator)
        fit = np.linalg.lstsq(system * scale[:, None], (target - 1) * scale, rcond=None)[0]
        denominator = 1 + powers @ fit[degree:]
        weights *= np.abs((1 + powers @ fit[:degree]) / denominator / target - 1) + 1e-12
        weights /= weights.max()
    p, q = fit.reshape(2, degree) / limit ** (2 * exponents)
    return [1.0, *p], [1.0, *q]


def fit_normal_tail(limit: float, terms: int) -> list[float]:
    """Phi(-a) = exp(-a^2 / 2) t P(2t - 1) with t = 4 / (4 + a), for 0 <= a <= limit."""

    def polynomial(u: mpmath.mpf) -> mpmath.mpf:
        t = (u + 1) / 2
        a = 4 / t - 4
        return mpmath.ncdf(-a) * mpmath.exp(a * a / 2) / t

    return [float(c) for c in mpmath.chebyfit(polynomial, [8 / (4 + limit) - 1, 1], terms)[::-1]]


def main() -> None:
    mpmath.mp.dps = 50
    for name, values in zip(("tanh P", "tanh Q"), fit_tanh(), strict=True):
        print(name, ", ".join(f"{v:.9g}" for v in values))
    print("tail, float", ", ".join(f"{v:.9g}" for v in fit_normal_tail(14, 9)))
    print("tail, double", ", ".join(f"{v:.17g}" for v in fit_normal_tail(39, 23)))


if __name__ == "__main__":
    main()
