"""DAIC-WOZ: an `ID_P` folder or zip archive for each interview, beside the AVEC 2017 split files."""

import math
import re
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import polars as pl

from tenuto_core.errors import InputError
from tenuto_core.interview import Interview, Utterance
from tenuto_features.corpus.columns import END, SPEAKER, START, TEXT, utterances_of
from tenuto_features.corpus.plain import files_in
from tenuto_features.corpus.recording import Corpus, Finding, Labels, Reading, Recording
from tenuto_features.corpus.speakers import with_roles
from tenuto_features.corpus.tables import check_size, parse_table, read_file, read_table
from tenuto_features.voice import Frames

SOURCE = "daic-woz"
INTERVIEW = re.compile(r"(\d+)_(?:p|p\.zip|transcript\.csv|covarep\.csv)", re.IGNORECASE)
SPLIT_FILES = {  # a later file outranks an earlier one
    "train_split_Depression_AVEC2017.csv": "train",
    "dev_split_Depression_AVEC2017.csv": "dev",
    "test_split_Depression_AVEC2017.csv": "test",
    "full_test_split.csv": "test",
}
ELLIE = "ellie"  # its interviewer
FRAME_RATE = 100
COVAREP = (
    *("F0", "VUV", "NAQ", "QOQ", "H1H2", "PSP", "MDQ", "peakSlope", "Rd", "Rd_conf", "creak"),
    *(f"MCEP_{i}" for i in range(25)),
    *(f"HMPDM_{i}" for i in range(25)),
    *(f"HMPDD_{i}" for i in range(13)),
)
VOICED_ONLY = [COVAREP.index("F0"), *range(COVAREP.index("NAQ"), COVAREP.index("Rd") + 1)]

# The corpus's known errors, in seconds.
TRANSCRIPT_LAG = {"318": 34.319917, "321": 3.8379167, "341": 6.1892, "362": 16.8582}
INTERRUPTED = {"373": (395, 428), "444": (286, 387)}
LICENSED_IDS = range(300, 493)


def interviews_at(path: Path) -> dict[str, Path]:
    """The interviews that are at this path or directly in it, by id."""
    found = [path] if path.is_file() or INTERVIEW.fullmatch(path.name) else files_in(path).values()
    unpacked_last = sorted(found, key=lambda place: place.suffix.lower() != ".zip")
    return {match[1]: place for place in unpacked_last if (match := INTERVIEW.fullmatch(place.name))}


def read_corpus(path: Path, reading: Reading) -> Corpus:
    places = interviews_at(path)
    recordings: dict[str, Callable[[], Recording]] = {
        name: partial(_recording, name, place, reading) for name, place in sorted(places.items())
    }
    findings = []
    if any(int(name) in LICENSED_IDS for name in places):
        findings.append(Finding("licence", "note", [], "DAIC-WOZ is licensed for research only"))
    if corrected := sorted(places.keys() & (TRANSCRIPT_LAG | INTERRUPTED)):
        findings.append(Finding("known_error", "note", corrected, "known faults, corrected in Ellie's interviews"))
    return Corpus(SOURCE, recordings, _labels(path) if path.is_dir() else {}, "phq8", findings)


def parse_covarep(data: bytes, name: str) -> Frames:
    """Scrubbed frames, glottal measures of unvoiced frames, and infinities all become NaN."""
    separator = next((mark for mark in ";\t" if mark.encode() in data[:100]), ",")
    saved: dict[str, Any] = {"separator": separator, "decimal_comma": separator != "," and b"," in data[:10_000]}
    try:
        table = pl.read_csv(data, has_header=False, schema=dict.fromkeys(COVAREP, pl.Float32), **saved)
    except pl.exceptions.PolarsError as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{name} is not {len(COVAREP)} numbers a line: {cause}") from None
    if table.is_empty():
        raise InputError(f"{name} is empty")
    values = table.to_numpy(writable=True)
    blank = table.select(pl.all_horizontal(pl.all().is_null())).to_series().to_numpy()
    if (short := np.flatnonzero(table[COVAREP[-1]].is_null().to_numpy() & ~blank)).size:
        raise InputError(f"{name}, line {short[0] + 1}: fewer than {len(COVAREP)} fields")
    values = values[~blank] if blank.any() else values
    values[~values.any(axis=1)] = np.nan
    values[np.ix_(values[:, COVAREP.index("VUV")] == 0, VOICED_ONLY)] = np.nan
    values[np.isinf(values)] = np.nan
    return Frames(COVAREP, np.arange(len(values)) / FRAME_RATE, values)


def _recording(name: str, place: Path, reading: Reading) -> Recording:
    file = f"{name}_TRANSCRIPT.csv"
    transcript = _member(place, file)
    if transcript is None:
        raise InputError(f"{place} has no {file}")
    table = parse_table(transcript, file, TEXT, SPEAKER, START, END, short_rows=True)
    utterances = with_roles(utterances_of(table), reading.participant, [ELLIE, *reading.interviewers])
    if ELLIE in map(str.casefold, table.texts(table.find(*SPEAKER))):  # not another corpus in the same layout
        utterances = _corrected(name, utterances)
    interview = Interview(name, tuple(utterance for utterance in utterances if utterance.text))
    file = f"{name}_COVAREP.csv"
    covarep = _member(place, file) if reading.voice else None
    return Recording(interview, None if covarep is None else parse_covarep(covarep, file))


def _corrected(name: str, utterances: tuple[Utterance, ...]) -> tuple[Utterance, ...]:
    lag, (cut_from, cut_to) = TRANSCRIPT_LAG.get(name, 0), INTERRUPTED.get(name, (math.inf, math.inf))
    kept = []
    for utterance in utterances:
        if utterance.start is not None and utterance.end is not None:
            if utterance.end > cut_from and utterance.start < cut_to:
                continue
            utterance = replace(utterance, start=utterance.start + lag, end=utterance.end + lag)
        kept.append(utterance)
    return tuple(kept)


def _member(place: Path, file: str) -> bytes | None:
    """One file of an interview. An archive is read in place: most of it is face features that we do not use."""
    if place.suffix.lower() != ".zip":
        folder = place if place.is_dir() else place.parent
        here = files_in(folder)
        if file.lower() in here:
            return read_file(here[file.lower()])
        return _member(folder / place.name, file) if (folder / place.name).is_dir() else None
    try:
        with zipfile.ZipFile(place) as archive:
            for member in archive.infolist():
                if PurePosixPath(member.filename).name.lower() == file.lower():
                    check_size(f"{file} in {place}", member.file_size)
                    return archive.read(member)
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        raise InputError(f"{place} cannot be unpacked ({error}): download it again") from None
    return None


def _labels(folder: Path) -> dict[str, Labels]:
    here, labels = files_in(folder), dict[str, Labels]()
    for file, split in SPLIT_FILES.items():
        if file.lower() not in here:
            continue
        table = read_table(here[file.lower()], ["participant_id"])
        scores = table.numbers(table.find("phq8_score", "phq_score")).tolist()
        binaries = table.numbers(table.find("phq8_binary", "phq_binary")).tolist()
        ids = table.numbers("participant_id")
        for row, (name, gender) in enumerate(zip((f"{i:.0f}" for i in ids), table.texts("gender"), strict=True)):
            if math.isnan(ids[row]):
                raise table.error(row, "`participant_id` is blank")
            if name in labels and labels[name].split != split:
                raise table.error(row, f"{name} is in the {labels[name].split} split too")
            score, binary = (None if math.isnan(value) else value for value in (scores[row], binaries[row]))
            labels[name] = Labels(None, split, score, binary, {"gender": gender})
    return labels
