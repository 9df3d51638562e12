"""Fingerprints of code, encoders and bundles."""

import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path

from tenuto_core.errors import TenutoError

FEATURES = ("tenuto_core", "tenuto_features")
TRAINING = (*FEATURES, "tenuto_training")


def folder_hash(folder: Path, pattern: str = "*") -> str:
    """One hash of the names and contents of the matching files."""
    digest = hashlib.sha256()
    for path in sorted(path for path in folder.rglob(pattern) if path.is_file()):
        with path.open("rb") as file:
            digest.update(path.relative_to(folder).as_posix().encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


@cache
def code_hash(packages: tuple[str, ...] = TRAINING) -> str:
    hashes = (folder_hash(Path(str(files(package))), "*.py") for package in packages)
    return hashlib.sha256("".join(hashes).encode()).hexdigest()


def require_code(expected: str) -> None:
    """On a Ray worker. Its results are recorded under the code of the machine that asked for them."""
    if code_hash() != expected:
        raise TenutoError("a node of the Ray cluster has another build of Tenuto: install the same one on all")
