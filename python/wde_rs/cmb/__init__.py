"""Planck's spectra: exactly through CAMB, and through an emulator fitted to it."""
