"""Whose speech a recording holds, and when. As with a transcript's speakers, it is never a guess."""

from collections.abc import Sequence
from dataclasses import replace
from typing import get_args

from tenuto_core.errors import InputError, listed
from tenuto_core.interview import INTERVIEWER, PARTICIPANT, Utterance
from tenuto_features.corpus.reading import Channel, Reading
from tenuto_features.corpus.sounds import Sounds, as_named, speaker_of
from tenuto_features.corpus.speakers import with_roles
from tenuto_features.formats import rttm
from tenuto_features.formats.audio import RATE, Samples, count_channels, mixed, read_sound
from tenuto_features.formats.files import File
from tenuto_features.formats.transcripts import read_transcript
from tenuto_features.speech.audio import SHARED, Audio
from tenuto_features.speech.timeline import FRAME_RATE, runs
from tenuto_features.speech.transcriber import Transcriber

SIDES: tuple[Channel, ...] = get_args(Channel)
MAX_FILES = 6
MAX_UNCLAIMED = 0.15  # of the loud frames
ASK = (
    "say whose speech it is, with `channel` (the participant's, in stereo), `turns` (RTTM or a timed transcript), "
    "a file for each speaker, `single_speaker` or `diarize`; on the command line, as in --channel or --single-speaker"
)
RENAMED = "other_name: the RTTM file names another recording: check that the turns are this one's"
DIARIZED = ("speaker_1", "speaker_2")


def plan(sounds: Sounds, said: Sequence[Utterance], reading: Reading) -> tuple[list[str], tuple[Utterance, ...]]:
    """From the files' headers alone: each track's speaker, or else the turns on one track, where those are known."""
    files = sounds.files
    if not sounds.by_speaker:
        raise InputError(f"it is given twice, in {listed(file.name for file in files)}: keep one")
    if len(files) > MAX_FILES:
        raise InputError(f"audio: {len(files)} files, and the limit is {MAX_FILES}: one for each speaker")
    channels = [count_channels(file) for file in files]
    if len(files) > 1:
        return _speakers_of([file.name for file in files], reading), ()
    named = (reading.participant or "").lower()
    if reading.channel and named in SIDES and named != reading.channel:
        raise InputError(f"participant: it is {named}, and the participant's channel is {reading.channel}: give one")
    if channels == [2] and (side := reading.channel or named) in SIDES:
        return [PARTICIPANT if each == side else INTERVIEWER for each in SIDES], ()
    source = reading.turns or sounds.turns
    turns = _turns_in(source, files[0], reading) if source else ()
    timed = turns or (said if _are_timed(said) else ())
    if reading.channel and not reading.single_speaker and len({turn.speaker for turn in timed}) < 2:
        raise InputError(f"{files[0].name} is not stereo, so it has no {reading.channel} channel")
    by_side = channels == [2] and reading.audio == "alone" and not (timed or reading.single_speaker or reading.diarize)
    return (list(SIDES) if by_side else []), turns


def read_audio(sounds: Sounds, said: Sequence[Utterance], reading: Reading) -> Audio:
    """Turns that depend on a transcript are left to `with_turns`, since it may yet arrive, or be corrected."""
    speakers, turns = plan(sounds, said, reading)
    if len(sounds.files) > 1:
        return _separated(speakers, [mixed(read_sound(file)) for file in sounds.files], reading)
    channels = read_sound(sounds.files[0])
    if speakers:
        return _separated(speakers, channels, reading)
    if reading.audio == "alone" and not turns and _are_timed(said):
        turns = _named(said, reading)
    source = reading.turns or sounds.turns
    renamed = source and rttm.is_rttm(source) and not rttm.lists(source, sounds.files[0].path)
    return Audio({SHARED: mixed(channels)}, turns, reading.single_speaker and not turns, (RENAMED,) if renamed else ())


def check(sounds: Sounds, reading: Reading) -> None:
    """Refuse at once what the headers show to be wrong, in a recording that comes with no words."""
    if not any(plan(sounds, (), reading)) and not reading.single_speaker:
        if not reading.diarize:
            raise InputError(ASK)
        _roles(DIARIZED, reading)


def with_turns(
    audio: Audio, said: Sequence[Utterance], reading: Reading, transcriber: Transcriber | None = None
) -> Audio:
    """With turns from the transcript, a declared single speaker or the diarizer, if it has none yet."""
    if audio.turns or not audio.is_shared:
        return audio
    if _are_timed(said):
        return replace(audio, turns=tuple(said))
    if audio.single_speaker:
        if len({utterance.speaker for utterance in said}) > 1:
            raise InputError("a single speaker was declared, but the transcript has several, and no times")
        return replace(audio, turns=(Utterance("", PARTICIPANT, 0, len(audio.tracks[SHARED]) / RATE),))
    if not (reading.diarize and transcriber):
        raise InputError(ASK)
    turns = transcriber.diarize(audio.tracks[SHARED])
    count = len({turn.speaker for turn in turns})
    if turns and count != len(DIARIZED) and (reading.participant or reading.interviewers or reading.audio != "alone"):
        raise InputError(
            f"pyannote heard {count} speakers and not 2, so their order does not tell who is who: "
            "see who is with `tenuto transcribe --diarize --out DIR`, and give that transcript"
        )
    return replace(audio, turns=_named(turns, reading) if turns else ())


def _turns_in(source: File, sound: File, reading: Reading) -> tuple[Utterance, ...]:
    shared = reading.several and source is reading.turns
    if rttm.is_rttm(source):
        turns = rttm.turns_of(source, sound.path, by_name=shared)
    elif shared:
        raise InputError(
            f"{source.name} is one recording's transcript, and there are several: give RTTM that names each"
        )
    elif not _are_timed(turns := read_transcript(source)):
        raise InputError(f"{source.name} gives no turn times: each utterance needs a start and an end")
    if not any(turn.speaker for turn in turns) and not reading.single_speaker:
        raise InputError(f"{source.name} names no speakers: name them, or declare a single speaker if it has only one")
    return tuple(replace(turn, text="") for turn in _named(turns, reading))


def _speakers_of(file_names: Sequence[str], reading: Reading) -> list[str]:
    names = list(map(speaker_of, file_names))
    if len({name.casefold() for name in names}) < len(names):
        raise InputError(f"audio: two files are one speaker's ({listed(names)}): give one file for each speaker")
    participant = reading.participant and as_named(reading.participant, file_names)
    interviewers = [as_named(name, file_names) for name in reading.interviewers]
    return _roles(names, replace(reading, participant=participant, interviewers=interviewers))


def _roles(names: Sequence[str], reading: Reading) -> list[str]:
    speakers = [turn.speaker for turn in _named([Utterance("", name) for name in names], reading)]
    if reading.audio != "alone" and PARTICIPANT not in speakers:
        raise InputError(f"participant: say which speaker is the participant, of {listed(names)}")
    return speakers


def _named(turns: Sequence[Utterance], reading: Reading) -> tuple[Utterance, ...]:
    """With roles. A transcript for a person to read keeps the names instead, unless the participant was named."""
    if reading.audio == "alone" and not (reading.participant or reading.interviewers):
        return tuple(turns)
    return with_roles(turns, reading.participant, reading.interviewers)


def _separated(speakers: Sequence[str], tracks: Sequence[Samples], reading: Reading) -> Audio:
    from tenuto_features.speech.crosstalk import separate

    theirs = {
        speaker: mixed([t for s, t in zip(speakers, tracks, strict=True) if s == speaker]) for speaker in speakers
    }
    if len(theirs) == 1:
        raise InputError("audio: the files are all one speaker's: give one file for each speaker")
    found = separate(list(theirs.values()))
    speaking = [name for name, has_voice in zip(theirs, found.has_voice, strict=True) if has_voice]
    if found.unclaimed > MAX_UNCLAIMED:
        raise InputError(
            "the channels or files carry the same sound, so they do not tell the speakers apart: "
            "give turn times, or declare a single speaker, with no channel"
        )
    if len(speaking) == 1 and speaking != [INTERVIEWER] and not reading.single_speaker:
        raise InputError(
            "only one channel or file has a voice of its own, so the interviewer may be on it too: "
            "give turn times with no channel, or declare a single speaker if no one else is heard"
        )
    turns = [
        Utterance("", name, *span)
        for name, mask in zip(theirs, found.masks, strict=True)
        for span in (runs(mask) / FRAME_RATE).tolist()
    ]
    return Audio(theirs, tuple(turns))


def _are_timed(said: Sequence[Utterance]) -> bool:
    return bool(said) and all(utterance.start is not None and utterance.end is not None for utterance in said)
