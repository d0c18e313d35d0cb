"""Training the emulator of Planck's spectra: the shipped one, and one for any posterior."""
