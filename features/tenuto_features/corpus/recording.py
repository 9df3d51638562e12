"""One interview as it was given, from its transcript, its measures and its audio."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from tenuto_core.errors import InputError
from tenuto_core.interview import MAX_UTTERANCES, PARTICIPANT, Acoustics, Interview, Utterance
from tenuto_features.biomarkers.gaze import with_gaze_entropy
from tenuto_features.corpus.known_errors import corrected
from tenuto_features.corpus.reading import Reading
from tenuto_features.corpus.sounds import Sounds
from tenuto_features.corpus.speakers import identities, with_roles
from tenuto_features.corpus.whose import read_audio, with_turns
from tenuto_features.formats.columns import SPEAKER, TIME, acoustics_of
from tenuto_features.formats.files import MAX_TABLE_BYTES, File
from tenuto_features.formats.frames import frames_of, is_frames, read_frames
from tenuto_features.formats.tables import Table, parse_table
from tenuto_features.formats.transcripts import read_transcript
from tenuto_features.speech.audio import Audio
from tenuto_features.speech.transcriber import Transcriber
from tenuto_features.voice import Frames, summarise

VOICE = "acoustics"  # the track that `risk` reads
GAZE = "gaze"
AUDIO = "audio"
Part = File | Table


@dataclass(frozen=True)
class Recording:
    """An interview, with frames that are not yet aligned to its utterances."""

    interview: Interview
    frames: Mapping[str, Frames] = field(default_factory=dict)  # by track
    speakers: int = 0  # how many the transcript names
    corrections: tuple[str, ...] = ()  # of its corpus's known errors
    losses: tuple[str, ...] = ()  # what could not be read, of what no model needs
    audio: Audio | None = None
    reading: Reading = field(default_factory=Reading)

    def aligned(self) -> Interview:
        if self.frames and not self.interview.utterances:
            raise InputError("frames are aligned to a transcript, and this interview has none")
        tracks = {track: summarise(frames, self.interview.turns) for track, frames in self.frames.items()}
        if GAZE in tracks:
            tracks[GAZE] = with_gaze_entropy(tracks[GAZE], self.frames[GAZE], self.interview.turns)
        return replace(self.interview, acoustics=tracks.pop(VOICE, self.interview.acoustics), tracks=tracks)

    def heard(self, transcriber: Transcriber | None) -> Interview:
        """Aligned, and with what it lacks taken from its audio."""
        interview = self.aligned()
        if not self.audio:
            return interview
        from tenuto_features.speech.hearing import hear

        try:
            audio = with_turns(self.audio, interview.utterances, self.reading, transcriber)
            return hear(interview, audio, None if interview.utterances else transcriber, self.reading.voice)
        except InputError as error:
            if not interview.utterances:
                raise
            return replace(interview, warnings=(f"unusable_audio: {error}",))

    def over(self, stored: Recording) -> Recording:
        """With the words or the measures of the stored version, where this one brings none."""
        words = self if self.interview.utterances else stored
        voice = self if VOICE in self.frames or self.interview.acoustics else stored
        acoustics, frames = voice.interview.acoustics, {**stored.frames, **self.frames}
        if acoustics:
            frames.pop(VOICE, None)
        if acoustics and voice is stored and _roles_swapped(self.interview, stored.interview):
            raise InputError("the stored acoustics are another speaker's: give them again, with the transcript")
        if acoustics and voice is not words:  # these two have not met before
            acoustics = _participant_rows(acoustics, words.interview.utterances)
        interview = replace(self.interview, utterances=words.interview.utterances, acoustics=acoustics)
        return replace(words, interview=interview, frames=frames, losses=self.losses, audio=self.audio)


def assemble(
    name: str, transcript: Part | None, measures: Mapping[str, Part], reading: Reading, sounds: Sounds | None = None
) -> Recording:
    """Every way in comes through here. `measures` are by track."""
    said, corrections = read_said(transcript) if transcript else ([], ())
    if transcript and not said:
        raise InputError(f"{transcript.name} has no utterances")
    sounds = None if reading.audio == "never" else sounds
    if sounds and reading.audio == "alone":
        return Recording(Interview(name), audio=read_audio(sounds, said, reading), reading=reading)
    if sounds and reading.audio == "instead":
        measures = {track: part for track, part in measures.items() if track != VOICE}
    try:
        rows = with_roles(said, reading.participant, reading.interviewers)
    except InputError as error:
        raise InputError(f"{transcript.name if transcript else name}: {error}") from None
    interview, frames, losses = Interview(name, tuple(row for row in rows if row.text)), {}, []
    for track, part in measures.items():
        try:
            measured = _measured(part, None if reading.every_frame else interview.turns)
            if isinstance(measured, Frames):
                frames[track] = _gaze_alone(measured, part.name) if track == GAZE else measured
            elif track == VOICE:
                interview = replace(interview, acoustics=_by_utterance(measured, rows, reading))
            else:
                raise InputError(f"{part.name}: found no header with `time`")
        except InputError as error:
            if track == VOICE:
                raise
            losses.append(str(error))
    speakers = set(identities(utterance.speaker for utterance in said).values()) - {""}
    audio = None
    if sounds and (reading.audio != "needed" or (VOICE not in measures and (reading.voice or not transcript))):
        try:
            audio = read_audio(sounds, interview.utterances, reading)
        except InputError as error:
            if not transcript and VOICE not in measures:
                raise
            interview = replace(interview, warnings=(f"unusable_audio: {error}",))
    return Recording(interview, frames, len(speakers), corrections, tuple(losses), audio, reading)


def read_said(transcript: Part) -> tuple[list[Utterance], tuple[str, ...]]:
    """The utterances, with speakers as the file names them, and what was corrected in them."""
    said = read_transcript(transcript)
    return corrected(transcript.path.name, said) if isinstance(transcript, File) else (said, ())


def _measured(part: Part, turns: list[Utterance] | None) -> Frames | Table:
    if isinstance(part, Table):
        return frames_of(part) if part.find(*TIME) else part
    if is_frames(part):
        return read_frames(part, turns)
    if (text := part.text(MAX_TABLE_BYTES)).count("\n") > 2 * MAX_UTTERANCES:
        raise InputError(f"{part.name}: too many rows to be utterances, and found no header with `time` for frames")
    return parse_table(text, part.name)


def _roles_swapped(new: Interview, old: Interview) -> bool:
    asked = {utterance.text for utterance in old.utterances} - {turn.text for turn in old.turns}
    return sum(turn.text in asked for turn in new.turns) > len(new.turns) / 2


def _gaze_alone(frames: Frames, name: str) -> Frames:
    """Expression and pose are not used, so they are not kept."""
    gaze = [i for i, channel in enumerate(frames.channels) if channel.lower().startswith("gaze")]
    if not gaze:
        raise InputError(f"{name} has no gaze: no column begins with `gaze`")
    return Frames(tuple(frames.channels[i] for i in gaze), frames.times, frames.values.take(gaze, axis=1))


def _by_utterance(table: Table, utterances: tuple[Utterance, ...], reading: Reading) -> Acoustics:
    if len(set(table.texts("id"))) > 1:
        raise InputError(f"{table.name} has the rows of several ids: give each interview its own file")
    if column := table.find(*SPEAKER):
        speakers = [Utterance("", speaker) for speaker in table.texts(column)]
        utterances = with_roles(speakers, reading.participant, reading.interviewers)
    return _participant_rows(acoustics_of(table), utterances)


def _participant_rows(acoustics: Acoustics, utterances: tuple[Utterance, ...]) -> Acoustics:
    """The rows may cover every utterance, or the participant's alone."""
    theirs = [utterance.speaker == PARTICIPANT for utterance in utterances]
    if len(acoustics.rows) == len(theirs):
        return replace(acoustics, rows=acoustics.rows[theirs])
    if all(theirs) or len(acoustics.rows) == sum(theirs):
        return acoustics
    raise InputError(
        f"acoustics: {len(acoustics.rows)} rows match neither the {len(theirs)} utterances "
        f"nor the participant's {sum(theirs)}: add a `speaker` column, or `time` if they are frames"
    )
