"""Fingerprints of code, encoders and bundles."""

import hashlib
from pathlib import Path


def folder_hash(folder: Path, pattern: str = "*") -> str:
    """One hash of the names and contents of the matching files."""
    digest = hashlib.sha256()
    for path in sorted(path for path in folder.rglob(pattern) if path.is_file()):
        with path.open("rb") as file:
            digest.update(path.relative_to(folder).as_posix().encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
