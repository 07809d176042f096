"""Refusals, and how every error is answered: a status and `{"detail": "the cause"}`."""

from typing import Any, ClassVar

import structlog
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from meterline_store.connection import QueryTooLargeError, StoreError

log = structlog.get_logger()


class RefusalError(Exception):
    """The message names the cause, and is shown to the caller."""

    status: ClassVar[int] = 400
    headers: ClassVar[dict[str, str]] = {}


class UnauthorizedError(RefusalError):
    status = 401
    headers: ClassVar[dict[str, str]] = {"WWW-Authenticate": "Bearer"}


class ForbiddenError(RefusalError):
    status = 403


class NotFoundError(RefusalError):
    status = 404


class ConflictError(RefusalError):
    status = 409


class TooLargeError(RefusalError):
    status = 413


class TooManyError(RefusalError):
    status = 429
    headers: ClassVar[dict[str, str]] = {"Retry-After": "1"}


class UnavailableError(RefusalError):
    status = 503
    headers: ClassVar[dict[str, str]] = {"Retry-After": "2"}


class InvalidError(RefusalError):
    status = 422


class Problem(BaseModel):
    detail: str


PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "Refused; `detail` names the cause"},
    503: {"model": Problem, "description": "The store is away; try again after `Retry-After`"},
}


def as_refusal(error: Exception) -> RefusalError:
    """What to tell the caller about any error that `answer_errors` handles."""
    match error:
        case RefusalError():
            return error
        case RequestValidationError():
            return InvalidError("; ".join(_describe(each) for each in error.errors()[:10]))
        case QueryTooLargeError():
            return RefusalError(f"the report was stopped because {error}; ask for less")
    log.warning("the store failed", cause=str(error))
    return UnavailableError("the store is unavailable; try again shortly")


def as_response(refusal: RefusalError) -> JSONResponse:
    detail = str(refusal).encode(errors="replace").decode()
    return JSONResponse({"detail": detail}, refusal.status, refusal.headers)


def answer_errors(app: FastAPI) -> None:
    async def answer(_request: Request, error: Exception) -> JSONResponse:
        return as_response(as_refusal(error))

    for kind in (RefusalError, RequestValidationError, StoreError):
        app.add_exception_handler(kind, answer)


def _describe(error: dict[str, Any]) -> str:
    place = ".".join(str(step) for step in error["loc"][1:]) or error["loc"][0]
    if error["type"] == "extra_forbidden":
        return f"{place}: is not a name that this request takes"
    return f"{place}: {error['msg'].removeprefix('Value error, ')}"
