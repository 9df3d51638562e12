"""What of a transcript is speech."""

import re
import unicodedata

SOUNDS = r"laugh|chuckl|sigh|cough|cry|crie|sob|sniff|pause|long pause|silence|inaudible|unintelligible|crosstalk"
CLOSING_TAG = re.compile(r"</[A-Za-z][^<>]{0,60}>")
MARKUP = re.compile(
    rf"<[A-Za-z][^<>]{{0,60}}>|\[[^\W\d][\w :.'-]{{0,40}}\]|\((?i:{SOUNDS})[a-z]{{0,4}}[\d :.]{{0,12}}\)"
    r"|\b(?:xxx+|scrubbed_entry)\b"
)
STRAIGHT_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
SPELLED = re.compile(r"\b[a-z](?:_[a-z])+\b")


def spoken(text: str) -> str:
    """Text without transcribers' markup, such as `<laughter>`, and with `p_t_s_d` as `ptsd`."""
    text = MARKUP.sub(" ", CLOSING_TAG.sub("", unicodedata.normalize("NFC", text).translate(STRAIGHT_QUOTES)))
    return " ".join(SPELLED.sub(lambda letters: letters[0].replace("_", ""), text).split())
