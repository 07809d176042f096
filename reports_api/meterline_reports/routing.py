"""What every route under a project shares."""

from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request

from meterline.vocabulary import MAX_ID_LENGTH
from meterline_store.connection import Store

PROJECTS = "/accounts/projects"

Project = Annotated[str, Path(alias="project_id", min_length=1, max_length=MAX_ID_LENGTH)]


def project_router(tag: str) -> APIRouter:
    # A project's id may hold slashes.
    return APIRouter(prefix=f"{PROJECTS}/{{project_id:path}}", tags=[tag])


async def _store(request: Request) -> Store:
    store: Store = request.app.state.store
    return store


AppStore = Annotated[Store, Depends(_store)]
