"""Whom each version learned from, so that the gate never judges it on them."""

from collections.abc import Collection

from sqlalchemy import Engine, func, select

from tenuto_core.ledger.tables import releases, trained_on

Person = tuple[str, str]  # a source, and a name in it


def record_trained_on(ledger: Engine, model: str, version: int, people: Collection[Person]) -> None:
    new = set(people) - people_trained_on(ledger, model, version)
    if rows := [{"model": model, "version": version, "source": source, "person": name} for source, name in new]:
        with ledger.begin() as connection:
            connection.execute(trained_on.insert(), rows)


def people_trained_on(ledger: Engine, model: str, version: int) -> set[Person]:
    query = select(trained_on).where(trained_on.c.model == model, trained_on.c.version == version)
    with ledger.connect() as connection:
        return {(row.source, row.person) for row in connection.execute(query)}


def last_version(ledger: Engine, model: str) -> int:
    """The highest that was ever trained or released, or 0."""
    queries = (select(func.max(table.c.version)).where(table.c.model == model) for table in (trained_on, releases))
    with ledger.connect() as connection:
        return max(connection.scalar(query) or 0 for query in queries)
