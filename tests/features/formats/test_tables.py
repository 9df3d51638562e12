import csv
import io
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenuto_core.errors import InputError
from tenuto_features.formats.files import File
from tenuto_features.formats.tables import read_table

CLEAN = 'id,text,start\n007,NA,0.5\n008,"Well, the café isn\'t open.",12.25\n'
cells = st.text(st.sampled_from("abc é,;|\"'\n睡"), min_size=1).filter(
    lambda text: text == text.strip() and " \n" not in text
)


def parse(data):
    return read_table(File.of("t.csv", data if isinstance(data, bytes) else data.encode()), ["id"])


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", ",,\n,,,,\n"),
        CLEAN.replace("id,text,start", " ID , Text,START"),
        "Interviews, March,\n\n" + CLEAN,
        "sep=;\nid;text;start\n007;NA;0,5\n008;Well, the café isn't open.;12,25",
        "," + CLEAN.replace("\n00", "\n1,00"),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(data):
    table = parse(data)
    assert table.texts("id") == ["007", "008"]
    assert table.texts("text") == ["NA", "Well, the café isn't open."]
    assert table.numbers("start").tolist() == [0.5, 12.25]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("id,start\n1,0,04\n", "line 2: 3 fields, 2 expected"),
        ("id,start,end\n\n1,2\n", "line 3: 2 fields, 3 expected"),
        ('id,start\n1,"2\n3,4\n', "line 2: .*quotation mark"),
        ('id,start\n1,"1,234"\n', "line 2: .*ambiguous"),
        ("id;start\n1;0,5\n2;1.234\n", "line 3: .*ambiguous"),
        ('id\ttext\n1\t"you\n2\tfine"\n', "line 2: one cell runs over several rows"),
        ("id,start\n1,soon\n", "line 2: `start` is 'soon'"),
        ("id,start,Start\n", "named twice"),
        ("name,start\n", "no header with `id`"),
        ("", "no header"),
    ],
)
def test_a_doubtful_file_gets_its_line_and_cause(data, message):
    with pytest.raises(InputError, match=message):
        parse(data).numbers("start")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("\N{MINUS SIGN}120.5", "utf-8"),
        ("Я плохо сплю и устаю", "cp1251"),
        ("我最近总是睡不着觉也不想吃饭", "gbk"),
        ("Nie mogę spać i czuję się źle", "cp1250"),
        ("Δεν κοιμάμαι καλά", "cp1253"),
    ],
)
def test_other_scripts_are_not_garbled(text, encoding):
    assert parse(f"id,text\na,{text}\n".encode(encoding)).texts("text") == [text]


@given(st.lists(st.tuples(cells, st.floats(allow_nan=False)), min_size=1), st.sampled_from(",;\t"))
def test_what_is_written_is_read_back(rows, separator):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator).writerows([("id", "value"), *rows])
    table = parse(stream.getvalue())
    assert table.texts("id") == [text for text, _ in rows]
    np.testing.assert_array_equal(table.numbers("value"), [value for _, value in rows])


@given(st.integers(0, len(CLEAN)), st.integers(0, 20), st.binary(max_size=8))
def test_damage_gives_our_error_or_a_whole_table(start, lost, junk):
    with suppress(InputError):
        table = parse(CLEAN.encode()[:start] + junk + CLEAN.encode()[start + lost :])
        assert len(table.numbers("start")) == len(table.texts("id"))
