"""Routes for health, rejections, test events and erasure."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, ConfigDict, Field

from meterline.events import Id
from meterline.vocabulary import MAX_LABEL_LENGTH
from meterline_reports.access.bearer import Caller
from meterline_reports.errors import UnavailableError
from meterline_reports.operations.rejections import Rejections, read_rejections
from meterline_reports.routing import AppStore, Project, project_router
from meterline_reports.windows import WindowQuery
from meterline_store.erasure import erase
from meterline_store.migrations import SchemaError, require_current_schema

instance_router = APIRouter(tags=["operations"])
router = project_router("operations")


class Health(BaseModel):
    status: str


class Probe(BaseModel):
    stored: bool


class ErasureRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    participant_name: str = Field(min_length=1, max_length=MAX_LABEL_LENGTH)


class Erasure(BaseModel):
    events_changed: int


@instance_router.get("/healthz")
async def healthz() -> Health:
    """The process is running."""
    return Health(status="ok")


@instance_router.get("/readyz")
def readyz(store: AppStore) -> Health:
    """The store answers, and has the schema that this release expects."""
    try:
        require_current_schema(store)
    except SchemaError as error:
        raise UnavailableError(str(error)) from None
    return Health(status="ready")


@instance_router.get("/accounts/rejections")
def list_stray_rejections(
    query: Annotated[WindowQuery, Query()], store: AppStore, caller: Caller
) -> Rejections:
    """Refused lines and messages whose project could not be told."""
    caller.require_instance_admin()
    return read_rejections(store, "", query)


@router.get("/rejections")
def list_rejections(
    project: Project, query: Annotated[WindowQuery, Query()], store: AppStore, caller: Caller
) -> Rejections:
    """Refused lines by reason and field, commonest first. By default, of the last 30 days."""
    caller.require(project, "usage")
    return read_rejections(store, project, query)


@router.get("/probes/{event_id}")
def get_probe(project: Project, event_id: Id, store: AppStore, caller: Caller) -> Probe:
    """Whether a test event, of type `probe`, has come through."""
    caller.require(project, "ingest")
    rows = store.rows(
        "SELECT 1 FROM probes WHERE event_id = {id:String} AND project_id = {project:String}",
        {"id": event_id, "project": project},
    )
    return Probe(stored=bool(rows))


@router.post("/erasures")
def create_erasure(
    project: Project, request: ErasureRequest, store: AppStore, caller: Caller
) -> Erasure:
    """Removes a name everywhere. That usage stays, as `unknown`, so no total changes."""
    caller.require(project, "admin")
    return Erasure(events_changed=erase(store, project, request.participant_name))
