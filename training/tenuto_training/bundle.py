"""All that serving needs of a trained model, as safetensors and JSON. No pickle, and nothing about any one person."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import safetensors.numpy

from tenuto_core.arrays import Tensors
from tenuto_core.errors import TenutoError

if TYPE_CHECKING:
    from tenuto_core.storage import Stored

FORMAT = 1
MANIFEST = "bundle.json"
WEIGHTS = "weights.safetensors"
CHECKSUMS = "checksums.json"


@dataclass(frozen=True, eq=False)
class Bundle:
    model: str
    scale: str
    config: dict[str, Any]  # feature settings, calibration and abstention limits
    tensors: Tensors
    reference: dict[str, Any] = field(default_factory=dict)  # the fields of a `Reference`
    evidence: dict[str, Any] = field(default_factory=dict)  # against a constant, for promotion
    metrics: dict[str, float] = field(default_factory=dict)
    lineage: dict[str, Any] = field(default_factory=dict)

    def files(self) -> dict[str, bytes]:
        manifest = {"format": FORMAT, **{f.name: getattr(self, f.name) for f in fields(self) if f.name != "tensors"}}
        files = {MANIFEST: json.dumps(manifest, indent=1).encode(), WEIGHTS: safetensors.numpy.save(self.tensors)}
        return files | {CHECKSUMS: json.dumps(_checksums(files), indent=1).encode()}

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in self.files().items():
            (folder / name).write_bytes(content)

    @classmethod
    def load(cls, folder: Path | Stored) -> Bundle:
        with suppress(OSError, ValueError, TypeError, LookupError):  # first, since a newer one may have other files
            if json.loads((folder / MANIFEST).read_bytes())["format"] > FORMAT:
                raise TenutoError("the model was trained by a newer Tenuto: upgrade")
        try:
            files = {name: (folder / name).read_bytes() for name in (MANIFEST, WEIGHTS)}
            intact = json.loads((folder / CHECKSUMS).read_bytes()) == _checksums(files)
        except OSError, ValueError:
            intact = False
        if not intact:
            raise TenutoError("the model's files are missing or fail their checksums: restore them, or train again")
        manifest = json.loads(files[MANIFEST])
        del manifest["format"]
        return cls(**manifest, tensors=safetensors.numpy.load(files[WEIGHTS]))


def _checksums(files: dict[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}


def under(prefix: str, tensors: Tensors) -> Tensors:
    """The tensors named `PREFIX.…`, without that prefix."""
    return {name.removeprefix(f"{prefix}."): value for name, value in tensors.items() if name.startswith(f"{prefix}.")}


def prefixed(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}.{name}": value for name, value in tensors.items()}
