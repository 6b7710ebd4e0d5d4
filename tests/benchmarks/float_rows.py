"""float64 over arrays, beside NumPy, SciPy and SurPyval."""

import tracemalloc
from dataclasses import replace

import numpy as np
from scipy.integrate import quad
from timing import Result, log_uniform, timed

import frailty_sym as fs

POINTS = 1_000_000
CHECKED = 200
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(32)
WEIGHTS /= WEIGHTS.sum()


def compare(work, peer_name, model, quantity, peer, inputs, target):
    """`model` makes the model and the arguments from one row of inputs."""

    def ours(*row, digits=None):
        built, arguments = model(*row)
        return getattr(built.certified(digits) if digits else built, quantity)(**arguments)

    # Holding on to every result would time the system's supply of fresh memory instead.
    (seconds, values), (their_seconds, theirs) = (
        timed(lambda *row, work=work: work(*row)[:CHECKED].copy(), inputs) for work in (ours, peer)
    )
    truth = ours(*(part[:CHECKED] if np.ndim(part) else part for part in inputs[1]), digits=18).astype(float)
    errors = tuple(np.abs(found[0] / truth - 1).max() for found in (values, theirs))
    return Result(work, peer_name, seconds, their_seconds, target, errors)


def lognormal(u, sigma2):
    return fs.Model(fs.LogNormal(sigma2=sigma2)), {"u": u}


def gauss_hermite(u, sigma2):
    return np.exp(-np.multiply.outer(u, np.exp(np.sqrt(sigma2) * NODES - sigma2 / 2))) @ WEIGHTS


def float_lognormal_one_sigma2():
    inputs = [(log_uniform(0.01, 100, POINTS), float(log_uniform(0.05, 2))) for _ in range(6)]
    work = "lognormal transform, float64, 1e6 points at one sigma2"
    yield compare(work, "32-node Gauss-Hermite in NumPy", lognormal, "laplace", gauss_hermite, inputs, "4")


def float_lognormal_own_sigma2():
    from surpyval.univariate.regression.frailty.families import lognormal_log_integral

    def peer(u, sigma2):
        # SurPyval takes one sigma2 a call. A loop would be unfair to it, so it is given the easier job.
        return np.exp(lognormal_log_integral(np.zeros(u.size), u * np.exp(-sigma2[0] / 2), sigma2[0]))

    inputs = [(log_uniform(0.01, 100, POINTS), log_uniform(0.05, 2, POINTS)) for _ in range(3)]
    work, name = "the same, each point with its own sigma2", "SurPyval, at one sigma2"
    result = compare(work, name, lognormal, "laplace", peer, inputs, "2")
    yield replace(result, errors=result.errors[:1])


def float_lognormal_rmst():
    def model(sigma2, shape, scale):
        return fs.Model(fs.LogNormal(sigma2=sigma2), fs.Weibull(shape=shape, scale=scale)), {"t": 20}

    def one_draw(sigma2, shape, scale):
        frailties = np.exp(np.sqrt(sigma2) * NODES - sigma2 / 2)
        return quad(lambda t: np.exp(-((t / scale) ** shape) * frailties) @ WEIGHTS, 0, 20)[0]

    def peer(*draws):
        return np.array([one_draw(*draw) for draw in zip(*draws, strict=True)])

    inputs = [tuple(log_uniform(*limits, 2000) for limits in ((0.05, 2), (0.6, 3), (1, 20))) for _ in range(4)]
    work = "lognormal-Weibull RMST for 2,000 parameter draws"
    yield compare(work, "a loop of `scipy.integrate.quad` over Gauss-Hermite", model, "rmst", peer, inputs, "50")


def float_gamma():
    def model(u, variance):
        return fs.Model(fs.Gamma(variance=variance)), {"u": u}

    def peer(u, variance):
        return (1 + variance * u) ** (-1 / variance)

    inputs = [(log_uniform(0.01, 100, POINTS), float(log_uniform(0.05, 2))) for _ in range(16)]
    yield compare(
        "gamma transform, float64, 1e6 points", "the bare textbook expression", model, "laplace", peer, inputs, "0.67"
    )


def memory_row(work, evaluate, *inputs):
    """The peak counts the inputs, the model and the result."""
    evaluate(*(each[:2] for each in inputs))
    tracemalloc.start()
    size = evaluate(*inputs).nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    given = sum(each.nbytes for each in inputs)
    ours, bare = (given + peak) / 1e6, (given + size) / 1e6
    cells = (f"{ours:.0f} MB", f"{bare:.0f} MB", f"{ours / bare:.2f} times the memory", "at most 3", "")
    return f"| {' | '.join((f'peak memory, 1e7 points: {work}', 'its input and output', *cells))} |"


def float_memory():
    def survival(t, sigma2, shape):
        return fs.Model(fs.LogNormal(sigma2=sigma2), fs.Weibull(shape=shape, scale=4)).survival(t=t)

    def rmst(t, variance):
        return fs.Model(fs.Gamma(variance=variance), "exponential(rate=0.2)").rmst(t=t)

    times, variances, shapes = (log_uniform(*limits, 10 * POINTS) for limits in ((0.1, 20), (0.05, 2), (0.6, 3)))
    yield memory_row("gamma transform", fs.Model("gamma(variance=0.5)").laplace, times)
    yield memory_row("lognormal-Weibull survival, each with its own parameters", survival, times, variances, shapes)
    yield memory_row("gamma RMST, 1,000 times by 10,000 draws", rmst, times[:1000, None], variances[:10_000])


ROWS = [float_lognormal_one_sigma2, float_lognormal_own_sigma2, float_lognormal_rmst, float_gamma, float_memory]
