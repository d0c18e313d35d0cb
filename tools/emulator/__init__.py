"""Training the shipped CMB emulator: `python -m tools.emulator FOLDER`."""
