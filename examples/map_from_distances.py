"""Draw a map from a table of distances that has gaps, and add a city to it. Writes map.html."""

import numpy as np
from sklearn.metrics.pairwise import haversine_distances

import lowdim

cities = {
    "Lisbon": (38.7, -9.1),
    "Madrid": (40.4, -3.7),
    "Paris": (48.9, 2.4),
    "London": (51.5, -0.1),
    "Rome": (41.9, 12.5),
    "Berlin": (52.5, 13.4),
    "Oslo": (59.9, 10.8),
    "Athens": (38.0, 23.7),
    "Vienna": (48.2, 16.4),
}
km = 6371 * haversine_distances(np.radians(list(cities.values())))
known = km[:-1, :-1].copy()
known[0, 6] = known[6, 0] = np.nan  # nobody measured Lisbon to Oslo

mds = lowdim.MDS(2, metric="precomputed")
Z = mds.fit_transform(known)
vienna = mds.transform(km[-1:, :-1])  # its distances to the cities on the map

print(f"Stress {mds.stress_:.4f}")
print(f"Lisbon to Oslo: {np.linalg.norm(Z[0] - Z[6]):.0f} km on the map, {km[0, 6]:.0f} km in truth")
print(f"Vienna to Rome: {np.linalg.norm(vienna - Z[4]):.0f} km on the map, {km[-1, 4]:.0f} km in truth")
lowdim.plot.embedding(np.vstack([Z, vienna]), names=cities, labels=True).write_html("map.html")
