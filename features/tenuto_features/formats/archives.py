"""Members of a zip or tar.gz archive, read into memory. Nothing is ever unpacked to disk."""

import gzip
import mmap
import re
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from tenuto_core.errors import InputError
from tenuto_features.formats.files import MB, File, check_size

MAX_MEMBERS = 10_000
MAX_EXPANSION = 100  # times the archive's size; features as text shrink about three times
FREE_EXPANSION = 500 * MB
LOCAL_HEADER = re.compile(rb"PK\x03\x04....(..)....(.{12})(..)(..)", re.DOTALL)  # method, CRC and sizes, two lengths
DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, OSError, RuntimeError, ValueError)

Member = tuple[str, int, Callable[[], IO[bytes] | zipfile.ZipExtFile | None]]  # its name, its size, and how to open it


class DamagedArchiveError(InputError):
    """Cut short or corrupt."""


def read_members(path: Path, limits: Mapping[str, int], salvage: bool = False) -> dict[str, File]:
    """The members with these lower-case names, in whatever folder, each held to its limit in bytes.

    To `salvage` is to take the members that are still whole from a zip that has lost its end.
    """
    members = _whole_members if salvage else _zip_members if path.suffix.lower() == ".zip" else _tar_members
    found, expanded = dict[str, File](), 0
    try:
        most = max(FREE_EXPANSION, MAX_EXPANSION * path.stat().st_size)
        for count, (full_name, size, open_member) in enumerate(members(path), 1):
            if count > MAX_MEMBERS:
                raise InputError(f"{path} is over the limit of {MAX_MEMBERS:,} members")
            check_size(f"{path}, unpacked,", expanded := expanded + size, most)
            name = PurePosixPath(full_name.replace("\\", "/")).name
            if name.lower() in found:
                raise InputError(f"{path} holds {name} twice: keep one")
            if name.lower() in limits:
                check_size(f"{path}/{name}", size, limits[name.lower()])
                if stream := open_member():
                    found[name.lower()] = File.of(f"{path}/{name}", stream.read(size + 1))
    except DAMAGE as error:
        raise DamagedArchiveError(f"{path} cannot be unpacked ({error}): download it again") from None
    return found


def _zip_members(path: Path) -> Iterator[Member]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            yield member.filename, member.file_size, partial(archive.open, member)


def _tar_members(path: Path) -> Iterator[Member]:
    """Links are passed over."""
    with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
        for member in archive:
            yield member.name if member.isfile() else "", member.size, partial(archive.extractfile, member)
        stream.read(MB)  # past the padding, to the checksum


def _whole_members(path: Path) -> Iterator[Member]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        position = 0
        while header := LOCAL_HEADER.match(data[position : position + 30]):
            method, crc, packed, size, name_length, extra = struct.unpack("<HIIIHH", b"".join(header.groups()))
            member = zipfile.ZipInfo(data[position + 30 : position + 30 + name_length].decode(errors="replace"))
            member.compress_type, member.CRC, member.compress_size, member.file_size = method, crc, packed, size
            start = position + 30 + name_length + extra
            if (position := start + packed) > len(data):
                return
            file.seek(start)
            yield member.filename, size, partial(zipfile.ZipExtFile, file, "r", member)
