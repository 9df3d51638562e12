"""Recording jobs."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Double, Integer, String

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "recordings",
        Column("id", String, primary_key=True),
        Column("at", Double, nullable=False),
        Column("state", String, nullable=False, index=True),
        Column("retain", Boolean, nullable=False),
        Column("attempts", Integer, nullable=False),
        Column("outcome", JSON, nullable=False),
    )
