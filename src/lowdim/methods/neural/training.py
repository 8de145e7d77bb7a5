"""Training on PyTorch: AdamW, with a rate that rises quickly and then falls to zero.

On a small table a step's time goes on calls, not arithmetic. So the weights lie in one vector, which one
call updates, and the gradients are written out by the chain rule, with no graph to record.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch.nn.functional import gelu
from torch.optim.adamw import adamw

from lowdim.core.arrays import Array, like, to_host
from lowdim.core.blocks import spans
from lowdim.core.iterate import Step
from lowdim.methods.neural.network import Half

WARM_UP = 0.05  # share of the steps in which the rate rises
MOMENTA = (0.9, 0.99)
FAINT = 1e-3  # gradients are zero at the PCA start, and Adam must not blow their rounding up to full steps
WEIGHT_DECAY = 0.01
PATIENCE, LEAST_PATIENCE = 0.3, 10  # stop after this share of the epochs, or this many, with no gain
WATCH_STEPS, WATCH_SHARE = 200, 0.5  # if it overfits, after this many steps, or this share of those before
OVERFIT = 0.05  # a fall of this share in the training error alone is overfitting, and not a plateau
EXACT = 1e-10  # a smaller error is float32's rounding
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


@dataclass(frozen=True)
class Pass:
    """What one half computed on its way forward."""

    layer_inputs: list[Array]
    sums: list[Array]  # of each hidden layer, before the GELU
    outputs: Array


def _forward(half: Half, X: Array) -> Pass:
    layer_inputs, sums = [X], []
    for weight, bias in zip(half.weights[:-1], half.biases, strict=False):
        sums.append(torch.addmm(bias, layer_inputs[-1], weight))
        layer_inputs.append(gelu(sums[-1]))
    outputs = torch.addmm(half.biases[-1], layer_inputs[-1], half.weights[-1]).addmm_(X, half.skip)
    return Pass(layer_inputs, sums, outputs)


def _backward(half: Half, forward: Pass, slope: Array, gradient: Half) -> Array:
    """Fill `gradient` from the loss's slope in the outputs, and give its slope in the first layer's sums."""
    torch.mm(forward.layer_inputs[0].T, slope, out=gradient.skip)
    for layer in reversed(range(len(half.weights))):
        torch.mm(forward.layer_inputs[layer].T, slope, out=gradient.weights[layer])
        torch.sum(slope, 0, out=gradient.biases[layer])
        if layer:
            slope = torch.ops.aten.gelu_backward.default(
                slope @ half.weights[layer].T, forward.sums[layer - 1]
            )
    return slope


def _residuals(outputs: Array, data: Dataset, rows: Array) -> Array:
    return (outputs if data.observed is None else outputs * data.observed[rows]) - data.targets[rows]


def backpropagate(
    halves: list[Half], data: Dataset, rows: Array, inputs: Array, gradients: list[Half]
) -> None:
    """Fill `gradients` with those of the mean squared error of a cell."""
    encoder, decoder = halves
    encoded = _forward(encoder, inputs)
    decoded = _forward(decoder, encoded.outputs)
    residuals = _residuals(decoded.outputs, data, rows)
    output_slope = residuals.mul_(2 / residuals.numel())
    layer_slope = _backward(decoder, decoded, output_slope, gradients[1])
    code_slope = (layer_slope @ decoder.weights[0].T).addmm_(output_slope, decoder.skip.T)
    _backward(encoder, encoded, code_slope, gradients[0])


def _views(vector: Array, shapes: list[Half]) -> list[Half]:
    """A network of these shapes, whose arrays are parts of one vector."""
    parts = iter(vector.split([array.size for half in shapes for array in half.arrays()]))
    return [half.converted(lambda array: next(parts).view(array.shape)) for half in shapes]


def _mean_loss(halves: list[Half], data: Dataset, rows: np.ndarray) -> float:
    total = 0.0
    for span in spans(len(rows), SCORED_ROWS):
        part = like(rows[span], data.inputs, np.int64)
        codes = _forward(halves[0], data.inputs[part]).outputs
        total += float(_residuals(_forward(halves[1], codes).outputs, data, part).square().mean()) * len(part)
    return total / len(rows)


def mean_error(halves: list[Half], data: Dataset, rows: np.ndarray) -> float:
    """The mean squared error of a cell in these rows."""
    return _mean_loss([half.converted(lambda array: like(array, data.inputs)) for half in halves], data, rows)


def _learning_rates(peak: float, steps: int) -> Iterator[float]:
    for step in range(steps):
        rising, falling = (step + 1) / (WARM_UP * steps + 1), (steps - step) / steps
        yield peak * min(rising, falling)


def train(start: list[Half], data: Dataset, schedule: Schedule, rng: np.random.Generator) -> Iterator[Step]:
    """Each epoch gives the best network so far, and this one's mean squared error in a validation cell."""
    device = data.inputs.device
    weights = like(np.concatenate([array.ravel() for half in start for array in half.arrays()]), data.inputs)
    gradient, mean, mean_square = (torch.zeros_like(weights) for _ in range(3))
    halves, gradients, steps = _views(weights, start), _views(gradient, start), weights.new_zeros(())
    # The function, since the optimiser class takes seconds to import PyTorch's compiler.
    update = partial(
        adamw,
        [weights],
        [gradient],
        [mean],
        [mean_square],
        [],
        [steps],
        beta1=MOMENTA[0],
        beta2=MOMENTA[1],
        eps=FAINT / data.targets.shape[1],
        weight_decay=WEIGHT_DECAY,
        amsgrad=False,
        maximize=False,
        fused=True,
    )
    noise_rng = torch.Generator(device).manual_seed(int(rng.integers(2**31)))
    noise = None if schedule.noise is None else like(schedule.noise, data.inputs)
    batches = spans(len(data.training), schedule.batch_size)
    rates = _learning_rates(schedule.rate, schedule.epochs * len(batches))

    def descend(rows: Array) -> None:
        inputs = data.inputs[rows]
        if noise is not None:
            inputs += noise * torch.randn(inputs.shape, generator=noise_rng, device=device).float()
        backpropagate(halves, data, rows, inputs, gradients)
        update(lr=next(rates))

    def finished(best: list[Half], best_epoch: int, epoch: int) -> bool:
        waited = epoch - best_epoch
        if waited >= patience:
            return True
        watch = max(WATCH_STEPS / len(batches), WATCH_SHARE * best_epoch)
        if waited < watch or waited % LEAST_PATIENCE:  # looking costs about an epoch
            return False
        rows = data.training[:SCORED_ROWS]
        return _mean_loss(halves, data, rows) < (1 - OVERFIT) * mean_error(best, data, rows)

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
        exact = least < EXACT and noise is None
        yield Step(best, error, float(not (exact or finished(best, best_epoch, epoch))))
