"""Ready-made settings."""

import functools
import tomllib
from pathlib import Path
from typing import Any

from wde_rs._util.errors import unknown
from wde_rs.spec.settings import Settings, checked


@functools.cache
def _table() -> dict[str, dict[str, Any]]:
    table = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    for name, own in table.items():
        table[name] = table.get(own.pop("like", None), {"sampler": {"seed": 1}}) | own
    return table


def names() -> list[str]:
    return list(_table())


def preset(name: str) -> Settings:
    if name not in _table():
        raise unknown("preset", name, _table())
    return checked(_table()[name])
