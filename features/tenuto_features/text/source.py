"""Which encoder a name means: its exact revision, and the languages that it covers."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tenuto_core.errors import TenutoError
from tenuto_core.hashing import folder_hash
from tenuto_core.settings import EncoderSettings


@dataclass(frozen=True)
class EncoderSource:
    name: str
    revision: str  # a commit on the hub, or the hash of a folder
    languages: tuple[str, ...]  # empty where nobody has said
    pooling: str

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> EncoderSource:
        return cls(**{**stored, "languages": tuple(stored["languages"])})

    @property
    def identity(self) -> str:
        """All that decides its vectors."""
        return f"{self.name} {self.revision} {self.pooling}"


def resolve(settings: EncoderSettings) -> EncoderSource:
    """Pin the encoder, so that serving embeds exactly as training did. Once it is downloaded, no hub is asked."""
    from huggingface_hub import ModelCard, errors, hf_hub_download, try_to_load_from_cache

    name = settings.name
    if Path(name).is_dir():
        name, revision, card = str(Path(name).resolve()), folder_hash(Path(name)), Path(name, "README.md")
    else:
        name = name if "/" in name else f"sentence-transformers/{name}"
        try:
            found = try_to_load_from_cache(name, "config.json", revision=settings.revision)
            if not isinstance(found, str):
                found = hf_hub_download(name, "config.json", revision=settings.revision)
            revision = Path(found).parent.name
        except (OSError, ValueError) as error:
            raise TenutoError(
                f"cannot fetch the encoder {name} ({type(error).__name__}): "
                "check its name, which is OWNER/NAME or a folder, and the connection; a gated one needs HF_TOKEN"
            ) from None
        try:
            card = Path(hf_hub_download(name, "README.md", revision=revision))
        except errors.EntryNotFoundError:
            return EncoderSource(name, revision, tuple(settings.languages), settings.pooling)

    declared = ModelCard.load(card, ignore_metadata_errors=True).data.to_dict() if card.exists() else {}
    tags = [declared.get(key) or [] for key in ("language", "language_bcp47")]
    codes = {str(tag).split("-")[0] for entry in tags for tag in ([entry] if isinstance(entry, str) else entry)}
    languages = settings.languages or sorted(codes - {"multilingual"})
    return EncoderSource(name, revision, tuple(languages), settings.pooling)
