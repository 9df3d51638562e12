"""The interviewer's voice is high and the participant's low. No high voice may ever be the participant's."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planted import write
from recorded import PitchNamer, across_the_room, exchange, rttm, save, stereo
from tenuto.speech import transcripts
from tenuto_core.errors import InputError
from tenuto_core.interview import Utterance
from tenuto_features.corpus.readers import read_interviews
from tenuto_features.corpus.reading import Reading
from tenuto_features.formats.files import File
from tenuto_features.speech.transcriber import WorkerDiedError

TRACKS, TURNS = exchange()
LOW, HIGH = TRACKS["participant"], TRACKS["interviewer"]
NAMED = [({"participant": "Sam", "interviewer": "Lee"}[who], start, end) for who, start, end in TURNS]


def heard(path, transcriber=None, **reading):
    [interview] = read_interviews(path, Reading(**reading), transcriber or PitchNamer())
    if isinstance(interview, InputError):
        raise interview
    return interview


def is_the_participant_alone(interview):
    voice = dict(zip(interview.acoustics.channels, interview.acoustics.rows.T, strict=True))
    assert [turn.text for turn in interview.turns] == ["Low voice."] * 4
    times = [time for who, *span in TURNS if who == "participant" for time in span]
    assert [time for turn in interview.turns for time in (turn.start, turn.end)] == pytest.approx(times, abs=0.15)
    assert voice["pitch_mean"] == pytest.approx([110] * 4, rel=0.05)
    return True


@pytest.mark.parametrize("bleed", [-100, -25, -10])
@pytest.mark.parametrize("channel", ["left", "right"])
def test_a_stereo_channel(tmp_path, bleed, channel):
    sound = stereo(LOW, HIGH, bleed)[:: 1 if channel == "left" else -1]
    assert is_the_participant_alone(heard(save(tmp_path / "a.m4a", sound, 44_100), channel=channel))


@settings(max_examples=25)
@given(st.floats(-30, 0), st.floats(-25, 25), st.floats(-30, 10))
def test_no_bleed_gain_or_loudness_makes_the_interviewer_the_participant(tmp_path_factory, bleed, gain, loudness):
    sound = stereo(LOW * 10 ** (loudness / 20), HIGH, bleed) * [[10 ** (gain / 20)], [1]]
    file = save(tmp_path_factory.mktemp("stereo") / "a.wav", sound / np.abs(sound).max(), codec="pcm_f32le")
    try:
        said = {turn.text for turn in heard(file, channel="left", voice=False).turns}
    except InputError as error:
        assert "give turn times" in str(error)
    else:
        assert "High voice." not in said


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (LOW + HIGH, "the same sound"),
        (across_the_room(LOW + HIGH, 0), "the same sound"),
        (0.3 * (LOW + HIGH), "only one channel"),
        (0 * LOW, "only one channel"),
    ],
)
def test_channels_that_do_not_part_the_speakers_are_refused(tmp_path, other, cause):
    with pytest.raises(InputError, match=cause):
        heard(save(tmp_path / "a.wav", [LOW + HIGH, other]), channel="left")


@pytest.mark.parametrize("sound", [stereo(0 * LOW, HIGH), stereo(0 * LOW, 0 * LOW, noise=0.1), np.zeros((2, 99))])
def test_a_participant_who_says_nothing_has_no_words_and_no_rows(tmp_path, sound):
    interview = heard(save(tmp_path / "a.wav", sound), channel="left")
    assert (interview.turns, len(interview.acoustics.rows)) == ([], 0)
    assert interview.warnings[0].startswith("no_speech")


@pytest.mark.parametrize("reading", [{"participant": "Sam Ray 2"}, {"interviewers": ["dr. lee"]}])
@pytest.mark.parametrize(
    "names",
    [
        ("Audio Record/audioSamRay211234567890.m4a", "Audio Record/audioDrLee21234567890.m4a"),
        ("audio_only_16778240_Sam Ray 2.m4a", "audio_only_16779264_Dr Lee.m4a"),
        ("sam_ray_2.flac", "dr lee.wav"),
    ],
)
def test_a_file_for_each_speaker(tmp_path, names, reading):
    for name, sound in zip(names, (LOW, HIGH[:-30_000]), strict=True):
        save(tmp_path / "meeting" / name, sound, 32_000)
    if "/" in names[0]:
        save(tmp_path / "meeting" / "audio1234567890.m4a", LOW + HIGH)
        write(tmp_path / "meeting", {"chat.txt": "10:01 From Sam: hello"})
    assert is_the_participant_alone(interview := heard(tmp_path / "meeting", **reading))
    assert interview.id == "meeting"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.rttm", rttm("other", [("x", 0, 9)]) + rttm("a", NAMED)),
        ("t.csv", "speaker,start,end,text\n" + "".join(f"{who},{a},{b},Hm.\n" for who, a, b in NAMED)),
    ],
)
def test_turn_times(tmp_path, name, text):
    file = save(tmp_path / "a.mp3", [LOW + HIGH] * 2, 48_000)
    assert is_the_participant_alone(heard(file, turns=File.of(name, text.encode()), participant="Sam"))
    with pytest.raises(InputError, match="say which speaker is the participant, of 'Lee', 'Sam'"):
        heard(file, turns=File.of(name, text.encode()))


def test_one_recordings_turn_times_are_never_anothers(tmp_path):
    for name in "ab":
        save(tmp_path / f"{name}.wav", LOW + HIGH)
    first, second = read_interviews(tmp_path, Reading(turns=File.of("t.rttm", rttm("a", TURNS).encode())), PitchNamer())
    assert is_the_participant_alone(first) and "no turns of b" in str(second)
    typed = File.of("t.csv", b"speaker,start,end,text\nparticipant,0,9,Hello.")
    assert ["there are several" in str(each) for each in read_interviews(tmp_path, Reading(turns=typed))] == [True] * 2


def test_labels_may_name_a_recording_and_must_spell_its_channel(tmp_path):
    for name in ("first visit", "b"):
        save(tmp_path / "audio" / f"{name}.wav", stereo(LOW, HIGH))
    write(tmp_path, {"labels.csv": "id,file,channel\na,audio/first visit.wav,L\nb,,rigth"})
    mistyped, named = read_interviews(tmp_path, Reading(channel="right"), PitchNamer())
    assert named.id == "a" and is_the_participant_alone(named)
    assert "`channel` is 'rigth'" in str(mistyped)


def test_a_crash_of_whisperx_costs_one_recording(tmp_path):
    class Crashing(PitchNamer):
        def transcribe(self, samples):
            if len(samples) < len(LOW) / 2:
                raise WorkerDiedError("stopped")
            return super().transcribe(samples)

    for name, sound in {"a": LOW[:50_000], "b": LOW}.items():
        save(tmp_path / f"{name}.wav", sound)
    first, second = read_interviews(tmp_path, Reading(single_speaker=True), Crashing())
    assert str(first) == "interview a: stopped" and is_the_participant_alone(second)


def test_turn_times_beside_the_file_outrank_a_declared_single_speaker(tmp_path):
    write(tmp_path, {"all.rttm": rttm("a", TURNS)})
    assert is_the_participant_alone(heard(save(tmp_path / "a.wav", LOW + HIGH), single_speaker=True))


def test_speech_that_overlaps_another_turn_is_left_out(tmp_path):
    write(tmp_path, {"a.rttm": rttm("a", [("participant", 0, 15), *(t for t in TURNS if t[0] == "interviewer")])})
    assert is_the_participant_alone(heard(save(tmp_path / "a.wav", LOW + HIGH)))


def test_turn_times_under_another_name_are_used_with_a_warning(tmp_path):
    interview = heard(save(tmp_path / "a.wav", LOW + HIGH), turns=File.of("t.rttm", rttm("b", TURNS).encode()))
    assert is_the_participant_alone(interview) and interview.warnings[0].startswith("other_name")


@pytest.mark.parametrize(
    "turns", [[(who, 1000 * a, 1000 * b) for who, a, b in TURNS], [("participant", 0, 2), ("interviewer", 2, 600)]]
)
def test_turn_times_of_a_longer_recording_are_refused(tmp_path, turns):
    write(tmp_path, {"a.rttm": rttm("a", turns)})
    with pytest.raises(InputError, match="the recording ends at 15 s"):
        heard(save(tmp_path / "a.wav", LOW + HIGH))


@pytest.mark.parametrize(("sound", "channel"), [(LOW, None), ([LOW] * 6, None), ([0 * LOW, LOW], "right")])
def test_a_single_speaker(tmp_path, sound, channel):
    assert is_the_participant_alone(heard(save(tmp_path / "a.wav", sound), single_speaker=True, channel=channel))


@pytest.mark.parametrize(
    ("sound", "reading", "cause"),
    [
        (LOW + HIGH, {}, "say whose speech it is"),
        (LOW + HIGH, {"participant": "Sam"}, "say whose speech it is"),
        ([LOW, HIGH], {}, "say whose speech it is"),
        (LOW + HIGH, {"channel": "left"}, "not stereo"),
        ([LOW, HIGH], {"channel": "left", "participant": "Right"}, "give one"),
        (LOW + HIGH, {"turns": File.of("t.txt", b"Sam: Hello.")}, "gives no turn times"),
        (LOW + HIGH, {"turns": File.of("t.csv", b"start,end,text\n0,9,Hello.")}, "names no speakers"),
        (LOW + HIGH, {"turns": File.of("t.rttm", b"SPEAKER a 1 0 9 <NA> <NA> <NA> <NA> <NA>")}, "names no speakers"),
    ],
)
def test_otherwise_it_asks(tmp_path, sound, reading, cause):
    with pytest.raises(InputError, match=cause):
        heard(save(tmp_path / "a.wav", sound), **reading)


class Diarizing(PitchNamer):
    def __init__(self, turns):
        super().__init__()
        self.turns = turns

    def diarize(self, _):
        return [Utterance("", *turn) for turn in self.turns]


def test_a_diarizers_speakers_need_naming_and_must_be_two(tmp_path):
    file = save(tmp_path / "a.wav", LOW + HIGH)
    turns = [(f"speaker_{1 + (who == 'participant')}", *span) for who, *span in TURNS]
    assert is_the_participant_alone(heard(file, Diarizing(turns), diarize=True, participant="speaker_2"))
    with pytest.raises(InputError, match="say which speaker"):
        heard(file, Diarizing(turns), diarize=True)
    for wrong in ([("speaker_1", 0, 15)], [*turns, ("speaker_3", 0, 1)]):
        with pytest.raises(InputError, match="speakers and not 2"):
            heard(file, Diarizing(wrong), diarize=True, participant="speaker_1")


def test_a_transcript_keeps_the_names_until_the_participant_is_known_and_is_never_overwritten(tmp_path):
    file, out = save(tmp_path / "a.wav", stereo(LOW, HIGH)), tmp_path / "out"
    [unknown] = transcripts(file, Reading(audio="alone"), PitchNamer(), out)
    assert [(u["speaker"], u["text"]) for u in unknown["utterances"]] == [
        ("right", "High voice."),
        ("left", "Low voice."),
    ] * 4
    [known] = transcripts(file, Reading(channel="left", audio="alone"), PitchNamer(), None)
    assert [u["speaker"] for u in known["utterances"]] == ["interviewer", "participant"] * 4
    (out / "zoom.json").write_text((out / "a.json").read_text().replace('"left"', '"SamRay"'))
    assert len(heard(out / "zoom.json", participant="Sam Ray").turns) == 4
    assert heard(out / "a.json", participant="left").turns == heard(file, channel="left").turns
    [again] = transcripts(file, Reading(audio="alone"), PitchNamer(), out)
    assert "a.json is kept" in str(again)
