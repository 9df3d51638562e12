"""The first tables."""

from alembic import op
from sqlalchemy import Boolean, Column, Double, ForeignKey, Index, Integer, LargeBinary, String

from tenuto_core.ledger.columns import Count, Document

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "predictions",
        Column("number", Count, primary_key=True),
        Column("id", String, nullable=False, unique=True),
        Column("at", Double, nullable=False),
        Column("model", String, nullable=False),
        Column("version", Integer, nullable=False),
        Column("status", String, nullable=False),
        Column("answer", Document, nullable=False),
        Column("withheld", Document, nullable=False),
        Column("signals", Document, nullable=False),
        Column("trace", Document),
        Column("person", String, index=True),
        Column("interviewed_at", Double, nullable=False),
        Column("attributes", Document, nullable=False),
        Column("monitored", Boolean, nullable=False),
        Column("retained", String),
        Index("ix_predictions_model", "model", "version", "status"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "labels",
        Column("number", Count, primary_key=True),
        Column("at", Double, nullable=False),
        Column("prediction_id", String, ForeignKey("predictions.id"), index=True),
        Column("person", String, index=True),
        Column("measured_at", Double),
        Column("score", Integer),
        Column("label", Integer, nullable=False),
        Column("scale", String, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "served",
        Column("model", String, primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("live", Boolean, nullable=False),
        Column("scale", String, nullable=False),
        Column("reference", Document, nullable=False),
    )
    op.create_table(
        "requests",
        Column("route", String, primary_key=True),
        Column("code", Integer, primary_key=True),
        Column("bucket", Integer, primary_key=True),
        Column("total", Count, nullable=False),
        Column("seconds", Double, nullable=False),
    )
    op.create_table(
        "recordings",
        Column("id", String, primary_key=True),
        Column("at", Double, nullable=False),
        Column("state", String, nullable=False, index=True),
        Column("retain", Boolean, nullable=False),
        Column("attempts", Integer, nullable=False),
        Column("outcome", Document, nullable=False),
    )
    op.create_table(
        "keys",
        Column("digest", String, primary_key=True),
        Column("name", String, nullable=False),
        Column("scopes", Document, nullable=False),
        Column("created_at", Double, nullable=False),
        Column("revoked_at", Double),
    )
    op.create_table(
        "releases",
        Column("number", Count, primary_key=True),
        Column("at", Double, nullable=False),
        Column("model", String, nullable=False),
        Column("action", String, nullable=False),
        Column("version", Integer),
        Column("previous", Integer),
        Column("by", String, nullable=False),
        Column("reason", String),
        Column("evidence", Document, nullable=False),
        Column("aliased", Boolean, nullable=False),
    )
    op.create_table(
        "gates",
        Column("number", Count, primary_key=True),
        Column("at", Double, nullable=False),
        Column("model", String, nullable=False),
        Column("version", Integer, nullable=False),
        Column("champion", Integer),
        Column("cohort", String, nullable=False),
        Column("report", Document, nullable=False),
    )
    op.create_table(
        "trained_on",
        Column("model", String, primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("source", String, primary_key=True),
        Column("person", String, primary_key=True),
    )
    op.create_table(
        "shadows",
        Column("model", String, primary_key=True),
        Column("version", Integer, nullable=False),
    )
    op.create_table(
        "shadow_answers",
        Column("prediction_id", String, ForeignKey("predictions.id"), primary_key=True),
        Column("model", String, nullable=False),
        Column("version", Integer, nullable=False),
        Column("status", String, nullable=False),
        Column("numbers", Document, nullable=False),
        Column("input_hash", String, nullable=False),
        Index("ix_shadow_answers_model", "model", "version", "status"),
    )
    op.create_table(
        "live",
        Column("id", String, primary_key=True),
        Column("expires_at", Double, nullable=False),
        Column("versions", Document, nullable=False),
        Column("request", Document, nullable=False),
        Column("retain", Boolean, nullable=False),
        Column("updates", Integer, nullable=False),
        Column("latest", Document, nullable=False),
    )
    op.create_table(
        "live_parts",
        Column("live_id", String, ForeignKey("live.id"), primary_key=True),
        Column("number", Count, primary_key=True),
        Column("utterances", String, nullable=False),
        Column("voice", String),
        Column("rows", LargeBinary),
    )
    op.create_table(
        "replies",
        Column("ticket", String, primary_key=True),
        Column("at", Double, nullable=False, index=True),
        Column("fingerprint", String, nullable=False),
        Column("reply", Document, nullable=False),
    )
    op.create_table(
        "inbox",
        Column("number", Count, primary_key=True),
        Column("at", Double, nullable=False),
        Column("prediction_id", String, ForeignKey("predictions.id"), nullable=False),
        Column("labelled", Boolean, nullable=False),
    )
    op.create_table(
        "counts",
        Column("kind", String, primary_key=True),
        Column("model", String, primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("status", String, primary_key=True),
        Column("total", Count, nullable=False),
    )
    op.create_table(
        "heartbeats",
        Column("service", String, primary_key=True),
        Column("at", Double, nullable=False),
    )
    op.create_table(
        "watches",
        Column("model", String, primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("health", Document, nullable=False),
        Column("state", Document, nullable=False),
    )
    op.create_table(
        "judged",
        Column("number", Count, ForeignKey("predictions.number"), primary_key=True),
        Column("model", String, nullable=False),
        Column("version", Integer, nullable=False),
        Column("status", String, nullable=False),
        Column("label", Count, ForeignKey("labels.number"), nullable=False),
        Column("labelled_at", Double, nullable=False),
        Column("measures", Document, nullable=False),
        Index("ix_judged_model", "model", "version", "status", "number"),
    )
    op.create_table(
        "monitor_actions",
        Column("number", Count, primary_key=True),
        Column("at", Double, nullable=False),
        Column("model", String, nullable=False),
        Column("version", Integer, nullable=False),
        Column("action", String, nullable=False),
        Column("by", String, nullable=False),
        Column("reason", String),
        Column("alarms", Document, nullable=False),
    )
    op.create_table(
        "lessons",
        Column("number", Count, ForeignKey("predictions.number"), primary_key=True),
        Column("model", String, nullable=False),
        Column("fate", String, nullable=False),
        Column("score", Integer),
        Column("label", Integer, nullable=False),
        Column("scale", String, nullable=False),
        Column("interviewed_at", Double, nullable=False),
        Column("labelled_at", Double, nullable=False),
        Index("ix_lessons_fate", "fate", "model", "interviewed_at", "labelled_at"),
    )
    op.create_table(
        "retrainings",
        Column("number", Count, primary_key=True),
        Column("at", Double, nullable=False),
        Column("ended_at", Double),
        Column("attempts", Integer, nullable=False),
        Column("outcome", String, nullable=False, index=True),
        Column("steps", Document, nullable=False),
    )
    op.create_table(
        "notes",
        Column("name", String, primary_key=True),
        Column("note", Document, nullable=False),
    )
    op.create_table(
        "trained_on_erased",
        Column("model", String, primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("erasure", String, primary_key=True),
        Column("at", Double, nullable=False),
    )
    op.create_table(
        "cases",
        Column("number", Count, ForeignKey("predictions.number"), primary_key=True),
        Column("reason", String, nullable=False),
        Column("open", Boolean, nullable=False),
        Index("ix_cases_open", "open", "number"),
        Index("ix_cases_reason", "open", "reason", "number"),
    )
    op.create_table(
        "reviews",
        Column("number", Count, primary_key=True),
        Column("at", Double, nullable=False),
        Column("prediction_id", String, ForeignKey("predictions.id"), nullable=False, index=True),
        Column("by", String, nullable=False),
        Column("verdict", String, nullable=False),
        Column("value", Integer),
        Column("note", String, nullable=False),
    )
    op.create_table(
        "views",
        Column("number", Count, primary_key=True),
        Column("at", Double, nullable=False),
        Column("prediction_id", String, ForeignKey("predictions.id"), nullable=False, index=True),
        Column("by", String, nullable=False),
    )
    op.create_table(
        "sign_ins",
        Column("digest", String, primary_key=True),
        Column("key", String, ForeignKey("keys.digest"), nullable=False),
        Column("expires_at", Double, nullable=False),
    )
