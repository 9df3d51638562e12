import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from recorded import RATE, SURE, PitchNamer
from tenuto_features.speech.timeline import bridged, runs, widened
from tenuto_features.speech.words import transcribe

SOUND = np.full(60 * RATE, 0.01, np.float16)


class Scripted(PitchNamer):
    def __init__(self, *chunks, language="en"):
        super().__init__()
        self.reply = {"language": language, "chunks": [SURE | c for c in chunks]}

    def transcribe(self, samples):
        self.seconds = len(samples) / RATE
        return self.reply


def said(transcriber, *spans):
    mask = np.zeros(6_000, bool)
    for start, end in spans or [(0, 60)]:
        mask[start * 100 : end * 100] = True
    utterances, warnings = transcribe(SOUND, mask, transcriber)
    return [(u.text, u.start, u.end) for u in utterances], [warning.split(":")[0] for warning in warnings]


def test_only_the_speakers_turns_are_sent_and_words_go_back_to_their_times():
    marks = [(1, 0.5), (8, 1.9), (9, 2.6), (14, 3.0)]
    whisper = Scripted({"text": " I think badly", "start": 0, "end": 4, "marks": marks})
    assert said(whisper, (10, 12), (40, 43)) == ([("I think", 10.5, 11.9), ("badly", 40.1, 40.5)], [])
    assert whisper.seconds == 5.5


@pytest.mark.parametrize(
    ("text", "sentences"),
    [
        (" I saw Dr. Lee. It cost 3.50! (sighs) Why? [MUSIC]", ["I saw Dr. Lee.", "It cost 3.50!", "Why?"]),
        ("我睡不好。很累。", ["我睡不好。", "很累。"]),
    ],
)
def test_an_utterance_is_a_sentence_without_whispers_notes(text, sentences):
    utterances, warnings = said(Scripted({"text": text, "start": 0, "end": 4}, language="xx"))
    assert ([text for text, _, _ in utterances], warnings) == (sentences, ["rough_times"])


@pytest.mark.parametrize("failure", [{"avg_logprob": -1.5}, {"fit": 0.1}, {"text": " I am fine." * 30}])
@pytest.mark.parametrize(("end", "kept"), [(15, ["Clear."]), (40, [])])
def test_what_whisper_could_not_make_out_is_left_out(failure, end, kept):
    chunks = {"text": "Clear.", "start": 0, "end": 10}, {"text": "Made up.", "start": 10, "end": end} | failure
    utterances, warnings = said(Scripted(*chunks))
    assert ([text for text, _, _ in utterances], warnings) == (kept, ["unclear_speech"])


@given(st.lists(st.booleans(), max_size=40), st.integers(0, 9))
def test_masks_are_widened_and_bridged_as_defined(flags, reach):
    mask, at = np.array(flags, bool), [i for i, flag in enumerate(flags) if flag]
    assert [i for start, end in runs(mask) for i in range(start, end)] == at
    assert widened(mask, reach / 100).tolist() == [any(abs(i - j) <= reach for j in at) for i in range(len(mask))]
    within = [any(a <= i <= b and b - a - 1 <= reach for a in at for b in at) for i in range(len(mask))]
    assert bridged(mask, reach / 100).tolist() == within
