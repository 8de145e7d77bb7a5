"""Gaussian latent-variable models, which fit data with gaps."""
