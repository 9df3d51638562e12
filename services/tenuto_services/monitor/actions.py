"""What an engineer does about a shift that is understood."""

import getpass
import time
from typing import Any, Literal

from sqlalchemy import Connection, select

from tenuto_core.errors import TenutoError
from tenuto_core.ledger import open_ledger
from tenuto_core.ledger.tables import monitor_actions
from tenuto_core.ledger.traffic import serving_now
from tenuto_core.times import iso
from tenuto_core.workspace import Workspace
from tenuto_services.monitor.health import Json
from tenuto_services.monitor.reading import catch_up, monitors_turn
from tenuto_services.monitor.watch import load_watch, save_watch


def act(workspace: Workspace, model: str, action: Literal["ack", "rebaseline"], reason: str | None) -> Json:
    """On the version being served. `needs` is how many more answers a new reference waits for."""
    settings, ledger = workspace.settings.monitor, open_ledger(workspace)
    catch_up(workspace, ledger)
    with monitors_turn(workspace), ledger.begin() as connection:
        if not (version := serving_now(connection).get(model)):
            raise TenutoError(f"{model} is not monitored until it is served: run `tenuto promote {model}` and `up`")
        watch = load_watch(connection, model, version)
        health = watch.health(settings)
        if action == "rebaseline":
            alarms = health.drift.alarms
            watch.drift.rebaseline()
        elif alarms := [alarm for alarm in health.alarms if not alarm.acknowledged]:
            watch.acknowledge()
        else:
            raise TenutoError(f"{model} has no alarm to acknowledge: see `tenuto status`")
        row: dict[str, Any] = {"model": model, "version": version, "action": action, "reason": reason}
        row |= {"at": time.time(), "by": getpass.getuser(), "alarms": [alarm.described() for alarm in alarms]}
        connection.execute(monitor_actions.insert(), row)
        save_watch(connection, watch, settings)
    return row | {"at": iso(row["at"]), "needs": watch.drift.needs()}


def actions_of(connection: Connection, model: str) -> list[Json]:
    """Oldest first."""
    query = select(*monitor_actions.c[1:]).filter_by(model=model).order_by(monitor_actions.c.number)
    return [{**row, "at": iso(row["at"])} for row in connection.execute(query).mappings()]
