import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenuto_core.errors import InputError
from tenuto_core.interview import Utterance
from tenuto_features.formats import grid
from tenuto_features.formats.files import File
from tenuto_features.formats.frames import COVAREP, read_frames
from tenuto_features.formats.numbers import number
from tenuto_features.voice import summarise

SAVED = {
    "as it is": lambda text: text.encode(),
    "Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac": lambda text: text.replace("\n", "\r").encode(),
    "Unicode text": lambda text: text.replace(",", "\t").encode("utf-16"),
    "German": lambda text: text.replace(",", ";").replace(".", ",").encode(),
    "spaced": lambda text: text.replace(",", " , ").encode(),
    "quoted": lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines()).encode(),
    "titled": lambda text: ("Voice export, March 2026\n\n" + text.replace("\n", "\n\n,,,\n", 2) + "\n,,\n").encode(),
    "padded": lambda text: text.replace("\n", ",,\n").encode(),
}
FILES = {  # the header, and the number of channels
    "1_COVAREP.csv": ("", 74),
    "1_FORMANT.csv": ("", 5),
    "own.csv": ("Time,pitch,energy\n", 2),
    "smile.csv": ("frameTime,pcm_fftMag_mfcc[0],Loudness_sma3\n", 2),
}


def read(name, data, turns=None):
    return read_frames(File.of(name, data if isinstance(data, bytes) else data.encode()), turns)


def written(name, seed, form="%.9g", rows=30):
    random, (header, channels) = np.random.default_rng(seed), FILES[name]
    values = (random.normal(size=(rows, channels)) * 10.0 ** random.integers(-9, 9, (rows, channels))).astype("f4")
    values[1:][random.random((rows - 1, channels)) < 0.05] = np.nan
    columns = np.column_stack([np.arange(rows) / 100, values]) if header else values
    return values, header + "".join(",".join(form % value for value in row) + "\n" for row in columns)


@pytest.mark.parametrize("name", FILES)
@given(st.integers(0, 10**6), st.sampled_from(list(SAVED)), st.sampled_from(["%.9g", "%.18e", "%+.9E"]))
def test_what_is_written_is_read_back(name, seed, saved, form):
    values, text = written(name, seed, form)
    frames = read(name, SAVED[saved](text))
    np.testing.assert_array_equal(frames.values, values)
    np.testing.assert_allclose(frames.times, np.arange(30) / 100, rtol=1e-15)


@pytest.mark.parametrize("name", FILES)
@given(st.floats(0, 1), st.integers(0, 300), st.binary(max_size=6) | st.text('\n\r,;"e-.9\0').map(str.encode))
def test_damage_gives_our_error_or_frames(name, where, lost, junk):
    data = written(name, 0, rows=5)[1].encode()
    at = int(where * len(data))
    with suppress(InputError):
        frames = read(name, data[:at] + junk + data[at + lost :])
        assert frames.values.shape == (len(frames.times), len(frames.channels))


@given(st.lists(st.text("0123456789.-+eEnaN f", max_size=8), min_size=1, max_size=20))
def test_the_compiled_reader_agrees_with_the_table_reader(cells):
    for cell in cells:
        try:
            with np.errstate(over="ignore"):
                expected = np.float32(number(cell.strip(), False))
        except ValueError:
            with pytest.raises(InputError, match="line 3: `x`"):
                read("f.csv", f"time,x\n0.5,1\n1,{cell}")
        else:
            found = read("f.csv", f"time,x\n0.5,1\n1,{cell}").values[1, 0]
            np.testing.assert_array_equal(found, np.nan if np.isinf(expected) else expected)


@given(st.integers(0, 10**6), st.lists(st.tuples(st.floats(-0.1, 0.7), st.floats(-0.1, 0.7)), max_size=6))
def test_reading_only_the_turns_gives_their_means_and_deviations(seed, spans):
    values, text = written("1_FORMANT.csv", seed, rows=60)
    turns, times = [Utterance("", start=start, end=end) for start, end in spans], np.arange(60) / 100
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="ignore"):
        patch.setattr(grid, "BLOCK", 300)
        rows = summarise(read("1_FORMANT.csv", text.replace("\n", "\n\n", 9), turns), turns).rows
        for row, (start, end) in zip(rows, spans, strict=True):
            theirs = values[(times >= start) & (times < end)].astype(float)
            np.testing.assert_allclose(row[:10], np.r_[np.nanmean(theirs, 0), np.nanstd(theirs, 0)], rtol=1e-7)


@pytest.mark.parametrize(
    ("text", "channels"),
    [
        ("name;frameTime;F0semitoneFrom27.5Hz_sma3nz\n'unknown';0.0;2.5e+01\n'unknown';0.01;0.0\n", None),
        ("frame, timestamp, confidence, success, x_0\n1, 0, 0.9, 1, 25\n2, 0.03, 0, 0, 0\n", ("gaze_0_x",)),
        ("frame,timestamp,confidence,success,gaze_0_x,x_0,X_0\n1,0,1,1,25,1,2\n2,1,1,1,-1.#IND,1,2\n", ("gaze_0_x",)),
    ],
)
def test_each_tools_invalid_frames_are_left_out(text, channels):
    frames = read("f.csv", text)
    np.testing.assert_array_equal(frames.values, [[25], [np.nan]])
    assert channels in (None, frames.channels)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("f.csv", "frame,timestamp,confidence,success\n1,0,04,0,97,1", "line 2: 6 fields, 4 expected"),
        ("f.csv", "time,x\n1,1\n\n0,1", "line 4: each frame needs a time"),
        ("f.csv", "time;x\n0,5;1.234", "line 2: `x` is '1.234', which is ambiguous"),
        ("f.csv", "timestamp,face_id,success,gaze_0_x\n0,0,1,1\n0,1,1,1", "several faces"),
        ("f.csv", "time,x\n", "no frames"),
        ("1_COVAREP.csv", "1," * 73 + "1\n1,2,3", "line 2: 3 fields, 74 expected"),
        ("1_COVAREP.csv", "", "rows of 74 numbers"),
        ("1_FORMANT.csv", "1,2,3,4,5\n" + ",,,,\n" * 11 + "1,2,3,4,5", "line 2: many rows are empty"),
        ("1_FORMANT.csv", "1,2,3,4,5\n" * (grid.MAX_FRAMES + 1), "over the limit"),
    ],
    ids=lambda value: value[:20],
)
def test_a_doubtful_file_gets_its_line_and_cause(name, text, message):
    with pytest.raises(InputError, match=f"^{name}.*{message}"):
        read(name, text)


def test_covarep_is_known_under_any_name():
    assert read("upload.csv", written("1_COVAREP.csv", 0)[1]).channels == COVAREP


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("comma", [", ", ","])
def test_a_real_openface_file(real_data, saved, comma):
    path = real_data / "formats" / "pyfeat_openface.csv"
    frames, expected = read(path.name, SAVED[saved](path.read_text().replace(", ", comma))), pd.read_csv(path)
    expected.columns = expected.columns.str.strip()
    assert frames.channels == tuple(expected.filter(regex="^(gaze|pose|AU)"))
    np.testing.assert_allclose(frames.values, expected[list(frames.channels)], rtol=1e-7)
    np.testing.assert_allclose(frames.times, expected["timestamp"])
