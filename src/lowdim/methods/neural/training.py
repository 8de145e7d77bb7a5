"""Training on PyTorch: AdamW, with a rate that rises quickly and then falls to zero."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn.functional import gelu, mse_loss

from lowdim.core.arrays import Array, to_host
from lowdim.core.blocks import spans
from lowdim.core.iterate import Step
from lowdim.methods.neural.network import Half

WARM_UP = 0.05  # share of the steps in which the rate rises
MOMENTA = (0.9, 0.99)
FAINT = 1e-3  # gradients are zero at the PCA start, and Adam must not blow their rounding up to full steps
WEIGHT_DECAY = 0.01
PATIENCE, LEAST_PATIENCE = 0.3, 10  # stop after this share of the epochs, or this many, with no held-out gain
DIVERGED = 1e3  # times the error of predicting the mean
JUDGED_ROWS = 4096


@dataclass(frozen=True)
class Lesson:
    """Tensors on the training device. `seen` is None if there are no gaps."""

    inputs: Array
    targets: Array
    seen: Array | None
    held: np.ndarray
    fitted: np.ndarray


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    rate: float
    noise: np.ndarray | None  # the standard deviation added to each input


def _forward(half: Half, X: Array) -> Array:
    hidden = X
    for weight, bias in zip(half.weights[:-1], half.biases, strict=False):
        hidden = gelu(torch.addmm(bias, hidden, weight))
    return torch.addmm(half.biases[-1], hidden, half.weights[-1]).addmm_(X, half.skip)


def _error(halves: list[Half], lesson: Lesson, rows: Array, noise: Array | None = None) -> Array:
    inputs = lesson.inputs[rows] if noise is None else lesson.inputs[rows] + noise
    outputs = _forward(halves[1], _forward(halves[0], inputs))
    return mse_loss(outputs if lesson.seen is None else outputs * lesson.seen[rows], lesson.targets[rows])


def _on(device: Any, halves: list[Half]) -> list[Half]:
    return [
        half.converted(lambda array: torch.tensor(array, dtype=torch.float32, device=device))
        for half in halves
    ]


def _judged(halves: list[Half], lesson: Lesson, rows: np.ndarray) -> float:
    with torch.no_grad():
        parts = (
            torch.as_tensor(rows[span], device=lesson.inputs.device) for span in spans(len(rows), JUDGED_ROWS)
        )
        return sum(float(_error(halves, lesson, part)) * len(part) for part in parts) / len(rows)


def overall_error(halves: list[Half], lesson: Lesson) -> float:
    return _judged(_on(lesson.inputs.device, halves), lesson, np.arange(len(lesson.inputs)))


def train(
    start: list[Half], lesson: Lesson, schedule: Schedule, rng: np.random.Generator
) -> Iterator[Step[list[Half]]]:
    """Each epoch gives the best network so far, and this one's mean squared error in a held-out cell."""
    device = lesson.inputs.device
    halves = _on(device, start)
    parameters = [array.requires_grad_() for half in halves for array in half.arrays()]
    optimiser = torch.optim.AdamW(
        parameters, betas=MOMENTA, eps=FAINT / lesson.targets.shape[1], weight_decay=WEIGHT_DECAY, fused=True
    )
    noises = torch.Generator(device).manual_seed(int(rng.integers(2**31)))
    spread = (
        None if schedule.noise is None else torch.tensor(schedule.noise, dtype=torch.float32, device=device)
    )
    batches = spans(len(lesson.fitted), schedule.batch_size)
    total, step = schedule.epochs * len(batches), 0
    best, least, waited = start, _judged(halves, lesson, lesson.held), 0
    for epoch in range(schedule.epochs):
        order = torch.as_tensor(rng.permutation(lesson.fitted), device=device)
        with torch.enable_grad():
            for batch in batches:
                optimiser.param_groups[0]["lr"] = schedule.rate * min(
                    (step + 1) / (WARM_UP * total + 1), (total - step) / total
                )
                rows, step = order[batch], step + 1
                noise = (
                    None
                    if spread is None
                    else spread * torch.randn(len(rows), len(spread), generator=noises, device=device).float()
                )
                optimiser.zero_grad()
                _error(halves, lesson, rows, noise).backward()
                optimiser.step()
        error = _judged(halves, lesson, lesson.held)
        if not error < DIVERGED * max(1, least):
            raise ValueError(
                f"Training diverged in epoch {epoch + 1}. Lower learning_rate, which is {schedule.rate:g}."
            )
        waited += 1
        if error < least:
            best = [half.converted(lambda array: to_host(array).copy()) for half in halves]
            least = error
            waited = 0
        yield Step(best, error, float(waited < max(LEAST_PATIENCE, PATIENCE * schedule.epochs)))
