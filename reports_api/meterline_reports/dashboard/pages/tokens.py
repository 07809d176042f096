"""Settings: a project's tokens."""

from typing import Annotated

from fastapi import Form, Response

from meterline_reports.access.bearer import AppTokens
from meterline_reports.access.grants import Scope
from meterline_reports.access.tokens import NewToken, TokenRequest, Tokens
from meterline_reports.dashboard.rendering import page_router, redirect, render
from meterline_reports.dashboard.tables import PageNumber, one_page
from meterline_reports.dashboard.view import View, Viewing
from meterline_reports.dashboard.viewer import OWN_FORM
from meterline_reports.errors import RefusalError

_PATH = "/settings/tokens"
_SCOPES: dict[Scope, str] = {
    "ingest": "Send events",
    "usage": "See tokens, minutes and failures",
    "billing": "See money, prices and budgets",
    "pricing": "Change prices and budgets",
    "triage": "Resolve and ignore issues",
    "admin": "Everything in this project",
}

router = page_router()


@router.get(_PATH)
def list_tokens(view: Viewing, tokens: AppTokens, page: PageNumber = 1) -> Response:
    view.require("admin")
    return _page(view, tokens, page)


@router.post(_PATH, dependencies=OWN_FORM)
def create_token(
    view: Viewing,
    tokens: AppTokens,
    name: Annotated[str, Form()],
    scopes: Annotated[list[Scope] | None, Form()] = None,
    expires_in: Annotated[int | None, Form()] = None,
) -> Response:
    view.require("admin")
    if not scopes:
        raise RefusalError("choose at least one scope")
    request = TokenRequest(name=name, scopes=scopes, expires_in=expires_in)
    # No redirect: the token is shown this once, and may not travel in a URL.
    return _page(view, tokens, 1, tokens.create(view.project, request, view.grant))


@router.post(f"{_PATH}/revoke", dependencies=OWN_FORM)
def revoke_token(view: Viewing, tokens: AppTokens, id: Annotated[str, Form()]) -> Response:
    view.require("admin")
    tokens.revoke(view.project, id)
    return redirect(view.link(_PATH))


def _page(view: View, tokens: Tokens, page: int, new: NewToken | None = None) -> Response:
    table = one_page(tokens.live(view.project)[::-1], page)
    return render("settings/tokens", view=view, table=table, scopes=_SCOPES, new=new)
