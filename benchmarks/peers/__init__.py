"""The `desi-w0wa` posterior in other codes, each set up at its best.

Flat w0wa, with the 1590 Pantheon+ supernovae, DESI DR2 BAO and the early-universe CMB prior.
Install `benchmarks/requirements.txt`, point `WDE_DATA_DIR` at the publishers' files, and run

    python -m benchmarks.peers.with_NAME likelihood
    python -m benchmarks.peers.with_NAME chain [ESS]      # cosmofit and Cobaya

Each prints one line of JSON.
"""
