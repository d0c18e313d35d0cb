"""Plumbing that knows no cosmology."""
