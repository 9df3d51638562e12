"""The first tables."""

from alembic import op
from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Index, Integer, LargeBinary, String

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
        Column("withheld", JSON, nullable=False),
        Column("signals", JSON, nullable=False),
        Column("trace", JSON(none_as_null=True)),
        Column("person", String, index=True),
        Column("interviewed_at", Double, nullable=False),
        Column("attributes", JSON, nullable=False),
        Column("monitored", Boolean, nullable=False),
        Column("retained", String),
        Index("ix_predictions_model", "model", "version", "status"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "labels",
        Column("number", Integer, primary_key=True),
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
        "recordings",
        Column("id", String, primary_key=True),
        Column("at", Double, nullable=False),
        Column("state", String, nullable=False, index=True),
        Column("retain", Boolean, nullable=False),
        Column("attempts", Integer, nullable=False),
        Column("outcome", JSON, nullable=False),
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
        Column("action", String, nullable=False),
        Column("version", Integer),
        Column("previous", Integer),
        Column("by", String, nullable=False),
        Column("reason", String),
        Column("evidence", JSON, nullable=False),
        Column("aliased", Boolean, nullable=False),
    )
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
        Column("numbers", JSON, nullable=False),
        Column("input_hash", String, nullable=False),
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
    op.create_table(
        "inbox",
        Column("number", Integer, primary_key=True),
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
        Column("total", Integer, nullable=False),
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
        Column("health", JSON, nullable=False),
        Column("state", JSON, nullable=False),
    )
    op.create_table(
        "judged",
        Column("number", Integer, ForeignKey("predictions.number"), primary_key=True),
        Column("model", String, nullable=False),
        Column("version", Integer, nullable=False),
        Column("status", String, nullable=False),
        Column("label", Integer, ForeignKey("labels.number"), nullable=False),
        Column("labelled_at", Double, nullable=False),
        Column("measures", JSON, nullable=False),
        Index("ix_judged_model", "model", "version", "status", "number"),
    )
    op.create_table(
        "monitor_actions",
        Column("number", Integer, primary_key=True),
        Column("at", Double, nullable=False),
        Column("model", String, nullable=False),
        Column("version", Integer, nullable=False),
        Column("action", String, nullable=False),
        Column("by", String, nullable=False),
        Column("reason", String),
        Column("alarms", JSON, nullable=False),
    )
    op.create_table(
        "lessons",
        Column("number", Integer, ForeignKey("predictions.number"), primary_key=True),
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
        Column("number", Integer, primary_key=True),
        Column("at", Double, nullable=False),
        Column("ended_at", Double),
        Column("attempts", Integer, nullable=False),
        Column("outcome", String, nullable=False, index=True),
        Column("steps", JSON, nullable=False),
    )
    op.create_table(
        "scheduler_notes",
        Column("name", String, primary_key=True),
        Column("note", JSON, nullable=False),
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
        Column("number", Integer, ForeignKey("predictions.number"), primary_key=True),
        Column("reason", String, nullable=False),
        Column("open", Boolean, nullable=False),
        Index("ix_cases_open", "open", "number"),
        Index("ix_cases_reason", "open", "reason", "number"),
    )
    op.create_table(
        "reviews",
        Column("number", Integer, primary_key=True),
        Column("at", Double, nullable=False),
        Column("prediction_id", String, ForeignKey("predictions.id"), nullable=False, index=True),
        Column("by", String, nullable=False),
        Column("verdict", String, nullable=False),
        Column("value", Integer),
        Column("note", String, nullable=False),
    )
    op.create_table(
        "views",
        Column("number", Integer, primary_key=True),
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
