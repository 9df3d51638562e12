"""Finding a sweep's YAML file."""

import re
from pathlib import Path
from typing import Any

from tenuto_core.errors import TenutoError, listed
from tenuto_core.settings import read_yaml
from tenuto_core.versioning import template

MAX_BYTES = 1 << 20


def read_sweep(given: str) -> tuple[str, dict[str, Any]]:
    """From a built-in sweep's name, or a file: the name that its runs and results go under, and its keys."""
    built_in = {path.stem: path for path in sorted(template("sweeps").glob("*.yaml"))}
    if not (path := built_in.get(given, Path(given).expanduser())).is_file():
        raise TenutoError(f"there is no sweep or file {given}: use {listed(built_in)}, or a YAML file")
    if path.stat().st_size > MAX_BYTES:
        raise TenutoError(f"{given} is too large for a sweep's file: the limit is {MAX_BYTES >> 20} MB")
    if not isinstance(written := read_yaml(path.read_bytes(), given), dict):
        raise TenutoError(f"{given} has no keys, such as `grid:`")
    name = given if given in built_in else "own-" + re.sub(r"[^\w.-]+", "-", path.stem)[:60]
    return name, {key: value for key, value in written.items() if value is not None}
