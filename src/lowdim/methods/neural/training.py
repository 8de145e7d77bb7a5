"""Training on PyTorch: AdamW, with a rate that rises quickly and then falls to zero."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import gelu, mse_loss

from lowdim.core.arrays import Array, like, to_host
from lowdim.core.blocks import spans
from lowdim.core.iterate import Step
from lowdim.methods.neural.network import Half

WARM_UP = 0.05  # share of the steps in which the rate rises
MOMENTA = (0.9, 0.99)
FAINT = 1e-3  # gradients are zero at the PCA start, and Adam must not blow their rounding up to full steps
WEIGHT_DECAY = 0.01
PATIENCE, LEAST_PATIENCE = 0.3, 10  # stop after this share of the epochs, or this many, with no gain
DIVERGED = 1e3  # times the error of predicting the mean
SCORED_ROWS = 4096  # at a time


@dataclass(frozen=True)
class Dataset:
    """Tensors on the training device, and the positions of the two sets of rows."""

    inputs: Array
    targets: Array
    observed: Array | None  # None if no value is missing
    validation: np.ndarray
    training: np.ndarray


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


def _loss(halves: list[Half], data: Dataset, rows: Array, inputs: Array) -> Array:
    outputs = _forward(halves[1], _forward(halves[0], inputs))
    return mse_loss(outputs if data.observed is None else outputs * data.observed[rows], data.targets[rows])


def _as_tensors(halves: list[Half], data: Dataset) -> list[Half]:
    return [half.converted(lambda array: like(array, data.inputs)) for half in halves]


@torch.no_grad()
def _mean_loss(halves: list[Half], data: Dataset, rows: np.ndarray) -> float:
    parts = (like(rows[span], data.inputs, np.int64) for span in spans(len(rows), SCORED_ROWS))
    return sum(float(_loss(halves, data, part, data.inputs[part])) * len(part) for part in parts) / len(rows)


def overall_error(halves: list[Half], data: Dataset) -> float:
    return _mean_loss(_as_tensors(halves, data), data, np.arange(len(data.inputs)))


def _learning_rates(peak: float, steps: int) -> Iterator[float]:
    for step in range(steps):
        rising, falling = (step + 1) / (WARM_UP * steps + 1), (steps - step) / steps
        yield peak * min(rising, falling)


def train(start: list[Half], data: Dataset, schedule: Schedule, rng: np.random.Generator) -> Iterator[Step]:
    """Each epoch gives the best network so far, and this one's mean squared error in a validation cell."""
    device, halves = data.inputs.device, _as_tensors(start, data)
    parameters = [array.requires_grad_() for half in halves for array in half.arrays()]
    eps = FAINT / data.targets.shape[1]
    optimiser = torch.optim.AdamW(parameters, betas=MOMENTA, eps=eps, weight_decay=WEIGHT_DECAY, fused=True)
    noise_rng = torch.Generator(device).manual_seed(int(rng.integers(2**31)))
    noise = None if schedule.noise is None else like(schedule.noise, data.inputs)
    batches = spans(len(data.training), schedule.batch_size)
    rates = _learning_rates(schedule.rate, schedule.epochs * len(batches))

    @torch.enable_grad()
    def descend(rows: Array) -> None:
        inputs = data.inputs[rows]
        if noise is not None:
            inputs += noise * torch.randn(inputs.shape, generator=noise_rng, device=device).float()
        optimiser.param_groups[0]["lr"] = next(rates)
        optimiser.zero_grad()
        _loss(halves, data, rows, inputs).backward()
        optimiser.step()

    patience = max(LEAST_PATIENCE, PATIENCE * schedule.epochs)
    best, least, best_epoch = start, _mean_loss(halves, data, data.validation), 0
    for epoch in range(1, schedule.epochs + 1):
        order = torch.as_tensor(rng.permutation(data.training), device=device)
        for batch in batches:
            descend(order[batch])
        error = _mean_loss(halves, data, data.validation)
        if not error < DIVERGED * max(1, least):
            advice = f"Lower learning_rate, which is {schedule.rate:g}."
            raise ValueError(f"Training diverged in epoch {epoch}. {advice}")
        if error < least:
            best = [half.converted(lambda array: to_host(array).copy()) for half in halves]
            least, best_epoch = error, epoch
        yield Step(best, error, float(epoch - best_epoch < patience))
