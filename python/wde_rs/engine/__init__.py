"""A compiled posterior, its fits and mocks, and where its CMB spectra come from."""
