"""`python -m wde_rs` is the `wde` command."""

from .cli import main

raise SystemExit(main())
