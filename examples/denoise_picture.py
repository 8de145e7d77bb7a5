"""Remove noise from a photograph with a dictionary learnt from its own patches. Writes denoised.png."""

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_image

import lowdim

clean = load_sample_image("china.jpg")[80:280, 100:300].mean(axis=2)
noisy = clean + 25 * np.random.default_rng(0).normal(size=clean.shape)
denoised = lowdim.images.denoise(noisy)  # the noise level is estimated

for name, picture in {"noisy": noisy, "denoised": denoised}.items():
    print(f"{name}: {20 * np.log10(255 / np.sqrt(((picture - clean) ** 2).mean())):.1f} dB")
Image.fromarray(np.hstack([clean, noisy, denoised]).clip(0, 255).astype(np.uint8)).save("denoised.png")
