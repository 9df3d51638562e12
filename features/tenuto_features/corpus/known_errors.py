"""The known errors of DAIC-WOZ and E-DAIC. Another corpus may use the same ids, so a file must look like theirs."""

import math
import re
from dataclasses import replace

from tenuto_core.interview import PARTICIPANT, Utterance

ELLIE = "ellie"  # DAIC-WOZ's interviewer
TRANSCRIPT = re.compile(r"(\d+)_transcript\.csv")
PROMPT = re.compile(r"\w+ \((.*)\)")  # the name of Ellie's button, then her words

TRANSCRIPT_LAG = {"318": 34.319917, "321": 3.8379167, "341": 6.1892, "362": 16.8582}  # seconds
INTERRUPTED = {"373": (395, 428), "444": (286, 387)}
WITHOUT_ELLIE = ("451", "458", "480")
TRUNCATED = "440_p.zip"
KNOWN = {
    **dict.fromkeys(TRANSCRIPT_LAG, "the transcript is out of step with the recording; its times are moved"),
    **dict.fromkeys(INTERRUPTED, "the interview was interrupted; that stretch is cut"),
    **dict.fromkeys(WITHOUT_ELLIE, "the interviewer's rows are missing; no model reads them"),
    **dict.fromkeys(("367", "396", "432"), "face features hold -1.#IND; it is read as missing"),
    "319": "one questionnaire item is blank; the published total is used",
    "402": "the video ends early; later utterances have no gaze",
    "409": "the published label is 0 for a score of 10; the score is used",
    "440": "the published archive is truncated; its whole members are read",
    "487": "the published archive holds a macOS `._` file; it is passed over",
}
LAST_START = "the last row's start time is wrong; it is set to the end of the row above"


def corrected(file: str, said: list[Utterance]) -> tuple[list[Utterance], tuple[str, ...]]:
    """The utterances of the transcript with this lower-case name, and what is known to be wrong with its interview."""
    if not (match := TRANSCRIPT.fullmatch(file)):
        return said, ()
    name, speakers = match[1], {utterance.speaker.casefold() for utterance in said}
    if ELLIE in speakers or (name in WITHOUT_ELLIE and speakers == {PARTICIPANT}):
        return _daic_woz(name, said), (KNOWN[name],) if name in KNOWN else ()
    if speakers == {""} and len(said) > 1:
        above, last = said[-2:]
        if not (above.start or 0) < (last.start or 0) <= (last.end or 0) and (above.end or math.inf) < (last.end or 0):
            return [*said[:-1], replace(last, start=above.end)], (LAST_START,)
    return said, ()


def _daic_woz(name: str, said: list[Utterance]) -> list[Utterance]:
    lag, (cut_from, cut_to) = TRANSCRIPT_LAG.get(name, 0), INTERRUPTED.get(name, (math.inf, math.inf))
    kept = []
    for utterance in said:
        if utterance.speaker.casefold() == ELLIE and (prompt := PROMPT.fullmatch(utterance.text)):
            utterance = replace(utterance, text=prompt[1].strip())
        if utterance.start is not None and utterance.end is not None:
            if utterance.end > cut_from and utterance.start < cut_to:
                continue
            utterance = replace(utterance, start=utterance.start + lag, end=utterance.end + lag)
        kept.append(utterance)
    return kept
