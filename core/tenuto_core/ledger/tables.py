"""The ledger's tables. A change here needs a migration. Times are seconds since the epoch."""

from sqlalchemy import JSON, Boolean, Column, Double, ForeignKey, Index, Integer, MetaData, String, Table

metadata = MetaData()

predictions = Table(
    "predictions",
    metadata,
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

labels = Table(
    "labels",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("at", Double, nullable=False),
    Column("prediction_id", String, ForeignKey("predictions.id"), index=True),
    Column("person", String, index=True),
    Column("measured_at", Double),
    Column("score", Integer),
    Column("label", Integer),
)

# Each version that has been served, with what monitoring needs to know of it.
served = Table(
    "served",
    metadata,
    Column("model", String, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("live", Boolean, nullable=False),
    Column("scale", String, nullable=False),
    Column("reference", JSON, nullable=False),
)

# A histogram of HTTP requests. `bucket` is the upper bound of their duration, in milliseconds.
requests = Table(
    "requests",
    metadata,
    Column("route", String, primary_key=True),
    Column("code", Integer, primary_key=True),
    Column("bucket", Integer, primary_key=True),
    Column("total", Integer, nullable=False),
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
    Column("outcome", JSON, nullable=False),
)

keys = Table(
    "keys",
    metadata,
    Column("digest", String, primary_key=True),
    Column("name", String, nullable=False),
    Column("scopes", JSON, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
)

releases = Table(
    "releases",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("at", Double, nullable=False),
    Column("model", String, nullable=False),
    Column("version", Integer, nullable=False),
    Column("previous", Integer),
    Column("by", String, nullable=False),
    Column("override_reason", String),
    Column("evidence", JSON, nullable=False),
)
