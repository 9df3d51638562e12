"""The plain layout: `labels.csv`, with text and voice in one table each or in a file an interview, and audio."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from tenuto_core.errors import InputError, listed
from tenuto_features.corpus import sounds
from tenuto_features.corpus.labels import read_labels
from tenuto_features.corpus.reading import Reading
from tenuto_features.corpus.recording import VOICE, Part, Recording, assemble
from tenuto_features.corpus.sources import Corpus, Source
from tenuto_features.corpus.whose import SIDES
from tenuto_features.formats import tables, transcripts
from tenuto_features.formats.columns import SPEAKER, START
from tenuto_features.formats.files import File, visible
from tenuto_features.formats.tables import TEXT, Table, header_keys, read_table

OWN = Source("own")
TABLES = ("utterances", "acoustics")
WITHOUT_AUDIO = ("transcripts", "acoustics", "gaze")
FOLDERS = (*WITHOUT_AUDIO, sounds.FOLDER)
NOT_INTERVIEWS = ("readme", "licence", "license", "labels.")

Parts = dict[str, list[Part]]  # by id; an interview must have one


def has_layout(folder: Path, folders: Collection[str] = FOLDERS) -> bool:
    return any(_table_in(folder, name) for name in TABLES) or any(_files_in(folder, name) for name in folders)


def label_rows(folder: Path) -> dict[str, Table]:
    file = _table_in(folder, "labels")
    return read_table(file, ["id"]).by_id() if file else {}


def read_folder(folder: Path, reading: Reading) -> Corpus:
    rows = label_rows(folder)
    named = {name: _named_file(folder, file) for name, row in rows.items() if (file := row.texts("file")[0])}
    recorded = {name: path for name, path in named.items() if path and sounds.is_sound(path)}
    named = {name: path for name, path in named.items() if name not in recorded}
    files = _transcript_files(folder, rows, reading)
    audio = _audio(folder, rows, recorded, files, reading)
    reading = replace(reading, several=reading.several or len(audio) > 1)
    taken = {path.stem for path in named.values() if path and path.stem not in rows} | named.keys()
    texts = _parts(_table_in(folder, "utterances"), [path for path in files if path.stem not in taken], TEXT)
    texts |= {name: [File.at(path)] if path else [] for name, path in named.items()}
    measures = {}
    if reading.voice:
        measures[VOICE] = _parts(_table_in(folder, "acoustics"), _files_in(folder, "acoustics"))
    if reading.tracks:
        measures["gaze"] = _parts(None, _files_in(folder, "gaze"))

    def read(name: str) -> Recording:
        if texts.get(name) == []:
            raise rows[name].error(0, f"`file` is {rows[name].texts('file')[0]!r}, which is not in {folder}")
        theirs = {track: _only(parts[name]) for track, parts in measures.items() if name in parts}
        participant = rows[name].texts("participant")[0] if name in rows else None
        how = replace(reading, participant=participant or reading.participant)
        how = _as_row_says(rows[name], how) if name in rows and name in audio else how
        recording = assemble(name, _only(texts[name]) if name in texts else None, theirs, how, audio.get(name))
        if isinstance(theirs.get(VOICE), File) and recording.interview.acoustics:
            raise InputError(f"{theirs[VOICE].name}: found no header with `time`: this folder's files are frames")
        return recording

    names = dict.fromkeys([*texts, *(name for parts in measures.values() for name in parts), *audio])
    names = dict.fromkeys(audio) if reading.audio == "alone" else names
    return Corpus(OWN, {name: partial(read, name) for name in names}, *read_labels(rows.items()))


def read_lone_file(path: Path, reading: Reading) -> Corpus:
    """A recording, a transcript, or a table of utterances or acoustics, whose `id` column tells interviews apart."""
    file, recordings = File.at(path), dict[str, Callable[[], Recording]]()
    if sounds.is_sound(path) or reading.audio == "alone":
        return Corpus(
            OWN, {path.stem: partial(assemble, path.stem, None, {}, reading, sounds.at(path, reading)[path.stem])}
        )
    if path.suffix.lower() not in tables.SUFFIXES:
        return Corpus(OWN, {path.stem: partial(assemble, path.stem, file, {}, reading)})
    is_text = not reading.voice or bool(header_keys(file, TEXT))
    needs = [["id"], TEXT] if is_text else [["id"]]
    parts: Mapping[str, Part] = {path.stem: file}
    if header_keys(file, *needs):
        parts = (table := read_table(file, *needs)).by_id()
        varying = (len(set(table.texts(table.find(*names)))) > 1 for names in ((*SPEAKER, "name"), START))
        if len(parts) == len(table.rows) and any(varying):
            raise InputError(f"{path}: `id` seems to number the rows, but it must name the interview: remove it")
    for name, part in parts.items():
        text, voice = (part, {}) if is_text else (None, {VOICE: part})
        recordings[name] = partial(assemble, name, text, voice, reading)
    return Corpus(OWN, recordings)


def _transcript_files(folder: Path, ids: Collection[str], reading: Reading) -> list[Path]:
    """Those in `transcripts/`, or else beside the labels. In a folder from Zoom, `chat.txt` is none."""
    if has_layout(folder, WITHOUT_AUDIO) or sounds.is_interview(folder, reading):
        return _files_in(folder, "transcripts")
    files = [path for path in visible(folder) if path.suffix.lower() in transcripts.SUFFIXES and path.is_file()]
    files = [path for path in files if not path.name.lower().startswith(NOT_INTERVIEWS)]
    return [path for path in files if path.stem in ids or not _is_other_table(path)]


def _audio(
    folder: Path, ids: Collection[str], named: Mapping[str, Path], texts: Collection[Path], reading: Reading
) -> dict[str, sounds.Sounds]:
    """From `audio/`, or else from wherever they lie, and those that the labels name."""
    if reading.audio == "never":
        return {}
    laid_out = has_layout(folder)
    found = sounds.of_corpus(folder) if laid_out else sounds.at(folder, reading)
    if texts and not laid_out and reading.audio != "alone":  # among transcripts, only its id makes it theirs
        known = {*ids, *(path.stem for path in texts)}
        found = {name: each for name, each in found.items() if name in known}
    taken = {path.stem for path in named.values()} - set(ids)
    found = {name: each for name, each in found.items() if name not in taken}
    return found | {name: sounds.at(path, reading)[path.stem] for name, path in named.items()}


def _as_row_says(row: Table, reading: Reading) -> Reading:
    """Of an interview with audio, where a mistyped `channel` must not fall back to another."""
    given = row.texts("channel")[0]
    side = next((side for side in SIDES if given.lower() in (side, side[0])), None)
    if given and not side:
        raise row.error(0, f"`channel` is {given[:40]!r}: use left, right or a blank")
    return replace(reading, channel=side or reading.channel)


def _table_in(folder: Path, stem: str) -> File | None:
    found = [path for path in visible(folder) if path.name.lower() in (stem + suffix for suffix in tables.SUFFIXES)]
    if len(found) > 1:
        raise InputError(f"{folder} has both {' and '.join(path.name for path in found)}: keep one")
    return File.at(found[0]) if found else None


def _files_in(folder: Path, name: str) -> list[Path]:
    files = (path for sub in visible(folder) if sub.name.lower() == name and sub.is_dir() for path in visible(sub))
    return [path for path in files if not path.name.lower().startswith(NOT_INTERVIEWS)]


def _is_other_table(path: Path) -> bool:
    with suppress(InputError):  # a damaged file is named when it is read
        return path.suffix.lower() in tables.SUFFIXES and not header_keys(File.at(path), TEXT)
    return False


def _parts(table: File | None, files: list[Path], *needs: Collection[str]) -> Parts:
    parts: Parts = defaultdict(list)
    for name, rows in read_table(table, ["id"], *needs).by_id().items() if table else ():
        parts[name].append(rows)
    for path in files:
        parts[path.stem].append(File.at(path))
    return dict(parts)


def _only(parts: list[Part]) -> Part:
    if len(parts) > 1:
        raise InputError(f"it is given twice, in {listed(part.name for part in parts)}: keep one")
    return parts[0]


def _named_file(folder: Path, file: str) -> Path | None:
    """A table of labels may come from someone else, so it cannot reach outside its folder."""
    for base in (folder, folder / "transcripts"):
        with suppress(OSError, ValueError):
            if (path := base / file.replace("\\", "/")).is_file() and path.resolve().is_relative_to(folder.resolve()):
                return path
    return None
