"""Scans, sorts, sparse data and the small kernels of models."""
