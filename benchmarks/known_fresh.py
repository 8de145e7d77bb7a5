"""Further kinds of data of known dimension, to show how the verdict does away from its own suite."""

import numpy as np
from numpy.random import Generator

from benchmarks.known_curved import Draw, circle, in_many_columns, uniform


def _mixed(rng: Generator, factors: np.ndarray) -> Draw:
    n, k = factors.shape
    d = rng.integers(15, 50)
    return factors @ rng.normal(size=(k, d)) + rng.uniform(0.2, 0.8, d) * rng.normal(size=(n, d)), k


def moebius_band(rng: Generator) -> Draw:
    u, v = uniform(rng, 2, 1000)
    across = (v - 0.5)[:, None] * circle(u / 2)
    return in_many_columns(rng, np.c_[circle(u) * (1 + across[:, :1]), across[:, 1]], 0.04), 2


def trefoil_knot(rng: Generator) -> Draw:
    turns = uniform(rng, 1)[0]
    points = np.c_[circle(2 * turns) * (2 + circle(3 * turns)[:, :1]), circle(3 * turns)[:, 1]]
    return points + rng.uniform(0, 0.15) * rng.normal(size=points.shape), 1


def two_moons(rng: Generator) -> Draw:
    u, v = uniform(rng, 2)
    side = np.sign(v - 0.5)[:, None]
    return in_many_columns(rng, side * (circle(u / 2) - [0.5, 0.25]), 0.08), 1


def paraboloid_of_normal_draws(rng: Generator) -> Draw:
    plane = rng.normal(size=(rng.integers(600, 1500), rng.integers(2, 5)))
    return in_many_columns(rng, np.c_[plane, (plane**2).sum(axis=1) / 2], 0.1, 2), plane.shape[1]


def pictures_of_a_moving_spot(rng: Generator) -> Draw:
    centres = 3 + 6 * uniform(rng, 2).T
    pixels = np.indices((12, 12)).reshape(2, -1).T
    light = np.exp(-((centres[:, None] - pixels) ** 2).sum(axis=2) / 8)
    return light + 0.03 * rng.normal(size=light.shape), 2


def counts_along_a_gradient(rng: Generator) -> Draw:
    place, optima = uniform(rng, 1).T, rng.random(rng.integers(30, 80))
    return rng.poisson(0.5 + 30 * np.exp(-((place - optima) ** 2) / 0.03)).astype(float), 1


def layer_of_a_network(rng: Generator) -> Draw:
    k, d = int(rng.integers(2, 6)), rng.integers(30, 80)
    X = np.tanh(rng.normal(size=(1500, k)) @ rng.normal(size=(k, d)) / np.sqrt(k) + rng.normal(size=d))
    return X + 0.05 * rng.normal(size=X.shape), k


def rotations(rng: Generator) -> Draw:
    frames, triangles = np.linalg.qr(rng.normal(size=(1500, 3, 3)))
    frames *= np.sign(np.einsum("nii->ni", triangles))[:, None]
    return in_many_columns(rng, frames.reshape(-1, 9), 0.05), 3


def skewed_factors(rng: Generator) -> Draw:
    return _mixed(rng, rng.lognormal(0, 1, (rng.integers(400, 1500), rng.integers(2, 7))))


def shares_of_a_mixture(rng: Generator) -> Draw:
    X, k = _mixed(rng, 5 * rng.dirichlet(np.ones(rng.integers(3, 7)), 1000))
    return X, k - 1


def noise_of_mixed_types(rng: Generator) -> Draw:
    n = rng.integers(200, 1500)
    columns = [rng.integers(2, size=(n, 2)), rng.poisson(2, (n, 2)), rng.lognormal(0, 1.5, (n, 2))]
    return np.hstack([*columns, rng.random((n, 2))]), 0


KINDS = {
    make.__name__.replace("_", " "): make
    for make in (
        moebius_band,
        trefoil_knot,
        two_moons,
        paraboloid_of_normal_draws,
        pictures_of_a_moving_spot,
        counts_along_a_gradient,
        layer_of_a_network,
        rotations,
        skewed_factors,
        shares_of_a_mixture,
        noise_of_mixed_types,
    )
}
