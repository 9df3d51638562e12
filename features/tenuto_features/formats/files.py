"""A file on disk, in an archive or in a request, and how large it may be."""

import io
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import BinaryIO, cast

import chardet

from tenuto_core.errors import InputError

MB = 1_000_000
# Each is above a two-hour interview's.
MAX_TRANSCRIPT_BYTES = 20 * MB
MAX_FRAMES_BYTES = 1_500 * MB
MAX_TABLE_BYTES = 500 * MB  # a table may hold a whole corpus

HEAD_LINES = 20
MAX_HEAD_LINE = 100_000  # characters
ENCODINGS = (  # what Windows and Excel save
    *("utf-8", "utf-8-sig", "utf-16", "cp932", "cp949", "gb18030", "big5", "mac-roman"),
    *(f"cp{page}" for page in range(1250, 1257)),
)
DESKTOP_LITTER = (".", "~$", "__macosx", "thumbs.db", "desktop.ini")


@dataclass(frozen=True)
class File:
    name: str  # for messages; it ends in the file's own name
    open: Callable[[], AbstractContextManager[BinaryIO]]

    @classmethod
    def at(cls, path: Path) -> File:
        return cls(str(path), lambda: path.open("rb"))

    @classmethod
    def of(cls, name: str, data: bytes) -> File:
        return cls(name, lambda: io.BytesIO(data))

    @classmethod
    def lent(cls, name: str, stream: BinaryIO) -> File:
        """Its owner closes the stream."""
        return cls(name, lambda: nullcontext(stream))

    @property
    def path(self) -> PurePosixPath:
        """Its own name, in lower case."""
        return PurePosixPath(PurePosixPath(self.name.lower()).name)

    @cached_property
    def head(self) -> list[str]:
        """Its first lines, among which a header would be."""
        with self.lines(MAX_FRAMES_BYTES) as stream:
            return list(islice(iter(lambda: stream.readline(MAX_HEAD_LINE), ""), HEAD_LINES))

    def text(self, limit: int) -> str:
        with self.lines(limit, sample=limit) as stream:
            return stream.read()

    def blocks(self, size: int) -> Iterator[bytes]:
        """Whole lines, each ending in `\\n`, for reading numbers. Digits need no decoding, unless in UTF-16."""
        with self.lines(MAX_FRAMES_BYTES) as text:
            wide, raw = text.encoding.lower().startswith("utf-16"), cast(BinaryIO, text.buffer)
            while data := (text.read(size) + text.readline()).encode() if wide else raw.read(size) + raw.readline():
                if b"\r" in data:
                    data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
                yield (data if data.endswith(b"\n") else data + b"\n").removeprefix(BOM_UTF8)

    @contextmanager
    def lines(self, limit: int, sample: int = 20_000) -> Iterator[io.TextIOWrapper]:
        """With every kind of line end as `\\n`. The first `sample` bytes decide the encoding."""
        try:
            with self.open() as stream:
                check_size(self.name, size := stream.seek(0, io.SEEK_END), limit)
                stream.seek(0)
                found = chardet.detect(stream.read(min(size, sample)), max_bytes=sample, include_encodings=ENCODINGS)
                stream.seek(0)
                text = io.TextIOWrapper(stream, found["encoding"] or "unknown")
                try:
                    yield text
                finally:
                    text.detach()
        except OSError as error:
            raise InputError(f"{self.name}: {error.strerror}") from None
        except LookupError, UnicodeError:
            raise InputError(f"{self.name} is not text that can be read: save it as plain text in UTF-8") from None


def check_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{name} is over the limit of {limit // MB:,} MB")


def visible(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if not path.name.lower().startswith(DESKTOP_LITTER)]
