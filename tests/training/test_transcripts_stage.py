"""Audio in a corpus, from `ingest` to what is trained on. `tests/audio` does the same on real WhisperX."""

import shutil

import numpy as np
import pytest

from planted import configure, write
from recorded import PitchNamer, exchange, rttm, save, stereo
from tenuto_core.errors import TenutoError
from tenuto_features.audit import audit
from tenuto_features.corpus.heard import read_corpus, read_voice
from tenuto_features.corpus.ingest import ingest
from tenuto_features.corpus.readers import read_interviews
from tenuto_features.corpus.reading import Reading
from tenuto_features.speech.transcriber import Transcriber
from tenuto_features.voice import EXTRACTOR
from tenuto_training.pipeline.code import code
from tenuto_training.pipeline.transcripts import transcripts


@pytest.fixture
def asked(monkeypatch):
    """One entry for each time that WhisperX would have run."""
    lengths = []

    def transcribe(_, samples):
        lengths.append(len(samples))
        return PitchNamer().transcribe(samples)

    monkeypatch.setattr(Transcriber, "transcribe", transcribe)
    return lengths


def stage(workspace):
    shutil.rmtree(workspace.data("transcripts"), ignore_errors=True)  # as DVC does
    code(workspace)
    transcripts(workspace)
    return {record.id: record for record in read_corpus(workspace)[1]}


def two_channels(folder, name, seed):
    return save(folder / "audio" / name, stereo(*reversed(exchange(seed)[0].values())))


def daic(folder, seed=0):
    tracks, turns = exchange(seed)
    rows = "".join(f"{a}\t{b}\t{'Ellie' if who == 'interviewer' else 'Participant'}\tas typed\n" for who, a, b in turns)
    frames = np.random.default_rng(seed).uniform(1, 2, (1_600, 74))
    files = {"TRANSCRIPT.csv": f"start_time\tstop_time\tspeaker\tvalue\n{rows}"}
    files["COVAREP.csv"] = "".join(",".join(f"{value:.2f}" for value in row) + "\n" for row in frames)
    write(own := folder / f"90{seed}_P", {f"90{seed}_{end}": text for end, text in files.items()})
    save(own / f"90{seed}_AUDIO.wav", sum(tracks.values()))
    return own


def codes(findings):
    return {finding.code: finding.ids for finding in findings if finding.severity != "note"}


def test_each_way_of_telling_speakers_apart_works_in_one_corpus(workspace, tmp_path, asked):
    corpus = write(tmp_path / "c", {"labels.csv": "id,score,channel,participant\na,3,Left,\nb,12,,Sam\nc,20,,\nd,1,,"})
    two_channels(corpus, "a.flac", 0)
    for name, sound in zip(("Lee.wav", "Sam.wav"), exchange(1)[0].values(), strict=True):
        save(corpus / "audio" / "b" / name, sound)
    tracks, turns = exchange(2)
    for name in "cd":
        save(corpus / "audio" / f"{name}.mp3", sum(tracks.values()))
    write(corpus, {"audio/c.rttm": rttm("c", turns)})
    result = ingest(workspace, corpus, Reading())
    assert (result.interviews, codes(result.findings)) == (3, {"unreadable": ["d"]})
    assert "say whose speech it is" in result.findings[0].message
    assert not any(b"Sam" in path.read_bytes()[:9_999] for path in workspace.data("raw").rglob("*.*"))

    records = stage(workspace)
    for name in "abc":
        assert [u.text for u in records[name].interview.utterances] == ["High voice.", "Low voice."] * 4
        assert [u.text for u in records[name].interview.turns] == ["Low voice."] * 4
        assert read_voice(workspace, records[name]).rows[:, 0] == pytest.approx([110] * 4, rel=0.05)
    assert read_corpus(workspace)[0]["own"].extractor == EXTRACTOR
    [served] = read_interviews(corpus / "audio" / "a.flac", Reading(channel="left"), PitchNamer())
    assert served.turns == records["a"].interview.turns
    assert np.array_equal(served.acoustics.rows, read_voice(workspace, records["a"]).rows, equal_nan=True)


def test_a_stopped_run_resumes_and_only_what_changed_is_transcribed(workspace, tmp_path, asked, monkeypatch):
    for seed in range(3):
        two_channels(tmp_path / "c", f"{seed}.wav", seed)
    ingest(workspace, tmp_path / "c", Reading(channel="left"))
    with monkeypatch.context() as patch:
        working = Transcriber.transcribe
        patch.setattr(Transcriber, "transcribe", lambda *given: working(*given) if len(asked) < 3 else 1 / 0)
        with pytest.raises(ZeroDivisionError):
            stage(workspace)
    before = stage(workspace)
    assert len(asked) == 6
    assert stage(configure(workspace, voice="tenuto")) == before

    two_channels(tmp_path / "c", "1.wav", 7)
    assert codes(ingest(workspace, tmp_path / "c", Reading(channel="left")).findings)["replaced"] == ["1"]
    assert {record.id: record.heard for record in read_corpus(workspace)[1]} == {"0": True, "1": False, "2": True}
    stage(workspace)
    assert (len(asked), len(list(workspace.private("transcripts").rglob("words-*")))) == (8, 6)
    stage(configure(workspace, model="openai/whisper-tiny"))
    assert len(asked) == 14


def test_daic_keeps_its_own_words_and_voice_until_the_settings_say_otherwise(workspace, tmp_path, asked):
    for seed in (0, 1):
        own = daic(tmp_path / "woz", seed)
    shutil.make_archive(own, "zip", own)
    shutil.rmtree(own)
    ingest(workspace, tmp_path / "woz", Reading())

    def state(**settings):
        record = stage(configure(workspace, **settings))["901"]
        texts = [u.text for u in record.interview.utterances]
        return texts[:2], record.channels[0], read_corpus(workspace)[0]["daic-woz"].extractor, len(asked)

    assert state() == (["as typed", "as typed"], "F0_mean", "COVAREP", 0)
    assert state(voice="tenuto") == (["as typed", "as typed"], "pitch_mean", EXTRACTOR, 0)
    assert state(transcripts="whisperx") == (["as typed", "Low voice."], "pitch_mean", EXTRACTOR, 2)
    assert state(voice="original") == (["as typed", "Low voice."], "F0_mean", "COVAREP", 2)

    for audio, extractor in ("needed", None), ("instead", EXTRACTOR):
        [interview] = read_interviews(tmp_path / "woz" / "901_P.zip", Reading(audio=audio))
        assert (interview.acoustics.extractor, len(interview.acoustics.rows)) == (extractor, 4)


def test_a_daic_recording_with_no_words_in_it_is_left_out_and_audio_can_be_declined(workspace, tmp_path, asked):
    save(daic(tmp_path / "woz") / "900_AUDIO.wav", np.zeros(16 * 16_000))
    write(tmp_path / "woz", {"audio/notes.txt": "not the plain layout"})
    assert ingest(workspace, tmp_path / "woz", Reading(audio="never")).with_audio == 0
    assert ingest(workspace, tmp_path / "woz", Reading()).with_audio == 1
    record = stage(workspace := configure(workspace, transcripts="whisperx"))["900"]
    assert (record.interview.turns, record.channels, codes(audit(workspace))["no_speech"]) == ([], (), ["900"])


def test_audio_and_its_transcript_can_arrive_apart_and_be_corrected(workspace, tmp_path, asked):
    tracks, turns = exchange()
    rows = "speaker,start,end,text\n" + "".join(f"{who[0]},{a},{b},{who} {a}\n" for who, a, b in turns)
    words = write(tmp_path / "words", {"transcripts/a.csv": rows})
    ingest(workspace, words, Reading("i"))
    ingest(workspace, save(tmp_path / "a.wav", sum(tracks.values())), Reading(single_speaker=True))  # wrongly
    assert read_voice(workspace, stage(workspace)["a"]).rows[:, 0] == pytest.approx([230] * 4, rel=0.05)
    ingest(workspace, words, Reading("p"))
    assert read_voice(workspace, stage(workspace)["a"]).rows[:, 0] == pytest.approx([110] * 4, rel=0.05)
    assert asked == []


def test_bad_audio_costs_no_transcript_and_the_audit_names_it(workspace, tmp_path, asked):
    files = {f"transcripts/{name}.txt": f"I slept well, said {name}." for name in ("junk", "whose")}
    corpus = write(tmp_path / "c", files | {"audio/junk.wav": "not audio"})
    save(corpus / "audio" / "whose.wav", exchange()[0]["participant"])
    findings = ingest(workspace, corpus, Reading()).findings
    assert sorted((f.ids, f.severity) for f in findings if f.code == "unreadable") == [
        (["junk"], "warning"),
        (["whose"], "warning"),
    ]
    for name, sound in {"silent": np.zeros(99_999), "loud": exchange()[0]["participant"] * 40}.items():
        save(tmp_path / "more" / f"{name}.wav", sound.clip(-1, 1))
    ingest(workspace, tmp_path / "more", Reading(single_speaker=True))
    assert not any(record.channels for record in stage(workspace).values())
    assert (
        codes(audit(workspace)).items()
        >= {"unusable_audio": ["whose"], "no_speech": ["silent"], "clipping": ["loud"]}.items()
    )


def test_declined_audio_is_not_stored_from_a_lone_file_either(workspace, tmp_path):
    result = ingest(workspace, two_channels(tmp_path, "a.wav", 0), Reading(channel="left", audio="never"))
    assert (result.interviews, list(workspace.data("raw").rglob("*.safetensors"))) == (0, [])


def test_one_recording_under_two_ids_is_an_error(workspace, tmp_path):
    for name in ("a.wav", "b.wav"):
        two_channels(tmp_path / "c", name, 0)
    assert codes(ingest(workspace, tmp_path / "c", Reading(channel="left")).findings)["duplicate_interview"] == [
        "a",
        "b",
    ]


def test_whisperx_with_no_audio_is_an_error(workspace, tmp_path):
    ingest(workspace, write(tmp_path / "c", {"transcripts/a.txt": "I slept well."}), Reading())
    with pytest.raises(TenutoError, match="`transcripts: whisperx` needs audio"):
        stage(configure(workspace, transcripts="whisperx"))
