"""Sampling a posterior until it has converged."""
