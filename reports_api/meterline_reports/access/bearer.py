"""FastAPI dependencies that turn a request's bearer token into a grant."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from meterline_reports.access.grants import Grant
from meterline_reports.access.tokens import Tokens
from meterline_reports.errors import UnauthorizedError


async def _tokens(request: Request) -> Tokens:
    tokens: Tokens = request.app.state.tokens
    return tokens


AppTokens = Annotated[Tokens, Depends(_tokens)]
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def _grant(tokens: AppTokens, bearer: _Bearer) -> Grant:
    if bearer is None:
        raise UnauthorizedError("send a token in the header `Authorization: Bearer TOKEN`")
    return tokens.grant(bearer.credentials)


Caller = Annotated[Grant, Depends(_grant)]


async def ingest_project(caller: Caller) -> str | None:
    caller.require(caller.project, "ingest")
    return caller.project
