"""Seeded kinds of curved data. Each gives a table and its intrinsic dimension; sizes vary with the draw."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

Draw = tuple[np.ndarray, int]
KINDS: dict[str, Callable[[Generator], Draw]] = {}


def kind(make: Callable[[Generator], Draw]) -> Callable[[Generator], Draw]:
    KINDS[make.__name__.replace("_", " ")] = make
    return make


def uniform(rng: Generator, count: int, least_rows: int = 500) -> np.ndarray:
    """`count` coordinates in [0, 1], one in each row."""
    return rng.random((count, rng.integers(least_rows, least_rows + 1001)))


def circle(turns: np.ndarray) -> np.ndarray:
    return np.c_[np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)]


def in_many_columns(rng: Generator, points: np.ndarray, noise: float, unequal: float = 1.0) -> np.ndarray:
    """Turned into 20 to 100 columns, with noise whose deviations differ by up to `unequal` either way."""
    d = rng.integers(20, 101)
    axes = np.linalg.qr(rng.normal(size=(d, points.shape[1])))[0]
    deviations = noise * rng.uniform(0.3, 1) * unequal ** rng.uniform(-1, 1, d)
    return points @ axes.T + deviations * rng.normal(size=(len(points), d))


def _s_curve(rng: Generator) -> np.ndarray:
    u, v = uniform(rng, 2)
    angle = 3 * np.pi * (u - 0.5)
    return np.c_[np.sin(angle), 2 * v, np.sign(angle) * (np.cos(angle) - 1)]


def _roll(rng: Generator) -> np.ndarray:
    u, v = uniform(rng, 2, 800)
    angle = 1.5 * np.pi * (1 + 2 * u)
    return np.c_[angle * np.cos(angle), 21 * v, angle * np.sin(angle)]


def _helix(rng: Generator) -> np.ndarray:
    turns = uniform(rng, 1)[0] * rng.uniform(2, 5)
    return np.c_[circle(turns), turns]


def _sphere(rng: Generator, dimension: int) -> np.ndarray:
    points = rng.normal(size=(rng.integers(800, 1801), dimension + 1))
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def _torus(rng: Generator) -> np.ndarray:
    around, tube = map(circle, uniform(rng, 2, 1000))
    return np.c_[around * (2.5 + tube[:, :1]), tube[:, 1]]


@kind
def s_curve(rng: Generator) -> Draw:
    return _s_curve(rng), 2


@kind
def noisy_s_curve(rng: Generator) -> Draw:
    return in_many_columns(rng, _s_curve(rng), 0.1), 2


@kind
def swiss_roll(rng: Generator) -> Draw:
    points = _roll(rng)
    return points + rng.uniform(0, 0.4) * rng.normal(size=points.shape), 2


@kind
def swiss_roll_with_unequal_noise(rng: Generator) -> Draw:
    return in_many_columns(rng, _roll(rng), 0.5, 4), 2


@kind
def swiss_roll_beside_noise_columns(rng: Generator) -> Draw:
    points = _roll(rng)
    X = np.c_[points, np.zeros((len(points), rng.integers(5, 50)))]
    return X + rng.uniform(0.1, 0.4) * rng.normal(size=X.shape), 2


@kind
def helix(rng: Generator) -> Draw:
    return _helix(rng), 1


@kind
def noisy_helix(rng: Generator) -> Draw:
    return in_many_columns(rng, _helix(rng), 0.08, 2), 1


@kind
def noisy_circle(rng: Generator) -> Draw:
    return in_many_columns(rng, circle(uniform(rng, 1)[0]), 0.12), 1


@kind
def curve_of_harmonics(rng: Generator) -> Draw:
    turns = uniform(rng, 1)[0]
    points = np.hstack([circle(j * turns) / j for j in range(1, rng.integers(3, 7))])
    return in_many_columns(rng, points, 0.08, 2), 1


@kind
def sphere(rng: Generator) -> Draw:
    dimension = int(rng.integers(2, 6))
    return _sphere(rng, dimension), dimension


@kind
def noisy_sphere(rng: Generator) -> Draw:
    dimension = int(rng.integers(2, 5))
    return in_many_columns(rng, _sphere(rng, dimension), 0.06), dimension


@kind
def torus(rng: Generator) -> Draw:
    return _torus(rng), 2


@kind
def noisy_torus_in_unequal_units(rng: Generator) -> Draw:
    X = in_many_columns(rng, _torus(rng), 0.1)
    return X * 10 ** rng.uniform(-2, 2, X.shape[1]), 2


@kind
def product_of_circles(rng: Generator) -> Draw:
    dimension = int(rng.integers(2, 4))
    points = np.hstack([circle(turns) for turns in uniform(rng, dimension, 1000)])
    return in_many_columns(rng, points, 0.08), dimension


@kind
def wavy_sheet(rng: Generator) -> Draw:
    dimension, d = int(rng.integers(2, 5)), rng.integers(20, 80)
    phases = uniform(rng, dimension, 1000).T @ rng.normal(0, 2, (dimension, d)) + rng.uniform(0, 7, d)
    return np.sin(phases) + rng.uniform(0.01, 0.1) * rng.normal(size=phases.shape), dimension
