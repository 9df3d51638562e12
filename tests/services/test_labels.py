from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from running import tenuto
from tenuto_core.errors import InputError
from tenuto_core.ledger.tables import labels
from tenuto_features.formats.dates import date
from tenuto_services.labelling import label_from_file
from watched import DAY, START


@pytest.fixture
def send(clinic, tmp_path):
    def send(text, order=None, encoding="utf-8"):
        (path := tmp_path / "labels.csv").write_text(text, encoding)
        return label_from_file(clinic.workspace, path, order)

    return send


def stored(clinic):
    with clinic.ledger.connect() as connection:
        return [(r.person, r.measured_at, r.score, r.label) for r in connection.execute(labels.select())]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("person,measured_at,score\nZoë,2026-01-20,12\n", "utf-8"),
        ('"Person";"Measured at";"Score";Note\r\n Zoë ;20.01.2026;12,0;seen\r\n;;;\r\n', "cp1252"),
        ("score\tperson\tmeasured_at\n12.0\tZoë\t1/20/26\n", "utf-16"),
        ("person,measured_at,score,label,prediction_id\nZoë,20 Jan 2026,12,Yes,\n", "utf-8-sig"),
        ("person,measured_at,score\nZoë,2026-01-20T01:00+01:00,12", "utf-8"),
    ],
)
def test_a_file_as_people_save_it(clinic, send, text, encoding):
    assert send(text, encoding=encoding).refused == []
    assert stored(clinic) == [("Zoë", START + 19 * DAY, 12, 1)]


def test_a_bad_row_is_refused_and_the_rest_are_kept(clinic, tmp_path, send):
    name = clinic.answer(person="a")
    rows = {
        f"{name},,,7,": None,
        ",b,2026-01-01,25,": "score: must be from 0 to 24",
        ",b,2026-01-01,7.5,": "score: ",
        ",b,2026-01-01,high,": "score: ",
        ",b,2026-01-01,3,1": "label: contradicts",
        ",b,2026-01-01,,": "give `score` or `label`",
        ",b,,3,": "`measured_at`",
        ",b,2126-01-01,3,": "in the future",
        ",b,02/33/2026,3,": "no date",
        ",b,2026-01-01 09:00-2500,3,": "no date",
        ",b,Fri.01/02/2026,3,": "ambiguous",
        ",b,46388,3,": "no date",
        ",b,January 2026,3,": "no date",
        ",b,01/02/2026,3,": "ambiguous",
        ",b,2026-01-01,3,0,extra": "fields",
        "unknown,,,3,": "no answer has this id",
        f"{name},b,,3,": "someone else",
        ",c,2026-01-01,,no": None,
    }
    result = send("\n".join(["prediction_id,person,measured_at,score,label", *rows]))
    causes = {refusal["line"]: refusal["cause"] for refusal in result.refused}
    assert causes.keys() == {line for line, cause in enumerate(rows.values(), 2) if cause}
    assert all(cause in causes[line] for line, cause in enumerate(rows.values(), 2) if cause), causes
    assert (stored(clinic), result.unmatched) == ([(None, None, 7, 0), ("c", START, None, 0)], [19])
    assert "line 3: score" in tenuto("-C", clinic.workspace.root, "label", tmp_path / "labels.csv", code=1)


def test_a_file_sent_again_adds_only_its_corrections(clinic, send):
    clinic.answer(person="a", interviewed_at=START)
    results = [
        send(f"person,measured_at,score\na,2026-01-01,1\na,2026-01-01,{score}\nb,2026-01-01,4")
        for score in (7, 7, 9, 7)
    ]
    assert [(each.recorded, each.repeated) for each in results] == [(2, 1), (0, 3), (1, 2), (1, 2)]
    [everyone] = clinic.health().groups
    assert (everyone.labels, everyone.figures["mae"]) == (1, 0)


@pytest.mark.parametrize(
    ("other", "order", "day"), [("13/01/2026", None, 31), ("01/13/2026", None, 1), ("2026-01-13", "dmy", 31)]
)
def test_the_order_of_day_and_month_comes_from_the_other_rows_or_the_user(clinic, send, other, order, day):
    send(f"person,measured_at,score\na,01/02/2026,1\nb,{other},1", order)
    assert [row[1] for row in stored(clinic)] == [START + day * DAY, START + 12 * DAY]


def test_a_date_against_the_stated_order_is_refused(send):
    assert "order dmy" in send("person,measured_at,score\na,01/13/2026,1", "dmy").refused[0]["cause"]


@pytest.mark.parametrize("correction", ["ID,,,7,", ",a,2026-01-01,7,", "ID,a,2026-01-01,7,"])
def test_a_correction_reaches_both_models(clinic, send, correction):
    name, _ = (clinic.answer(model, person="a", interviewed_at=START) for model in ("severity", "risk"))
    rows = ["ID,a,2026-01-01,20,", ",a,2026-01-01,,no", ",a,2026-01-01,,yes", correction]
    results = [send(f"prediction_id,person,measured_at,score,label\n{row}".replace("ID", name)) for row in rows]
    assert "give the right score" in results[1].refused[0]["cause"]
    assert [(each.recorded, each.corrections) for each in results[2:]] == [(0, []), (1, [2])]
    severity, risk = (clinic.health(model).groups[0].figures for model in ("severity", "risk"))
    assert (severity["mae"], risk["specificity"]) == (0, 1)


def test_a_label_for_an_answer_that_is_not_monitored_is_pointed_out(clinic, send):
    assert send(f"prediction_id,score\n{clinic.answer()},3\n{clinic.answer(monitored=False)},3").unmatched == [3]


@given(
    st.dates(datetime(2000, 1, 1).date(), datetime(2060, 1, 1).date()),
    st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%d.%m.%y", "%d-%b-%y", "%B %d, %Y", "%a %d %b %Y"]),
    st.sampled_from(["", " 00:00", " 12:00:00 AM"]),
)
def test_dates_are_read_as_written(day, form, clock):
    assert date(day.strftime(form) + clock, "dmy").date() == day


@pytest.mark.parametrize(
    ("text", "cause"),
    [("person,score\na,1", "measured_at"), ("person,measured_at,score\n", "no rows"), ("id,phq\na,1", "person")],
)
def test_a_file_that_cannot_be_used_says_why(send, text, cause):
    with pytest.raises(InputError, match=cause):
        send(text)
