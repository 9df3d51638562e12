"""DAIC-WOZ and E-DAIC: a folder or an archive for each interview, and the official split files."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from tenuto_core.errors import InputError, listed
from tenuto_features.corpus.known_errors import ELLIE, TRUNCATED
from tenuto_features.corpus.labels import read_labels
from tenuto_features.corpus.plain import label_rows
from tenuto_features.corpus.reading import Reading
from tenuto_features.corpus.recording import VOICE, Recording, assemble
from tenuto_features.corpus.sounds import Sounds
from tenuto_features.corpus.sources import Corpus, Source
from tenuto_features.formats.archives import DamagedArchiveError, read_members
from tenuto_features.formats.columns import SPEAKER
from tenuto_features.formats.files import MAX_FRAMES_BYTES, MAX_TRANSCRIPT_BYTES, File, visible
from tenuto_features.formats.tables import TEXT, Table, header_keys, read_table

RESEARCH_ONLY = "{} is licensed for research only, and so is a model trained on it"
DAIC_WOZ = Source("daic-woz", "phq8", "COVAREP", RESEARCH_ONLY.format("DAIC-WOZ"))
E_DAIC = Source("e-daic", "phq8", "openSMILE eGeMAPS", RESEARCH_ONLY.format("E-DAIC"))
SHARED_IDS = range(300, 493)  # E-DAIC holds all of DAIC-WOZ's interviews

TRANSCRIPT = "transcript.csv"
AUDIO = "audio.wav"
TRACKS = {  # the end of a file's name, after `ID_`
    "covarep.csv": VOICE,
    "formant.csv": "formant",
    "clnf_gaze.txt": "gaze",
    "opensmile2.3.0_egemaps.csv": VOICE,
    "opensmile2.3.0_mfcc.csv": "mfcc",
    "openface2.1.0_pose_gaze_aus.csv": "gaze",
}
ARCHIVES = ("p.zip", "p.tar.gz", "p.tgz")
PIECE = re.compile(
    rf"([0-9]+)_({'|'.join(map(re.escape, ('p', TRANSCRIPT, AUDIO, *TRACKS, *ARCHIVES)))})", re.IGNORECASE
)
SPLIT_FILE = re.compile(r"(?:full_)?(train|dev|test)_split(?:_depression_avec2017)?\.csv", re.IGNORECASE)
LABEL_COLUMNS = {"phq8_score": "score", "phq_score": "score", "phq8_binary": "label", "phq_binary": "label"}
DEPTH = 4  # as in data/ID_P/ID_P/features

Pieces = dict[str, list[Path]]  # of one interview, by the end of their names


def interviews_at(path: Path) -> dict[str, Pieces]:
    """By id. One file of an interview stands for all of it."""
    alone = PIECE.fullmatch(path.name)
    if path.is_file():
        near = [*visible(path.parent), *(path.parent / "features").glob("*")]
        places = [path] if not alone or alone[2].lower() in ARCHIVES else near
    else:
        places = [path, *_walk(path, DEPTH)]
    found: dict[str, Pieces] = defaultdict(lambda: defaultdict(list))
    for place in places:
        if (match := PIECE.fullmatch(place.name)) and (not alone or match[1] == alone[1]):
            found[match[1]][match[2].lower()].append(place)
    if all(pieces.keys() <= {TRANSCRIPT, AUDIO} for pieces in found.values()):
        loose = [File.at(pieces[TRANSCRIPT][0]) for pieces in found.values() if TRANSCRIPT in pieces]
        if not any(header_keys(file, ["stop_time", "confidence"]) for file in loose[:5]):
            return {}  # a team may well call its own files `1_transcript.csv` and `1_audio.wav`
    return dict(sorted(found.items()))


def read_corpus(path: Path, interviews: dict[str, Pieces], reading: Reading, labelled: bool) -> Corpus:
    source, reading = _which(interviews), replace(reading, several=reading.several or len(interviews) > 1)
    recordings = {name: partial(_recording, name, pieces, source, reading) for name, pieces in interviews.items()}
    if not labelled:
        return Corpus(source, dict(recordings))
    rows = _label_rows(path)
    if PIECE.fullmatch(path.name):  # one interview, which has no need of the others' labels
        rows = [(name, row) for name, row in rows if name in interviews]
    return Corpus(source, dict(recordings), *read_labels(rows))


def read_split_files(folder: Path) -> Corpus | None:
    """Labels alone, for interviews that are already stored."""
    if not (names := [path.name.lower() for path in visible(folder) if SPLIT_FILE.fullmatch(path.name)]):
        return None
    source = DAIC_WOZ if any("avec2017" in name or name.startswith("full") for name in names) else E_DAIC
    return Corpus(source, {}, *read_labels(_label_rows(folder)))


def transcript_of(path: Path) -> File | None:
    """Where the path is one interview's folder or archive."""
    if (match := PIECE.fullmatch(path.name)) and match[2].lower() in ("p", *ARCHIVES) and path.exists():
        return _transcript(match[1], interviews_at(path)[match[1]])
    return None


def _transcript(name: str, pieces: Pieces) -> File:
    return _files(name, pieces, [TRANSCRIPT])[TRANSCRIPT]


def _walk(folder: Path, depth: int) -> Iterator[Path]:
    for path in visible(folder):
        yield path
        if depth and path.is_dir():
            with suppress(PermissionError):  # a drive's lost+found, say
                yield from _walk(path, depth - 1)


def _which(interviews: dict[str, Pieces]) -> Source:
    """E-DAIC's transcripts name no speakers."""
    for name, pieces in list(interviews.items())[:5]:
        with suppress(InputError):
            table = read_table(_transcript(name, pieces), TEXT)
            return E_DAIC if table.find("text") and not table.find(*SPEAKER) else DAIC_WOZ
    return DAIC_WOZ


def _recording(name: str, pieces: Pieces, source: Source, reading: Reading) -> Recording:
    tracks = {end: track for end, track in TRACKS.items() if (reading.voice if track == VOICE else reading.tracks)}
    files = _files(name, pieces, [TRANSCRIPT, *tracks, *([] if reading.audio in ("never", "needed") else [AUDIO])])
    if source == DAIC_WOZ:
        reading = replace(reading, interviewers=[ELLIE, *reading.interviewers])
    measures = {track: files[end] for end, track in tracks.items() if end in files}
    recording = assemble(name, files[TRANSCRIPT], measures, reading, Sounds([files[AUDIO]]) if AUDIO in files else None)
    if source == E_DAIC and recording.speakers:
        raise InputError(f"{files[TRANSCRIPT].name} names speakers, and E-DAIC does not: ingest each corpus apart")
    return recording


def _files(name: str, pieces: Pieces, wanted: Sequence[str]) -> dict[str, File]:
    """By the end of their names. An unpacked file outranks the archive's, which is where people repair one."""
    archives = [path for end in ARCHIVES for path in pieces.get(end, ())]
    for paths in (archives, *(pieces.get(end, []) for end in wanted)):
        if len(paths) > 1:
            raise InputError(f"it is given twice, in {listed(map(str, paths))}: keep one")
    files = {end: File.at(pieces[end][0]) for end in wanted if end in pieces}
    unpacked = TRANSCRIPT in pieces and any(TRACKS.get(end) == VOICE for end in pieces)
    if archives and not unpacked and files.keys() != set(wanted):
        limits = {f"{name}_{end}": MAX_TRANSCRIPT_BYTES if end == TRANSCRIPT else MAX_FRAMES_BYTES for end in wanted}
        try:
            members = read_members(archives[0], limits)
        except DamagedArchiveError:
            members = read_members(archives[0], limits, salvage=True) if archives[0].name.lower() == TRUNCATED else {}
            if f"{name}_{TRANSCRIPT}" not in members:
                raise
        files = {member.removeprefix(f"{name}_"): file for member, file in members.items()} | files
    if TRANSCRIPT not in files:
        raise InputError(f"{next(iter(pieces.values()))[0]} has no {name}_TRANSCRIPT.csv with it")
    return files


def _label_rows(path: Path) -> list[tuple[str, Table]]:
    """From the split files here or in a folder within, or else beside: E-DAIC has `data` and `labels`."""
    above = path.resolve().parents
    nearby = [above[0], above[0] / "labels", *([above[1] / "labels"] if PIECE.fullmatch(path.name) else [])]
    places = [_walk(path, 1) if path.is_dir() else (), *(folder.glob("*") for folder in nearby)]
    if path.is_dir() and (rows := label_rows(path)):
        return list(rows.items())
    for files in places:
        if splits := [(file, match[1]) for file in sorted(files) if (match := SPLIT_FILE.fullmatch(file.name))]:
            return [row for file, split in splits for row in _split_rows(File.at(file), split)]
    return []


def _split_rows(file: File, split: str) -> Iterator[tuple[str, Table]]:
    """As rows of `labels.csv`. The questionnaire's items are left out, since they add up to the label."""
    table = read_table(file, ["participant_id"])
    columns = {"id": [re.sub(r"[.,]0+$", "", name) for name in table.texts("participant_id")]}
    columns |= {ours: table.texts(theirs) for theirs, ours in LABEL_COLUMNS.items() if table.find(theirs)}
    columns |= {"split": [split] * len(table.rows), "gender": [cell.lower() for cell in table.texts("gender")]}
    rows = list(map(list, zip(*columns.values(), strict=True)))
    yield from replace(table, header=list(columns), keys=list(columns), rows=rows).by_id().items()
