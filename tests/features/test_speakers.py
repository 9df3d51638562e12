import pytest

from tenuto_core.errors import InputError
from tenuto_core.interview import PARTICIPANT, Utterance
from tenuto_features.corpus.speakers import with_roles
from tenuto_features.formats.markup import spoken

SPELLINGS = ("Participant", "Participant (crying)", "Particpant")


def chosen(speakers, *naming):
    roles = with_roles([Utterance("words", speaker) for speaker in speakers], *naming)
    return [speaker for speaker, utterance in zip(speakers, roles, strict=True) if utterance.speaker == PARTICIPANT]


@pytest.mark.parametrize(
    ("speakers", "naming", "expected"),
    [
        (["", ""], (), ["", ""]),
        (["A"], (), ["A"]),
        (["Ellie", "Participant"], (), ["Participant"]),
        (["Ellie", "Participant", "participant:"], (), ["Participant", "participant:"]),
        (["Interviewer", "B"], (), ["B"]),
        (["doctor", "patient", ""], ("Patient ",), ["patient"]),
        (["A", "B", "C"], (None, ["a", "C"]), ["B"]),
        (["A", "", "B"], (None, ["A"]), ["B"]),
        (["Interviewer", "Participant", "Participant (crying)", "Particpant"], (), [*SPELLINGS]),
        (["Participant", "Participant 2", "Participant (mother)"], (), ["Participant"]),
        (["Ann Lee (she/her)"], (None, ["Ann Lee"]), []),
        (["Ellie"], (), []),
        (["interviewer"], (), []),
        (["Dr. Smith"], (), []),
        (["Interviewer 1"], (), []),
        (["Drew"], (), ["Drew"]),
        (["Doctor"], (None, ["Nurse"]), []),
        (["A"], (None, ["A"]), []),
    ],
)
def test_who_the_participant_is(speakers, naming, expected):
    assert chosen(speakers, *naming) == expected


@pytest.mark.parametrize(
    ("speakers", "naming"),
    [(["A", "B"], ()), (["Ellie", "B"], ()), (["A", ""], ()), (["A", "B"], ("C",)), (["A", "B"], (None, ["C"]))],
)
def test_the_participant_is_never_guessed(speakers, naming):
    with pytest.raises(InputError, match=r"participant: .*'[AB]'"):
        chosen(speakers, *naming)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<laughter> i have p_t_s_d [sigh]", "i have ptsd"),
        ("I can\u2019t", "I can't"),
        ("people <peop> xxx scrubbed_entry", "people"),
        ("<UNSURE>Oh</UNSURE> <UNIN/>no", "Oh no"),
        ("<UNSURE>Fine</UNSURE>, (laughs) no [inaudible 00:01:02] (mostly)", "Fine, no (mostly)"),
        ("<ten stone, want >twelve (sober) (laughs a lot) [?] R&amp;D", "<ten stone, want >twelve (sober) R&D"),
        ("I sleep <5 hours and wake >3 times", "I sleep <5 hours and wake >3 times"),
    ],
)
def test_markup_is_not_speech(text, expected):
    assert spoken(text) == expected


@pytest.mark.parametrize("naming", [("Patient",), (None, ["Doctor"])])
def test_naming_a_speaker_where_none_was_read_is_an_error(naming):
    with pytest.raises(InputError, match="no utterance has a `speaker`"):
        chosen(["", ""], *naming)


def test_a_heading_does_not_choose_the_participant():
    with pytest.raises(InputError, match="say which speaker"):
        chosen(["Participant", "Interviewer", "I", "P", "I", "P"])


def test_a_turn_typed_inside_the_participants_is_refused():
    with pytest.raises(InputError, match="inside number 2"):
        with_roles([Utterance("Well?", "Dr Lee"), Utterance("Bad. Dr Lee: Hopeless?", "Sam")], "Sam")


def test_speakers_inside_the_text_are_not_all_the_participant():
    with pytest.raises(InputError, match="inside the text"):
        with_roles([Utterance("Doctor: do you feel hopeless?", ""), Utterance("Patient: no", "")])
