"""What makes placing continuous at the training rows.

A fit and the formula that places new rows need not agree: ties change a row's neighbours, and an
optimiser can settle in another minimum. So a new row is kept within a radius of its nearest training
row's position. The radius falls to zero with the distance between the two rows, and is too long to
bind where the map keeps distances.
"""

import numpy as np

from lowdim.core.arrays import nonzero_or_one

SLACK = 2.0  # the radius over that which a map with true distances needs


def tethered(placed: np.ndarray, homes: np.ndarray, ratios: np.ndarray, reaches: np.ndarray) -> np.ndarray:
    """`placed`, drawn towards `homes`, the positions of the nearest training rows.

    `ratios` are the distances to those rows, over a typical longer distance in the data.
    `reaches` are what that longer distance comes to on the map.
    """
    offsets = placed - homes
    allowed = SLACK * reaches * ratios
    wanted = np.linalg.norm(offsets, axis=1) * (1 - ratios)
    drawn = homes + offsets * (allowed / nonzero_or_one(wanted))[:, None]
    return np.where((wanted > allowed)[:, None], drawn, placed)
