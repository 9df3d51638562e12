import gzip
import io
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenuto_core.errors import InputError
from tenuto_features.formats import archives
from tenuto_features.formats.archives import read_members

KINDS = ["a.zip", "a.tar.gz"]


def pack(path, members):
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in members.items():
                archive.writestr(name, data)
    else:
        with tarfile.open(path, "w:gz") as archive:
            for name, data in members.items():
                member = tarfile.TarInfo(name)
                member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
    return path


def contents(path, limit=10_000, salvage=False):
    return {name: file.open().read() for name, file in read_members(path, {"x.csv": limit}, salvage).items()}


@pytest.mark.parametrize("kind", KINDS)
@given(st.binary(max_size=500), st.floats(0, 1), st.integers(0, 40), st.binary(max_size=4), st.booleans())
def test_a_member_is_read_back_whole_or_not_at_all(tmp_path_factory, kind, data, where, lost, junk, salvage):
    path = pack(tmp_path_factory.getbasetemp() / kind, {"._X.csv": b"litter", "in/X.csv": data, "face.txt": b"big"})
    assert contents(path) == {"x.csv": data}
    packed = path.read_bytes()
    at = int(where * len(packed))
    path.write_bytes(packed[:at] + junk + packed[at + lost :])
    try:
        assert contents(path, salvage=salvage) in ({"x.csv": data}, {})
    except InputError as error:
        assert kind in str(error)


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_is_written_to_disk(tmp_path, monkeypatch, kind):
    (tmp_path / "in").mkdir()
    monkeypatch.chdir(tmp_path / "in")
    path = pack(tmp_path / "in" / kind, {"../x.csv": b"1", str(tmp_path / "y.csv"): b"2"})
    assert contents(path) == {"x.csv": b"1"}
    assert [found for found in tmp_path.rglob("*") if found.is_file()] == [path]


def test_a_link_is_not_followed(tmp_path):
    (tmp_path / "private").write_text("secret")
    with tarfile.open(tmp_path / "a.tar.gz", "w:gz") as archive:
        link = tarfile.TarInfo("x.csv")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "private")
        archive.addfile(link)
    assert contents(tmp_path / "a.tar.gz") == {}


@pytest.mark.parametrize("kind", KINDS)
def test_limits(tmp_path, monkeypatch, kind):
    with pytest.raises(InputError, match=r"x\.csv is over the limit"):
        contents(pack(tmp_path / kind, {"x.csv": bytes(10_001)}))
    monkeypatch.setattr(archives, "MAX_MEMBERS", 2)
    with pytest.raises(InputError, match="2 members"):
        contents(pack(tmp_path / kind, dict.fromkeys("abc", b"")))


def test_a_huge_member_is_refused_by_its_header(tmp_path):
    member = tarfile.TarInfo("face.txt")
    member.size = 8 * 10**9
    (tmp_path / "a.tar.gz").write_bytes(gzip.compress(member.tobuf() + bytes(10_000)))
    with pytest.raises(InputError, match="unpacked, is over the limit"):
        contents(tmp_path / "a.tar.gz")
