"""From audio to an interview. The pipeline, `predict` and recording jobs all come through here."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from tenuto_core.interview import PARTICIPANT, Interview, Utterance
from tenuto_features.speech import extractor
from tenuto_features.speech.audio import Audio
from tenuto_features.speech.clipping import clipping
from tenuto_features.speech.transcriber import Transcriber
from tenuto_features.speech.words import transcribe

NO_SPEECH = "no_speech: no words were heard"


def hear(interview: Interview, audio: Audio, transcriber: Transcriber | None, voice: bool) -> Interview:
    """With the participant's words from the audio if a transcriber is given, and their `voice` if that is wanted."""
    samples, mask = audio.voice(PARTICIPANT)
    warnings, distorted = clipping(samples, mask)
    said, utterances, acoustics = None, interview.utterances, None if voice else interview.acoustics
    with ThreadPoolExecutor(1) as pool:  # while WhisperX works
        extracting = pool.submit(extractor.extract, samples, mask) if voice and not distorted else None
        if transcriber:
            said, troubles = transcribe(samples, mask, transcriber)
            warnings += troubles or ([] if said else [NO_SPEECH])
            asked = [utterance for utterance in utterances if utterance.speaker != PARTICIPANT]
            utterances = in_order([*asked, *(replace(utterance, speaker=PARTICIPANT) for utterance in said)])
    if extracting:
        frames = extracting.result()
        acoustics = extractor.measure(frames, extractor.stretches(frames, said))
    return replace(
        interview,
        utterances=utterances,
        acoustics=acoustics,
        warnings=(*interview.warnings, *audio.warnings, *warnings),
    )


def dialogue(
    audio: Audio, speakers: Sequence[str], transcriber: Transcriber
) -> tuple[tuple[Utterance, ...], list[str]]:
    """What each of these said, and warnings."""
    utterances, warnings = list[Utterance](), list(audio.warnings)
    for speaker in speakers:
        voice = audio.voice(speaker)
        said, troubles = transcribe(*voice, transcriber)
        utterances += [replace(utterance, speaker=speaker) for utterance in said]
        warnings += [f"{warning} ({speaker})" for warning in (*clipping(*voice)[0], *troubles)]
    return in_order(utterances), warnings


def in_order(utterances: Sequence[Utterance]) -> tuple[Utterance, ...]:
    return tuple(sorted(utterances, key=lambda utterance: utterance.start or 0))
