"""Routes for alerts and their destinations."""

from datetime import datetime
from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel, Field

from meterline_reports.access.bearer import Caller
from meterline_reports.alerts.deliveries import AlertsPage, Backlog, backlogs, read_alerts
from meterline_reports.alerts.destinations import (
    Audience,
    Destination,
    DestinationName,
    DestinationRequest,
    find_destination,
    read_destinations,
    remove_destination,
    set_destination,
)
from meterline_reports.alerts.sending import post_test
from meterline_reports.failures.models import Offset
from meterline_reports.routing import AppStore, Project, project_router
from meterline_store.clock import from_ms, now_ms

router = APIRouter(tags=["alerts"])
_in_project = project_router("alerts")


class DestinationInfo(Audience):
    name: str
    created_at: datetime


class SetDestination(DestinationInfo):
    secret: str | None = Field(description="A signing secret that was made just now; shown once")


class ListedDestination(DestinationInfo, Backlog):
    pass


class DestinationList(BaseModel):
    destinations: list[ListedDestination]


class Tested(BaseModel):
    delivered: bool
    error: str | None


def _shown(destination: Destination) -> dict[str, Any]:
    audience = destination.model_dump(include=set(Audience.model_fields))
    return audience | {"name": destination.name, "created_at": from_ms(destination.created_at)}


@router.get("/alerts/destinations")
def list_destinations(store: AppStore, caller: Caller) -> DestinationList:
    """With what has not reached each, and without their URLs, keys and secrets."""
    caller.require_instance_admin()
    waiting = backlogs(store)
    return DestinationList(
        destinations=[
            ListedDestination(**_shown(destination), **dict(waiting.get(name, Backlog())))
            for name, destination in read_destinations(store).items()
        ]
    )


@router.put("/alerts/destinations/{name}")
def put_destination(
    name: DestinationName, request: DestinationRequest, store: AppStore, caller: Caller
) -> SetDestination:
    """Adds or replaces a destination. Alerts that are waiting for it follow the new settings."""
    caller.require_instance_admin()
    destination, secret = set_destination(store, name, request, now_ms())
    return SetDestination(**_shown(destination), secret=secret)


@router.delete("/alerts/destinations/{name}", status_code=204)
def delete_destination(name: DestinationName, store: AppStore, caller: Caller) -> None:
    caller.require_instance_admin()
    remove_destination(store, name)


@router.post("/alerts/destinations/{name}/test")
def send_test(name: DestinationName, store: AppStore, caller: Caller) -> Tested:
    """Sends one alert now, and says how that went."""
    caller.require_instance_admin()
    failure = post_test(find_destination(store, name), now_ms())
    return Tested(delivered=failure is None, error=failure.cause if failure else None)


@router.get("/alerts")
def list_all_alerts(store: AppStore, caller: Caller, offset: Offset = 0) -> AlertsPage:
    """Every project's alerts, and those about messages that named no project."""
    caller.require_instance_admin()
    return read_alerts(store, None, offset, money=True)


@_in_project.get("/alerts")
def list_alerts(
    project: Project, store: AppStore, caller: Caller, offset: Offset = 0
) -> AlertsPage:
    """Alerts and their deliveries. Those that name money need the billing scope as well."""
    caller.require(project, "usage")
    return read_alerts(store, project, offset, money=caller.allows(project, "billing"))


router.include_router(_in_project)
