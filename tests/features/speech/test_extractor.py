import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import tenuto
from recorded import RATE, VOWELS, exchange, save, vowel
from tenuto_core.interview import Utterance
from tenuto_features.formats.audio import read_sound
from tenuto_features.formats.files import File
from tenuto_features.speech import timeline
from tenuto_features.speech.clipping import clipping
from tenuto_features.speech.extractor import CHANNELS, extract, measure, stretches
from tenuto_features.voice import EXTRACTOR

SPEECH = exchange()[0]["participant"]
PINNED = [
    *(110.6, 1.0, -1.605, 414.7, 243.0, -9.862, -15.32, 18.26, 32.7, 65.74, 4.271, 3.72, -9.824),
    *(8.517, -1.057, 1.927, 1.569, 1.019, -0.7935, -0.7905, 2.928, 0.004565, 2.448, 26.26, 29.97, 3.397),
]
TIME = np.arange(2 * RATE) / RATE


def whole(sound):
    return sound.astype(np.float16), np.ones(timeline.count_frames(sound), bool)


def frames_of(sound):
    return dict(zip(CHANNELS, extract(*whole(sound)).values.T, strict=True))


def rows_of(sound):
    frames = extract(*whole(sound))
    return measure(frames, stretches(frames))


def noise(size, seed=0):
    return np.random.default_rng(seed).normal(size=size)


@settings(max_examples=40)
@given(st.floats(60, 600), st.sampled_from([(), *VOWELS.values()]), st.floats(10, 50), st.floats(1e-3, 0.2))
def test_pitch_is_within_two_percent_on_every_frame(hertz, formants, snr, level):
    pitch = hertz * (1 + 0.03 * np.sin(2 * np.pi * 4 * TIME))
    sound = level * (vowel(pitch, formants) + noise(len(TIME)) * 10 ** (-snr / 20))
    assert frames_of(sound)["pitch"][5:-5] == pytest.approx(pitch[:: timeline.HOP][5:-5], rel=0.02)


def test_pitch_follows_a_glide_of_three_octaves_and_a_missing_fundamental():
    glide = 65 * 2 ** (1.5 * TIME)
    assert frames_of(0.1 * vowel(glide, ()))["pitch"][5:-5] == pytest.approx(glide[:: timeline.HOP][5:-5], rel=0.02)
    telephone = sum(np.sin(2 * np.pi * 110 * k * TIME) for k in range(3, 20)) / 40
    assert frames_of(telephone)["pitch"][5:-5] == pytest.approx(110, rel=0.02)


@pytest.mark.parametrize("name", ["librivox/*0920.wav", "librispeech/*.flac", "ami_turns/dev00.wav"])
def test_pitch_agrees_with_pyin_on_real_speech(real_data, name):
    import librosa

    sound = read_sound(File.at(next((real_data / "speech").glob(name))))[0][: 10 * RATE]
    theirs = librosa.pyin(sound.astype(np.float32), fmin=55, fmax=650, sr=RATE, frame_length=1024, hop_length=160)[0]
    ours = frames_of(sound)["pitch"]
    errors = np.abs(ours / theirs[: len(ours)] - 1)
    assert np.isfinite(errors).sum() > 0.75 * np.isfinite(ours).sum()
    assert np.nanmedian(errors) < 0.02
    assert (errors > 0.2).sum() < 0.02 * np.isfinite(errors).sum()


def pulses(jitter=0.0, shimmer=0.0, breath=0.0):
    rng, sound = np.random.default_rng(0), np.zeros(len(TIME))
    starts = np.cumsum(128 * (1 + jitter * rng.normal(size=240))).astype(int)
    sound[starts] = 1 + shimmer * rng.normal(size=240)
    sound = lfilter([1], [1, -2 * 0.95 * np.cos(2 * np.pi * 600 / RATE), 0.95**2], sound)
    return 0.1 * (sound / sound.std() + breath * noise(len(sound)))


@pytest.mark.parametrize(
    ("fault", "channel", "low", "high"),
    [
        ({}, "jitter", 0, 0.001),
        ({}, "shimmer", 0, 0.05),
        ({"jitter": 0.01}, "jitter", 0.008, 0.016),  # the mean absolute difference of two draws is 1.13 deviations
        ({"shimmer": 0.1}, "shimmer", 0.7, 1.2),
        ({"breath": 10 ** (-10 / 20)}, "hnr", 9, 11.5),
    ],
)
def test_voice_quality_measures_what_was_planted(fault, channel, low, high):
    assert low <= np.nanmean(frames_of(pulses(**fault))[channel][10:180]) <= high


def test_breath_lowers_the_cepstral_peak_and_harmonics_give_their_ratio():
    clear, breathy = (np.nanmean(frames_of(pulses(breath=breath))["cpp"]) for breath in (0.01, 0.8))
    assert clear > breathy + 3
    two = frames_of(0.2 * np.sin(2 * np.pi * 125 * TIME) + 0.1 * np.sin(2 * np.pi * 250 * TIME))
    assert np.nanmedian(two["h1_h2"]) == pytest.approx(6.02, abs=0.1)
    assert np.nanmedian(two["centroid"]) == pytest.approx(150, abs=3)


@pytest.mark.parametrize(
    "sound", [np.zeros(1), np.zeros(RATE), 0.1 * noise(9 * RATE), 0.01 * lfilter([1], [1, -0.995], noise(9 * RATE))]
)
def test_silence_and_noise_give_no_rows(sound):
    assert rows_of(sound).rows.shape == (0, 2 * len(CHANNELS) + 1)


def test_a_row_is_a_stretch_between_pauses_even_with_hum_in_them():
    hum = 0.002 * np.sin(2 * np.pi * 120 * np.arange(len(SPEECH)) / RATE)
    voice = rows_of(SPEECH + hum)
    rows = dict(zip(voice.channels, voice.rows.T, strict=True))
    assert rows["duration"] == pytest.approx([1.5] * 4, abs=0.1)
    assert rows["pitch_mean"] == pytest.approx([110] * 4, rel=0.04)


def test_sound_with_no_words_near_it_is_left_out():
    frames = extract(*whole(SPEECH))
    every = stretches(frames)
    assert stretches(frames, [Utterance("", start=every[1].start + 0.5, end=every[1].end)]) == [every[1]]
    assert stretches(frames, []) == []


@pytest.mark.parametrize(("name", "rate", "gain"), [("a.wav", 8_000, 1), ("a.flac", 44_100, 0.2), ("a.m4a", 48_000, 2)])
def test_gain_rate_and_codec_hardly_change_the_rows(tmp_path, name, rate, gain):
    room = SPEECH + 3e-4 * noise(len(SPEECH))
    plain, saved = rows_of(room), rows_of(read_sound(File.at(save(tmp_path / name, gain * room, rate)))[0])
    means = slice(len(CHANNELS))
    assert (np.abs(saved.rows - plain.rows)[:, means] <= 0.35 * plain.rows[:, len(CHANNELS) : -1] + 1e-3).all()


def test_blocks_leave_no_seams(monkeypatch):
    plain = extract(*whole(SPEECH)).values
    monkeypatch.setattr(timeline, "BLOCK", 37)
    assert extract(*whole(SPEECH)).values == pytest.approx(plain, rel=1e-3, abs=1e-2, nan_ok=True)


def test_the_version_goes_with_the_values():
    """Models keep the extractor's name. If these values must change, so must `EXTRACTOR`."""
    means = rows_of(SPEECH + 3e-4 * noise(len(SPEECH))).rows.mean(axis=0)[: len(CHANNELS)]
    assert (EXTRACTOR, means.tolist()) == ("tenuto-voice 1", pytest.approx(PINNED, rel=0.01, abs=0.01))


def test_python_gives_a_hundred_frames_a_second(tmp_path):
    frames = tenuto.voice_frames(save(tmp_path / "a.flac", [SPEECH, SPEECH], 44_100))
    assert (frames.index[100], tuple(frames), frames.attrs["extractor"]) == (1.0, CHANNELS, EXTRACTOR)
    assert frames["pitch"].median() == pytest.approx(110, rel=0.04)


@pytest.mark.parametrize(("name", "rate"), [("a.wav", 16_000), ("a.mp3", 44_100)])
@pytest.mark.parametrize(("gain", "flagged", "heavily"), [(1, False, False), (2.2, True, False), (8, True, True)])
def test_clipping_is_flagged(tmp_path, name, rate, gain, flagged, heavily):
    sound = np.clip(gain * SPEECH / np.abs(SPEECH).max(), -1, 1)
    warnings, distorted = clipping(*whole(read_sound(File.at(save(tmp_path / name, sound, rate)))[0]))
    assert ([warning.split(":")[0] for warning in warnings], distorted) == (["clipping"] * flagged, heavily)
