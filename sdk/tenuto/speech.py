"""Recordings, for the command line and for Python."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tenuto_core.errors import InputError
from tenuto_core.settings import TranscriberSettings, checked, read_settings
from tenuto_core.versioning import template
from tenuto_core.workspace import Workspace
from tenuto_features.corpus.readers import each_of
from tenuto_features.corpus.reading import Reading
from tenuto_features.corpus.recording import Recording
from tenuto_features.corpus.whose import with_turns
from tenuto_features.speech.transcriber import Transcriber

if TYPE_CHECKING:
    import pandas as pd

Json = dict[str, Any]


def transcriber_for(folder: str | Path, **overrides: str | None) -> Transcriber:
    """With the settings of the workspace, if this folder is one, or else with the defaults."""
    if (workspace := Workspace(Path(folder).expanduser().resolve())).exists():
        transcriber = Transcriber.of(workspace)
    else:
        transcriber = Transcriber(read_settings(template("params.yaml")).transcriber)
    given = {key: value for key, value in overrides.items() if value}
    transcriber.settings = checked(TranscriberSettings, transcriber.settings.model_dump() | given, "the options")
    return transcriber


def transcripts(
    path: Path, reading: Reading, transcriber: Transcriber, out: Path | None
) -> Iterator[Json | InputError]:
    """Every speaker's words, for each recording at the path. Each is also written to `out`, as it is made."""

    def transcribe(recording: Recording) -> Json:
        from tenuto_features.speech.hearing import NO_SPEECH, dialogue

        if not recording.audio:
            raise InputError("it has no audio")
        if (file := out and out / f"{recording.interview.id}.json") and file.exists():
            raise InputError(f"{file} is kept, since someone may have corrected it: delete it to transcribe again")
        audio = with_turns(recording.audio, (), reading, transcriber)
        said, warnings = dialogue(audio, audio.speakers, transcriber)
        transcript = {
            "id": recording.interview.id,
            "utterances": [asdict(utterance) | {"speaker": utterance.speaker or None} for utterance in said],
            "warnings": warnings or ([] if said else [NO_SPEECH]),
        }
        if file:
            file.write_text(json.dumps(transcript, ensure_ascii=False, indent=1), encoding="utf-8")
        return transcript

    if out:
        out.mkdir(parents=True, exist_ok=True)
    return each_of(path, reading, transcribe)


def voice_frames(path: Path) -> pd.DataFrame:
    import numpy as np
    import pandas as pd

    from tenuto_features.formats.audio import mixed, read_sound
    from tenuto_features.formats.files import File
    from tenuto_features.speech.extractor import extract
    from tenuto_features.speech.timeline import count_frames
    from tenuto_features.voice import EXTRACTOR

    samples = mixed(read_sound(File.at(path)))
    frames = extract(samples, np.ones(count_frames(samples), bool))
    table = pd.DataFrame(frames.values, pd.Index(frames.times, name="time"), frames.channels, copy=False)
    table.attrs["extractor"] = EXTRACTOR
    return table
