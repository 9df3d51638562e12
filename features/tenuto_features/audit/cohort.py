"""What each check is given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from tenuto_core.arrays import FloatArray
from tenuto_core.scale import Scale
from tenuto_core.settings import Settings
from tenuto_features.corpus.sources import Source
from tenuto_features.corpus.store import Record


@dataclass(frozen=True, eq=False)
class Cohort:
    """One source's interviews, without the excluded."""

    name: str
    source: Source
    scale: Scale
    records: list[Record]
    models: set[str]  # that train on it
    rows: Callable[[Record], FloatArray]  # a record's voice, (T, C)
    settings: Settings

    @cached_property
    def with_words(self) -> list[Record]:
        return [record for record in self.records if record.interview.turns]

    @cached_property
    def with_voice(self) -> list[Record]:
        return [record for record in self.records if record.channels]

    def ids(self, test: Callable[[Record], object]) -> list[str]:
        return [record.id for record in self.records if test(record)]
