"""The plain layout: `labels.csv`, with text and voice in one table each or in a file an interview."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from tenuto_core.errors import InputError, listed
from tenuto_core.interview import Interview, Utterance
from tenuto_features.corpus.columns import SPEAKER, TEXT, TIME, acoustics_of, frames_of, utterances_of
from tenuto_features.corpus.recording import SPLITS, Corpus, Labels, Reading, Recording, participant_rows
from tenuto_features.corpus.speakers import with_roles
from tenuto_features.corpus.tables import NoHeaderError, Table, read_table

SOURCE = "own"
LAYOUT = ("utterances.csv", "transcripts", "acoustics.csv", "acoustics")
DESKTOP_LITTER = (".", "~$", "thumbs.db", "desktop.ini")
TABLES = (".csv", ".tsv")
LABEL_COLUMNS = ("id", "score", "label", "split", "person", "participant", "file")
OTHER_SPLIT_NAMES = {"training": "train", "val": "dev", "valid": "dev", "validation": "dev", "testing": "test"}
YES_OR_NO = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}

Part = Callable[[], Table] | None


def read_folder(folder: Path, reading: Reading) -> Corpus:
    here = files_in(folder)
    rows = read_table(here["labels.csv"], ["id"]).by_id() if "labels.csv" in here else {}
    texts = _parts(here, "utterances.csv", "transcripts", TEXT)
    voices = _parts(here, "acoustics.csv", "acoustics") if reading.voice else {}
    for name, row in rows.items():
        if file := row.texts("file")[0]:
            path = _named_file(folder, file, row)
            if path.stem not in rows:  # it is this interview's, not one of its own
                texts.pop(path.stem, None)
            texts[name] = partial(_read_one, path, TEXT)

    recordings: dict[str, Callable[[], Recording]] = {}
    for name in texts | voices:
        participant = rows[name].texts("participant")[0] if name in rows else None
        how = replace(reading, participant=participant or reading.participant)
        recordings[name] = partial(_recording, name, texts.get(name), voices.get(name), how)
    return Corpus(SOURCE, recordings, {name: _labels(name, row) for name, row in rows.items()})


def read_lone_table(path: Path, reading: Reading) -> Corpus:
    """A lone table: utterances if it has text, or else acoustics. An `id` column tells interviews apart."""
    table = _read_part(path, TEXT) if not reading.voice else _read_text_or_voice(path)
    parts = table.by_id() if table.find("id") else {path.stem: table}
    if len(parts) == len(table.rows) and len(set(table.texts(table.find(*SPEAKER)))) > 1:
        raise InputError(f"{path}: `id` seems to number the rows, but it must name the interview: remove it")
    recordings: dict[str, Callable[[], Recording]] = {}
    for name, part in parts.items():
        text, voice = (_given(part), None) if table.find(*TEXT) else (None, _given(part))
        recordings[name] = partial(_recording, name, text, voice, reading)
    return Corpus(SOURCE, recordings)


def files_in(folder: Path) -> dict[str, Path]:
    """By lower-case name."""
    return {path.name.lower(): path for path in _visible(folder)}


def _visible(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.iterdir()) if not path.name.lower().startswith(DESKTOP_LITTER)]


def _read_text_or_voice(path: Path) -> Table:
    try:
        return _read_part(path, TEXT)
    except NoHeaderError:
        return read_table(path)


def _given(table: Table) -> Callable[[], Table]:
    return lambda: table


def _read_part(path: Path, needs: tuple[str, ...]) -> Table:
    if path.suffix.lower() not in TABLES:
        raise InputError(f"{path}: only {' and '.join(TABLES)} files are read: export it as one of those")
    return read_table(path, needs)


def _read_one(path: Path, needs: tuple[str, ...]) -> Table:
    """A file that stands for one interview. Its `id`, if it has one, may be that interview's or number the rows."""
    table = _read_part(path, needs)
    if 1 < len(set(table.texts("id"))) < len(table.rows):
        raise InputError(f"{path} has the rows of several ids: give each interview its own file")
    return table


def _parts(
    here: dict[str, Path], table: str, folder: str, needs: tuple[str, ...] = ()
) -> dict[str, Callable[[], Table]]:
    """Each interview's rows of the one table, and each file of the folder."""
    parts = {}
    if table in here:
        whole = read_table(here[table], ["id"], *([needs] if needs else []))
        parts = {name: _given(rows) for name, rows in whole.by_id().items()}
    for path in _visible(here[folder]) if folder in here else ():
        if path.stem in parts:
            raise InputError(f"{path}: interview {path.stem} is given twice: keep one")
        parts[path.stem] = partial(_read_one, path, needs or TIME)
    return parts


def _named_file(folder: Path, file: str, row: Table) -> Path:
    for base in (folder, folder / "transcripts"):
        path = base / file.replace("\\", "/")
        if path.is_file() and path.resolve().is_relative_to(folder.resolve()):
            return path
    raise row.error(0, f"`file` is {file!r}, which is not in {folder}")


def _recording(name: str, text: Part, voice: Part, reading: Reading) -> Recording:
    rows = with_roles(utterances_of(text()), reading.participant, reading.interviewers) if text else ()
    interview = Interview(name, tuple(row for row in rows if row.text))
    if voice is None:
        return Recording(interview)
    table = voice()
    if table.find(*TIME) and not table.find("id"):
        if not rows:
            raise InputError(f"{table.name}: frames are aligned to a transcript, and this interview has none")
        return Recording(interview, frames_of(table))
    if table.find(*SPEAKER):
        speakers = [Utterance("", speaker) for speaker in table.texts(table.find(*SPEAKER))]
        rows = with_roles(speakers, reading.participant, reading.interviewers)
    return Recording(replace(interview, acoustics=participant_rows(acoustics_of(table), rows)))


def _labels(name: str, row: Table) -> Labels:
    if other := next((i for i, cells in enumerate(row.rows) if cells != row.rows[0]), None):
        raise row.error(other, f"id {name} is also on line {row.lines[0]}, with other values")
    split = row.texts("split")[0].lower()
    split = OTHER_SPLIT_NAMES.get(split, split)
    if split and split not in SPLITS:
        raise row.error(0, f"`split` is {split!r}: use {listed(SPLITS)} or a blank")
    score = float(row.numbers("score")[0])
    label = YES_OR_NO.get(row.texts("label")[0].lower())
    label = float(row.numbers("label")[0]) if label is None else label
    return Labels(
        person=row.texts("person")[0] or None,
        split=split or None,
        score=None if math.isnan(score) else score,
        label=None if math.isnan(label) else label,
        attributes={key: row.texts(key)[0] for key in row.keys if key not in LABEL_COLUMNS},
    )
