"""A run's folder, figures and report."""
