"""The first tables."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Index, Integer, String

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "predictions",
        Column("number", Integer, primary_key=True),
        Column("id", String, nullable=False, unique=True),
        Column("at", Double, nullable=False),
        Column("model", String, nullable=False),
        Column("version", Integer, nullable=False),
        Column("status", String, nullable=False),
        Column("answer", JSON, nullable=False),
        Column("signals", JSON, nullable=False),
        Column("person", String, index=True),
        Column("interviewed_at", Double, nullable=False),
        Column("attributes", JSON, nullable=False),
        Column("monitored", Boolean, nullable=False),
        Index("ix_predictions_model", "model", "version", "status"),
    )
    op.create_table(
        "labels",
        Column("number", Integer, primary_key=True),
        Column("at", Double, nullable=False),
        Column("prediction_id", String, ForeignKey("predictions.id"), index=True),
        Column("person", String, index=True),
        Column("measured_at", Double),
        Column("score", Integer),
        Column("label", Integer),
    )
    op.create_table(
        "served",
        Column("model", String, primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("live", Boolean, nullable=False),
        Column("scale", String, nullable=False),
        Column("reference", JSON, nullable=False),
    )
    op.create_table(
        "requests",
        Column("route", String, primary_key=True),
        Column("code", Integer, primary_key=True),
        Column("bucket", Integer, primary_key=True),
        Column("total", Integer, nullable=False),
        Column("seconds", Double, nullable=False),
    )
    op.create_table(
        "keys",
        Column("digest", String, primary_key=True),
        Column("name", String, nullable=False),
        Column("scopes", JSON, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("revoked_at", Double),
    )
    op.create_table(
        "releases",
        Column("number", Integer, primary_key=True),
        Column("at", Double, nullable=False),
        Column("model", String, nullable=False),
        Column("version", Integer, nullable=False),
        Column("previous", Integer),
        Column("by", String, nullable=False),
        Column("override_reason", String),
        Column("evidence", JSON, nullable=False),
    )
