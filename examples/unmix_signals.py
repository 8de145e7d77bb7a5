"""Recover three signals from their mixtures by ICA, and take the mains hum out of the recording."""

import numpy as np

import lowdim

rng = np.random.default_rng(0)
t = np.arange(10_000) / 1000
sources = {"hum": np.sin(2 * np.pi * 50 * t), "saw": 1.3 * t % 1, "bursts": rng.laplace(size=len(t))}
recording = np.column_stack(list(sources.values())) @ rng.normal(size=(3, 3))

ica = lowdim.ICA().fit(recording)
found = ica.transform(recording)
match = np.abs(np.corrcoef(list(sources.values()), found.T)[:3, 3:])
for name, row in zip(sources, match, strict=True):
    print(f"{name} is source {row.argmax()}, with correlation {row.max():.4f}")

clean = ica.remove_sources(recording, [match[0].argmax()])
for name, signal in {"before": recording, "after": clean}.items():
    print(f"Hum in the first channel {name}: {abs(2 * np.mean(signal[:, 0] * sources['hum'])):.4f}")
