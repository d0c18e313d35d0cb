"""`python -m wde_rs` is the `wde` command."""

from .cli import script

if __name__ == "__main__":
    script()
