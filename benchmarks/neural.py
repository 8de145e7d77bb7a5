"""The autoencoder beside a plain training loop, and the GPU beside the CPU where there is a card."""

from functools import partial
from itertools import pairwise

import numpy as np

import lowdim
from benchmarks import data
from benchmarks.harness import Case


def ours(kind, count, X, **settings):
    model = getattr(lowdim, kind)(count, **settings).fit(X[:60_000])
    return lambda rows: model.inverse_transform(model.transform(rows))


def plain(count, X):
    """784-512-256-k with GELU, AdamW, a one-cycle rate of 3e-3, 15 epochs of batch 256."""
    import torch

    def layers(sizes):
        return [part for a, b in pairwise(sizes) for part in (torch.nn.Linear(a, b), torch.nn.GELU())][:-1]

    torch.manual_seed(0)
    rows = torch.from_numpy(X[:60_000])
    mean, sizes = rows.mean(dim=0), [784, 512, 256, count]
    network, rows = torch.nn.Sequential(*layers(sizes), *layers(sizes[::-1])), rows - mean
    optimiser = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, total_steps=15 * 235)
    for _ in range(15):
        for batch in torch.randperm(len(rows)).split(256):
            optimiser.zero_grad()
            torch.nn.functional.mse_loss(network(rows[batch]), rows[batch]).backward()
            optimiser.step()
            schedule.step()
    return lambda rows: (network(torch.from_numpy(rows) - mean) + mean).detach().numpy()


def held_out_error(X, rebuild):
    return {"squared error": float(((rebuild(X[60_000:]) - X[60_000:]) ** 2).sum(axis=1).mean())}


def on_card(work):
    def side(X):
        import torch

        result = work(X)
        torch.cuda.synchronize()
        return result

    return side


def card_rows():
    import torch

    return torch.randn(2_000_000, 784, device="cuda") / torch.arange(1, 785, device="cuda") ** 0.5


def lowrank(X):
    import torch

    return torch.pca_lowrank(X, q=70, niter=4)[1][:50].cpu().numpy() ** 2 / (len(X) - 1)


def to_card(X):
    import torch

    return torch.from_numpy(X).cuda()


def card_case(name, make, fit):
    sides = {"cuda": on_card(lambda X: fit(to_card(X)).cpu().numpy()), "cpu": fit}
    return Case(f"cuda-{name}", make, sides, lambda X, Z: {"spread": float(Z.std())})


CASES = [
    Case(
        f"autoencoder-{count}d",
        data.fashion,
        {
            "lowdim": partial(ours, "Autoencoder", count),
            "lowdim, same layers and epochs": partial(
                ours, "Autoencoder", count, hidden=(512, 256), max_iter=15
            ),
            "plain loop": partial(plain, count),
            "PCA": partial(ours, "PCA", count),
        },
        held_out_error,
    )
    for count in (2, 30)
]
CASES += [
    Case(
        "cuda-pca",
        card_rows,
        {
            "lowdim": on_card(lambda X: lowdim.PCA(50).fit(X).explained_variance_),
            "product": on_card(lambda X: (X.T @ X).diagonal()[:50].cpu().numpy() / len(X)),
            "pca_lowrank": on_card(lowrank),
        },
        lambda X, variances: {"variance error": np.abs(variances * np.arange(1, 51) - 1).max()},
    ),
    card_case("kernel-pca", data.fashion, lambda X: lowdim.KernelPCA(10).fit_transform(X)),
    card_case("mds", data.fashion, lambda X: lowdim.MDS().fit_transform(X)),
    card_case(
        "ppca",
        lambda: np.where(np.random.default_rng(0).random((70_000, 784)) < 0.2, np.nan, data.fashion()),
        lambda X: lowdim.PPCA(20).fit_transform(X),
    ),
]
