"""Checks of what was said."""

from collections import defaultdict
from collections.abc import Iterator

from tenuto_core.errors import TenutoError, listed
from tenuto_features.audit.cohort import Cohort
from tenuto_features.corpus.finding import Finding
from tenuto_features.corpus.store import Record
from tenuto_features.text.language import common_languages, tokens, uncovered_language
from tenuto_features.text.source import resolve

SMALL_WORDS = frozenset(["or", "and", "um", "uh", "er", "erm", "like", "maybe", "have", "had", "having", "或", "和"])
# The telling words of each PHQ item, in English and Chinese, without the small words, spaces and punctuation.
PHQ_ITEMS = (
    ("interestpleasure", "提不起劲没有兴趣"),
    ("downdepressedhopeless", "低落沮丧绝望"),
    ("fallingstayingasleep", "fallingasleepstayingasleep", "入睡困难睡不安"),
    ("tiredlittleenergy", "疲倦没有活力"),
    ("appetiteovereating", "食欲不振吃太多", "食欲不振吃得太多"),
    ("badaboutyourself", "yourselfyourfamilydown", "让自己家人失望"),
    ("concentratingonthingssuchas", "newspaperwatchingt", "对事物专注有困难"),
    ("movingspeakingsoslowly", "fidgetyrestless", "动作说话速度缓慢"),
    ("youwouldbebetteroffdead", "youdbebetteroffdead", "不如死掉用某种方式"),
)
SOME_ITEMS = 2  # the PHQ-2
MANY_ITEMS = 4


def languages(cohort: Cohort) -> Iterator[Finding]:
    if "severity" not in cohort.models or not (records := cohort.with_words):
        return
    encoder, texts = cohort.settings.encoder, {r.id: [turn.text for turn in r.interview.turns] for r in records}
    try:
        covered = encoder.languages or resolve(encoder).languages or common_languages(list(texts.values()))
    except TenutoError as error:
        yield Finding("language_mismatch", "note", list(texts), f"not checked: {error}")
        return
    foreign = {name: language for name, said in texts.items() if (language := uncovered_language(said, covered))}
    cause = f"the text seems to be in {listed(sorted(set(foreign.values())))}, which {encoder.name} does not cover"
    if len(foreign) > len(records) / 2 and any(record.labels.score is not None for record in records):
        advice = "set encoder.name in params.yaml, for instance to paraphrase-multilingual-MiniLM-L12-v2"
        yield Finding("language_mismatch", "error", list(foreign), f"{cause}: {advice}")
    else:
        yield Finding("language_mismatch", "warning", list(foreign), f"{cause}; `severity` leaves these out")


def questionnaire(cohort: Cohort) -> Iterator[Finding]:
    """A model would learn to add up the answers, and seem far better than it is on any other interview."""
    items = {record.id: _items_read(record) for record in cohort.with_words}
    many, some = ([name for name, n in items.items() if n >= least] for least in (MANY_ITEMS, SOME_ITEMS))
    cause = "of the PHQ's own questions are in the transcript, and the answers give the label away"
    yield Finding("questionnaire_read_aloud", "error", many, f"{MANY_ITEMS} or more {cause}: cut that part")
    yield Finding("questionnaire_read_aloud", "warning", sorted(set(some) - set(many)), f"a few {cause}")


def notes(cohort: Cohort) -> Iterator[Finding]:
    unnamed = cohort.ids(lambda r: not r.speakers and any(u.start is not None for u in r.interview.utterances))
    yield Finding("no_speakers", "warning", unnamed, "no speaker is named, so an interviewer's words would count too")
    crowded = cohort.ids(lambda record: record.speakers > 2)
    advice = "check with `tenuto inspect` that none of them is the participant under another name"
    yield Finding("many_speakers", "warning", crowded, f"more than two speakers are named: {advice}")
    corrections = defaultdict(list)
    for record in cohort.records:
        for correction in record.corrections:
            corrections[correction].append(record.id)
    yield from (Finding("known_error", "note", ids, correction) for correction, ids in corrections.items())


def _items_read(record: Record) -> int:
    said = tokens(" ".join(utterance.text for utterance in record.interview.utterances))
    letters = "".join(word for word in said if word not in SMALL_WORDS)
    return sum(any(phrase in letters for phrase in item) for item in PHQ_ITEMS)
