"""Gaussian latent-variable models, which fit data with missing values."""
