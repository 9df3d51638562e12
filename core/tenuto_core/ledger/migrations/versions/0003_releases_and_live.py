"""Gates, shadows, live interviews and idempotent requests."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Index, Integer, LargeBinary, String

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("predictions", Column("retained", String))
    with op.batch_alter_table("releases") as releases:
        releases.add_column(Column("action", String, nullable=False, server_default="promote"))
        releases.alter_column("version", nullable=True)
        releases.alter_column("override_reason", new_column_name="reason")
    op.execute("UPDATE releases SET action = 'override' WHERE reason IS NOT NULL")
    op.create_table(
        "gates",
        Column("number", Integer, primary_key=True),
        Column("at", Double, nullable=False),
        Column("model", String, nullable=False),
        Column("version", Integer, nullable=False),
        Column("champion", Integer),
        Column("cohort", String, nullable=False),
        Column("report", JSON, nullable=False),
    )
    op.create_table(
        "trained_on",
        Column("model", String, primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("source", String, primary_key=True),
        Column("person", String, primary_key=True),
    )
    op.create_table("shadows", Column("model", String, primary_key=True), Column("version", Integer, nullable=False))
    op.create_table(
        "shadow_answers",
        Column("prediction_id", String, ForeignKey("predictions.id"), primary_key=True),
        Column("model", String, nullable=False),
        Column("version", Integer, nullable=False),
        Column("status", String, nullable=False),
        Column("answer", JSON, nullable=False),
        Index("ix_shadow_answers_model", "model", "version", "status"),
    )
    op.create_table(
        "live",
        Column("id", String, primary_key=True),
        Column("expires_at", Double, nullable=False),
        Column("versions", JSON, nullable=False),
        Column("request", JSON, nullable=False),
        Column("retain", Boolean, nullable=False),
        Column("updates", Integer, nullable=False),
        Column("latest", JSON, nullable=False),
    )
    op.create_table(
        "live_parts",
        Column("live_id", String, ForeignKey("live.id"), primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("utterances", String, nullable=False),
        Column("voice", String),
        Column("rows", LargeBinary),
    )
    op.create_table(
        "replies",
        Column("ticket", String, primary_key=True),
        Column("at", Double, nullable=False, index=True),
        Column("fingerprint", String, nullable=False),
        Column("reply", JSON, nullable=False),
    )
