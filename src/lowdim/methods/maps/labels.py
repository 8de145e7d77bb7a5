"""Labels that guide UMAP: links between classes are weakened, by the rule of McInnes's umap-learn."""

import numpy as np
import pandas as pd

from lowdim.data.rows import Rows

UNKNOWN = -1
ACROSS, TO_UNKNOWN = 2.5, 1.0  # a link is weakened by exp(−ACROSS / (1 − weight)), or exp(−TO_UNKNOWN)
WEAKEST = 1e-20  # a row with no neighbour of its class still keeps its links


def class_codes(rows: Rows) -> np.ndarray:
    """A number for each row's class. A label that is missing, or −1, is unknown."""
    y, weights = rows.targets()
    if y is None:
        raise ValueError(
            "With target_weight above 0, UMAP requires y to be passed, but the target y is None."
        )
    labels = pd.Series(y).mask(weights == 0)
    if (numbers := pd.to_numeric(labels, errors="coerce")).count() == labels.count():  # a file gives text
        labels = numbers
    codes, classes = pd.factorize(labels.mask(labels.isin([UNKNOWN, str(UNKNOWN)])))
    if classes.dtype.kind == "f" and (classes % 1).any():
        raise ValueError("The labels are measurements, and target_weight needs classes. Put them into bins.")
    return codes


def shared_classes(codes: np.ndarray, members: np.ndarray) -> np.ndarray:
    """The class of each distinct row; unknown if its labelled copies disagree."""
    copies = pd.Series(codes).mask(codes == UNKNOWN).groupby(members)
    return copies.max().where(copies.max() == copies.min(), UNKNOWN).to_numpy(int)


def guided(strengths: np.ndarray, indices: np.ndarray, classes: np.ndarray, weight: float) -> np.ndarray:
    """The strengths of each row's links to the rows at `indices`. Its strongest is 1 again afterwards."""
    own, theirs = classes[:, None], classes[indices]
    across = max(np.exp(-ACROSS / (1 - weight)), WEAKEST) if weight < 1 else WEAKEST
    factors = np.select(
        [(own == UNKNOWN) | (theirs == UNKNOWN), own != theirs], [np.exp(-TO_UNKNOWN), across], 1
    )
    weakened = strengths * factors
    return (weakened / weakened.max(axis=1, keepdims=True)).astype(np.float32)
