import numpy as np
import pytest
from scipy.io import wavfile

from recorded import RATE, exchange, save
from tenuto_core.errors import InputError
from tenuto_features.formats import audio
from tenuto_features.formats.audio import read_sound
from tenuto_features.formats.files import File
from tenuto_features.formats.rttm import read_rttm, turns_of
from tenuto_features.formats.transcripts import read_transcript

TRACKS, _ = exchange(answers=2)
SOUND = np.array(list(TRACKS.values()))
SAVED = [
    ("a.wav", 8_000, {}),
    ("a.WAV", 44_100, {"codec": "pcm_f32le"}),
    ("a.wav", 96_000, {"codec": "pcm_s24le"}),
    ("a.flac", 22_050, {}),
    ("a.mp3", 48_000, {}),
    ("a.m4a", 32_000, {}),
    ("a.m4a", 48_000, {"movflags": "faststart"}),
    ("a.mp4", 48_000, {"video": True}),
]
UNMEASURED = [("a.mp3", 16_000, {"write_xing": "0"}), ("a.ogg", 48_000, {}), ("a.webm", 48_000, {})]


def envelope(sound):
    return np.abs(sound[: 6 * RATE].astype(float)).reshape(-1, RATE // 2).mean(axis=1)


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize(("name", "rate", "options"), SAVED + UNMEASURED)
def test_each_format_gives_the_same_sound(tmp_path, name, rate, options, channels):
    saved = save(tmp_path / name, SOUND[:channels], rate, **options)
    read = read_sound(File.of("no name", saved.read_bytes()))
    assert [len(channel) / RATE for channel in read] == pytest.approx([SOUND.shape[1] / RATE] * channels, abs=0.15)
    for channel, original in zip(read, SOUND, strict=False):
        assert envelope(channel) == pytest.approx(envelope(original), abs=0.01)


@pytest.mark.parametrize("kept", [0.01, 0.5, 0.8])
@pytest.mark.parametrize(("name", "rate", "options"), SAVED)
def test_a_truncated_file_is_refused(tmp_path, name, rate, options, kept):
    data = save(tmp_path / name, SOUND, rate, **options).read_bytes()
    with pytest.raises(InputError, match=r"cut short|damaged"):
        read_sound(File.of(name, data[: int(kept * len(data))]))


def test_sound_that_starts_after_the_picture_keeps_its_times(tmp_path):
    [read] = read_sound(File.at(save(tmp_path / "a.mp4", SOUND[0], video=True, late=3)))
    assert envelope(read[3 * RATE :]) == pytest.approx(envelope(SOUND[0]), abs=0.01)


def test_a_wav_that_was_written_to_a_pipe_is_whole(tmp_path):
    data = bytearray(save(tmp_path / "a.wav", SOUND[0]).read_bytes())
    data[4:8] = data[data.index(b"data") + 4 : data.index(b"data") + 8] = b"\xff" * 4
    assert len(read_sound(File.of("a.wav", bytes(data)))[0]) == SOUND.shape[1]


def test_a_playlist_cannot_name_another_file(tmp_path):
    save(tmp_path / "other.wav", SOUND[0])
    (tmp_path / "a.mp3").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(InputError, match="is not audio"):
        read_sound(File.at(tmp_path / "a.mp3"))


@pytest.mark.parametrize("name", ["a.wav", "a.mp3", "a.flac", "a.m4a"])
@pytest.mark.parametrize("data", [b"", b"id,score\n" * 999, np.random.default_rng(0).bytes(50_000)], ids=len)
def test_what_is_not_audio_is_refused(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=f"{name} is not audio"):
        read_sound(File.at(tmp_path / name))


@pytest.mark.parametrize(("samples", "cause"), [([], "empty"), ([0.1, np.nan] * 999, "damaged")])
def test_a_file_with_no_usable_samples_is_refused(tmp_path, samples, cause):
    wavfile.write(tmp_path / "a.wav", RATE, np.array(samples, np.float32))
    with pytest.raises(InputError, match=cause):
        read_sound(File.at(tmp_path / "a.wav"))


def test_an_overlong_file_is_refused_by_its_header(tmp_path):
    wavfile.write(tmp_path / "a.wav", 100, np.zeros(100 * 3600 * audio.MAX_HOURS + 100, np.int16))
    with pytest.raises(InputError, match="limit of 3 hours"):
        audio.count_channels(File.at(tmp_path / "a.wav"))


def test_an_overlong_file_with_no_length_in_its_header_is_refused_too(tmp_path, monkeypatch):
    monkeypatch.setattr(audio, "MAX_HOURS", 1 / 3600)
    with pytest.raises(InputError, match="over the limit"):
        read_sound(File.at(save(tmp_path / "a.mp3", SOUND, write_xing="0")))


def test_rttm_gives_each_recordings_turns():
    text = (
        ";; a comment\r\nSPKR-INFO a 1 <NA> <NA> <NA> unknown Sam <NA>\r\n\r\n"
        "SPEAKER a 1 0.5 1,25 <NA> <NA> Dr Lee <NA> <NA>\r\nSPEAKER\tB\t1\t2\t1\t<NA>\t<NA>\tSam\t<NA>\r\n"
    )
    file = File.of("all.rttm", text.encode("utf-8-sig"))
    turns = [turns_of(file, File.of(name, b"").path)[0] for name in ("a.wav", "b.m4a")]
    assert [(turn.speaker, turn.start, turn.end) for turn in turns] == [("Dr Lee", 0.5, 1.75), ("Sam", 2, 3)]
    with pytest.raises(InputError, match="no turns of c, only of a, b"):
        turns_of(file, File.of("c.wav", b"").path)


@pytest.mark.parametrize("line", ["a 1 x 1 <NA> <NA> Sam", "a 1 0 -1 <NA> <NA> Sam", "a 1 0 1", "a 1 nan 1 - - Sam"])
def test_a_bad_turn_is_refused_with_its_line(line):
    with pytest.raises(InputError, match=r"a\.rttm, line 2"):
        read_rttm(File.of("a.rttm", f"\nSPEAKER {line}".encode()))


@pytest.mark.parametrize("wrapped", ["{}", "[{}]"])
def test_tenutos_own_transcript_is_read_as_it_was_written(wrapped):
    said = '{"speaker": "left", "start": 0, "end": 1, "text": "Hm."}, {"speaker": "left", "start": 1, "text": "No."}'
    text = wrapped.format(f'{{"id": "a", "utterances": [{said}], "warnings": []}}')
    assert [u.text for u in read_transcript(File.of("a.json", text.encode()))] == ["Hm.", "No."]


@pytest.mark.parametrize(
    ("said", "key"),
    [('"speaker": "A"', "text"), ('"text": "", "end": NaN', "end"), ('"text": "", "words": []', "words")],
)
def test_a_fault_in_it_is_named(said, key):
    with pytest.raises(InputError, match=f"not Tenuto's JSON: utterances.0.{key}"):
        read_transcript(File.of("a.json", f'{{"utterances": [{{{said}}}]}}'.encode()))
