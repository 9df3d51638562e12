"""What of a transcript is speech."""

import html
import re
import unicodedata

SOUNDS = (
    r"(?:laugh|chuckl|sigh|cough|cry|cri|sob|sniff|whisper|(?:long )?paus)(?:e?s?|b?ing|ter)"
    r"|silence|inaudible|unintelligible|crosstalk"
)
CLOSING_TAG = re.compile(r"</[A-Za-z][^<>]{0,60}>")
MARKUP = re.compile(
    r"<[A-Za-z][^<>,]{0,60}(?<! )>|\[(?:[^\W\d][\w :.,'-]{0,40}|\?+)\]"
    rf"|\((?i:{SOUNDS})\b[^()]{{0,20}}\)|\b(?:xxx+|scrubbed_entry)\b"
)
ENTITY = re.compile(r"&#?\w{1,30};")
STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
SPELLED = re.compile(r"\b[a-z](?:_[a-z])+\b")


def spoken(text: str) -> str:
    """Text without transcribers' markup, such as `<laughter>`, and with `p_t_s_d` as `ptsd`."""
    text = unicodedata.normalize("NFC", unescaped(text)).translate(STRAIGHT_QUOTES)
    text = MARKUP.sub(" ", CLOSING_TAG.sub("", text))
    return " ".join(SPELLED.sub(lambda letters: letters[0].replace("_", ""), text).split())


def unescaped(text: str) -> str:
    """Whole entities only, since `html.unescape` would also find one in "this&nothing"."""
    return ENTITY.sub(lambda entity: html.unescape(entity[0]), text)
