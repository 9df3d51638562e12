"""Vectors already made, so that a corpus that grows is not embedded again. It holds hashes, and no text."""

import hashlib
import sqlite3
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import numpy as np

from tenuto_core.arrays import FloatArray
from tenuto_core.hashing import folder_hash
from tenuto_features.text.source import EncoderSource


class EmbeddingCache:
    """By text, by the encoder's revision and pooling, and by the code that runs the encoder."""

    def __init__(self, path: Path, source: EncoderSource) -> None:
        self._encoder = _hash(f"{source.identity} {folder_hash(Path(__file__).parent, '*.py')}")
        self._database = sqlite3.connect(path)
        self._database.executescript(
            "PRAGMA secure_delete = ON;"
            "CREATE TABLE IF NOT EXISTS vectors (text BLOB, encoder BLOB, vector BLOB, PRIMARY KEY (text, encoder))"
        )

    def lacking(self, interviews: Iterable[Sequence[str]]) -> list[list[str]]:
        """Each interview's texts that have no vector, and that no earlier interview has."""
        found = self._database.execute("SELECT text FROM vectors WHERE encoder = ?", [self._encoder])
        held, lacking = {text for (text,) in found}, []
        for texts in interviews:
            new = {key: text for text in texts if (key := _hash(text)) not in held}
            held.update(new)
            lacking.append(list(new.values()))
        return lacking

    def put(self, texts: Sequence[str], vectors: FloatArray) -> None:
        rows = ((_hash(text), self._encoder, row.tobytes()) for text, row in zip(texts, vectors, strict=True))
        with self._database:
            self._database.executemany("INSERT INTO vectors VALUES (?, ?, ?)", rows)

    def get(self, texts: Sequence[str]) -> FloatArray:
        query = "SELECT vector FROM vectors WHERE text = ? AND encoder = ?"
        rows = (self._database.execute(query, (_hash(text), self._encoder)).fetchone()[0] for text in texts)
        return np.frombuffer(b"".join(rows), np.float32).reshape(len(texts), -1)

    def keep_only(self, texts: Collection[str]) -> None:
        """What has left the corpus leaves the cache, under every encoder."""
        gone = {text for (text,) in self._database.execute("SELECT text FROM vectors")} - set(map(_hash, texts))
        with self._database:
            self._database.executemany("DELETE FROM vectors WHERE text = ?", zip(gone))

    def compact(self) -> None:
        """Rebuild the file, so that nothing of what was deleted is left in it."""
        self._database.execute("VACUUM")

    def close(self) -> None:
        self._database.close()


def _hash(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()
