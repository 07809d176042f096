"""Routes for projects, their tokens and sign-in links."""

from fastapi import APIRouter, Request
from pydantic import BaseModel

from meterline_reports.access.bearer import AppTokens, Caller
from meterline_reports.access.grants import Grant, Scope
from meterline_reports.access.sign_ins import Link, LinkRequest, SignIns
from meterline_reports.access.tokens import NewToken, TokenInfo, TokenRequest, Tokens
from meterline_reports.routing import AppStore, Project, project_router
from meterline_reports.sightings import projects_with_events
from meterline_store.connection import Store

instance_router = APIRouter(tags=["access"])
router = project_router("access")


class VisibleProject(BaseModel):
    id: str
    scopes: list[Scope]


class Projects(BaseModel):
    projects: list[VisibleProject]


class TokenList(BaseModel):
    tokens: list[TokenInfo]


def visible_projects(store: Store, tokens: Tokens, grant: Grant) -> list[str]:
    if grant.project is not None:
        return [grant.project]
    return sorted(projects_with_events(store) | tokens.projects())


@instance_router.get("/accounts/projects")
def list_projects(store: AppStore, tokens: AppTokens, caller: Caller) -> Projects:
    """The projects that the token can see. A project exists once it has an event or a token."""
    ids = visible_projects(store, tokens, caller)
    return Projects(projects=[VisibleProject(id=id_, scopes=sorted(caller.scopes)) for id_ in ids])


@router.post("/tokens")
def create_token(
    project: Project, request: TokenRequest, tokens: AppTokens, caller: Caller
) -> NewToken:
    caller.require(project, "admin")
    return tokens.create(project, request, caller)


@router.get("/tokens")
def list_tokens(project: Project, tokens: AppTokens, caller: Caller) -> TokenList:
    """The tokens that are neither revoked nor expired."""
    caller.require(project, "admin")
    return TokenList(tokens=tokens.live(project))


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(project: Project, token_id: str, tokens: AppTokens, caller: Caller) -> None:
    caller.require(project, "admin")
    tokens.revoke(project, token_id)


@router.post("/sign-in-links")
def create_sign_in_link(
    project: Project,
    viewer: LinkRequest,
    request: Request,
    store: AppStore,
    tokens: AppTokens,
    caller: Caller,
) -> Link:
    """A link that signs one viewer in to the dashboard, once, with a token of their own."""
    caller.require(project, "admin")
    return SignIns(store, tokens).link(project, viewer, caller, str(request.base_url))
