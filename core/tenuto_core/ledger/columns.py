"""Types that behave alike in both databases."""

import json
from typing import Any

from sqlalchemy import BigInteger, Dialect, Integer, Text, TypeDecorator

Count = BigInteger().with_variant(Integer, "sqlite")  # SQLite numbers rows only in a column of this name


class Document(TypeDecorator[Any]):
    """JSON as text. PostgreSQL's own type refuses the infinities and NaNs that a statistic may be."""

    impl, cache_ok = Text, True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        return None if value is None else json.dumps(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        return None if value is None else json.loads(value)
