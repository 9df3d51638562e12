"""The ledger's tables. A change here needs a migration. Times are seconds since the epoch."""

from sqlalchemy import Boolean, Column, Double, ForeignKey, Index, Integer, LargeBinary, MetaData, String, Table

from tenuto_core.ledger.columns import Count, Document

metadata = MetaData()

predictions = Table(
    "predictions",
    metadata,
    Column("number", Count, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    Column("at", Double, nullable=False),
    Column("model", String, nullable=False),
    Column("version", Integer, nullable=False),
    Column("status", String, nullable=False),
    Column("answer", Document, nullable=False),
    Column("withheld", Document, nullable=False),  # the numbers of an answer that was too uncertain
    Column("signals", Document, nullable=False),
    Column("trace", Document),
    Column("person", String, index=True),
    Column("interviewed_at", Double, nullable=False),
    Column("attributes", Document, nullable=False),
    Column("monitored", Boolean, nullable=False),
    Column("retained", String),  # the folder that holds its input, if one does
    Index("ix_predictions_model", "model", "version", "status"),
    sqlite_autoincrement=True,  # readers remember the last number, so an erased row's must not be used again
)

labels = Table(
    "labels",
    metadata,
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

# Each version that has been served, with what monitoring needs to know of it.
served = Table(
    "served",
    metadata,
    Column("model", String, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("live", Boolean, nullable=False),
    Column("scale", String, nullable=False),
    Column("reference", Document, nullable=False),
)

# A histogram of HTTP requests. `bucket` is the upper bound of their duration, in milliseconds.
requests = Table(
    "requests",
    metadata,
    Column("route", String, primary_key=True),
    Column("code", Integer, primary_key=True),
    Column("bucket", Integer, primary_key=True),
    Column("total", Count, nullable=False),
    Column("seconds", Double, nullable=False),
)

# A job's `outcome` is what its caller is told: both answers, or an error.
recordings = Table(
    "recordings",
    metadata,
    Column("id", String, primary_key=True),
    Column("at", Double, nullable=False),
    Column("state", String, nullable=False, index=True),
    Column("retain", Boolean, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("outcome", Document, nullable=False),
)

keys = Table(
    "keys",
    metadata,
    Column("digest", String, primary_key=True),
    Column("name", String, nullable=False),
    Column("scopes", Document, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
)

releases = Table(
    "releases",
    metadata,
    Column("number", Count, primary_key=True),
    Column("at", Double, nullable=False),
    Column("model", String, nullable=False),
    Column("action", String, nullable=False),
    Column("version", Integer),
    Column("previous", Integer),
    Column("by", String, nullable=False),
    Column("reason", String),
    Column("evidence", Document, nullable=False),
    Column("aliased", Boolean, nullable=False),  # whether MLflow's alias has been made to match
)

# Each run of the gate. `cohort` tells the sets of people apart.
gates = Table(
    "gates",
    metadata,
    Column("number", Count, primary_key=True),
    Column("at", Double, nullable=False),
    Column("model", String, nullable=False),
    Column("version", Integer, nullable=False),
    Column("champion", Integer),
    Column("cohort", String, nullable=False),
    Column("report", Document, nullable=False),
)

# Whom each version learned from. A bundle may not say.
trained_on = Table(
    "trained_on",
    metadata,
    Column("model", String, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("source", String, primary_key=True),
    Column("person", String, primary_key=True),
)

shadows = Table(
    "shadows",
    metadata,
    Column("model", String, primary_key=True),
    Column("version", Integer, nullable=False),
)

shadow_answers = Table(
    "shadow_answers",
    metadata,
    Column("prediction_id", String, ForeignKey("predictions.id"), primary_key=True),
    Column("model", String, nullable=False),
    Column("version", Integer, nullable=False),
    Column("status", String, nullable=False),
    Column("numbers", Document, nullable=False),  # even if it was too uncertain
    Column("input_hash", String, nullable=False),
    Index("ix_shadow_answers_model", "model", "version", "status"),
)

# An interview in progress. `versions` and `latest`, its last answers' ids, are by model.
live = Table(
    "live",
    metadata,
    Column("id", String, primary_key=True),
    Column("expires_at", Double, nullable=False),
    Column("versions", Document, nullable=False),
    Column("request", Document, nullable=False),
    Column("retain", Boolean, nullable=False),
    Column("updates", Integer, nullable=False),
    Column("latest", Document, nullable=False),
)

# What each update brought. `voice` names the channels and extractor of `rows`, which are doubles.
live_parts = Table(
    "live_parts",
    metadata,
    Column("live_id", String, ForeignKey("live.id"), primary_key=True),
    Column("number", Count, primary_key=True),
    Column("utterances", String, nullable=False),
    Column("voice", String),
    Column("rows", LargeBinary),
)

# What each request with an `Idempotency-Key` was told.
replies = Table(
    "replies",
    metadata,
    Column("ticket", String, primary_key=True),
    Column("at", Double, nullable=False, index=True),
    Column("fingerprint", String, nullable=False),
    Column("reply", Document, nullable=False),
)

# For the monitor: an answer that is new or, if `labelled`, whose label may have changed.
inbox = Table(
    "inbox",
    metadata,
    Column("number", Count, primary_key=True),
    Column("at", Double, nullable=False),
    Column("prediction_id", String, ForeignKey("predictions.id"), nullable=False),
    Column("labelled", Boolean, nullable=False),
)

counts = Table(
    "counts",
    metadata,
    Column("kind", String, primary_key=True),
    Column("model", String, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("status", String, primary_key=True),
    Column("total", Count, nullable=False),
)

heartbeats = Table(
    "heartbeats",
    metadata,
    Column("service", String, primary_key=True),
    Column("at", Double, nullable=False),
)

# The monitor's `state` for each version, and the `health` that it reports from that.
watches = Table(
    "watches",
    metadata,
    Column("model", String, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("health", Document, nullable=False),
    Column("state", Document, nullable=False),
)

# Each monitored answer that has a label, under the answer's own number. An abstention has no `measures`.
judged = Table(
    "judged",
    metadata,
    Column("number", Count, ForeignKey("predictions.number"), primary_key=True),
    Column("model", String, nullable=False),
    Column("version", Integer, nullable=False),
    Column("status", String, nullable=False),
    Column("label", Count, ForeignKey("labels.number"), nullable=False),
    Column("labelled_at", Double, nullable=False),
    Column("measures", Document, nullable=False),
    Index("ix_judged_model", "model", "version", "status", "number"),
)

# Each `ack` and `rebaseline`, with the alarms that it dealt with.
monitor_actions = Table(
    "monitor_actions",
    metadata,
    Column("number", Count, primary_key=True),
    Column("at", Double, nullable=False),
    Column("model", String, nullable=False),
    Column("version", Integer, nullable=False),
    Column("action", String, nullable=False),
    Column("by", String, nullable=False),
    Column("reason", String),
    Column("alarms", Document, nullable=False),
)

# Each monitored answer that has a label, under the answer's own number, and what retraining has made of it.
lessons = Table(
    "lessons",
    metadata,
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

# Each run of the scheduler. One that is killed goes on in the same row.
retrainings = Table(
    "retrainings",
    metadata,
    Column("number", Count, primary_key=True),
    Column("at", Double, nullable=False),
    Column("ended_at", Double),
    Column("attempts", Integer, nullable=False),
    Column("outcome", String, nullable=False, index=True),
    Column("steps", Document, nullable=False),
)

notes = Table(
    "notes",
    metadata,
    Column("name", String, primary_key=True),
    Column("note", Document, nullable=False),
)

# Each version that learned from someone who has since been erased. `erasure` is a keyed hash.
trained_on_erased = Table(
    "trained_on_erased",
    metadata,
    Column("model", String, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("erasure", String, primary_key=True),
    Column("at", Double, nullable=False),
)

# An answer that is put to a reviewer, under its own number. It is `open` until it has a review.
cases = Table(
    "cases",
    metadata,
    Column("number", Count, ForeignKey("predictions.number"), primary_key=True),
    Column("reason", String, nullable=False),
    Column("open", Boolean, nullable=False),
    Index("ix_cases_open", "open", "number"),
    Index("ix_cases_reason", "open", "reason", "number"),
)

# `value` is the reviewer's own label for an override, or the questionnaire's score.
reviews = Table(
    "reviews",
    metadata,
    Column("number", Count, primary_key=True),
    Column("at", Double, nullable=False),
    Column("prediction_id", String, ForeignKey("predictions.id"), nullable=False, index=True),
    Column("by", String, nullable=False),
    Column("verdict", String, nullable=False),
    Column("value", Integer),
    Column("note", String, nullable=False),
)

# Each time that a case was shown, and to which key's name.
views = Table(
    "views",
    metadata,
    Column("number", Count, primary_key=True),
    Column("at", Double, nullable=False),
    Column("prediction_id", String, ForeignKey("predictions.id"), nullable=False, index=True),
    Column("by", String, nullable=False),
)

# Of the console: the hash of each cookie, and the key that it stands for.
sign_ins = Table(
    "sign_ins",
    metadata,
    Column("digest", String, primary_key=True),
    Column("key", String, ForeignKey("keys.digest"), nullable=False),
    Column("expires_at", Double, nullable=False),
)
