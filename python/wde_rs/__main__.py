"""`python -m wde_rs` is the `wde` command."""

from wde_rs.cli import script

if __name__ == "__main__":
    script()
