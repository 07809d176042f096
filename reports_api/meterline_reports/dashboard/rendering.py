"""Turns templates, and refusals, into pages with the headers that protect them."""

import functools
from collections.abc import Callable, Coroutine
from typing import Any
from urllib.parse import urlencode
from zoneinfo import available_timezones

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from pydantic import ValidationError

from meterline_reports.dashboard.assets import WEB, asset_url, map_style_ids
from meterline_reports.dashboard.formats import FILTERS
from meterline_reports.errors import (
    NotFoundError,
    RefusalError,
    UnauthorizedError,
    as_refusal,
    as_response,
)
from meterline_store.connection import StoreError

# The hash is of the empty <style> that the chart library adds its rules to.
_POLICY = (
    "default-src 'none'; script-src 'self'; img-src 'self'; connect-src 'self'; "
    "style-src 'self' 'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

_templates = Environment(
    loader=FileSystemLoader(WEB / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(FILTERS)
_templates.globals.update(
    asset=asset_url,
    map_style_ids=map_style_ids,
    zones=functools.cache(lambda: sorted(available_timezones())),
)


def render(template: str, status: int = 200, /, **context: Any) -> Response:
    page = _templates.get_template(f"{template}.html").render(context)
    return HTMLResponse(page.encode(errors="replace"), status)


def redirect(url: str) -> Response:
    return RedirectResponse(url, 303)


class _PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def answer(request: Request) -> Response:
            try:
                response = await handle(request)
            except (RefusalError, RequestValidationError, StoreError) as error:
                response = _refuse(request, as_refusal(error))
            except ValidationError as error:
                response = _refuse(request, _invalid(error))
            response.headers.update(_HEADERS)
            return response

        return answer


def _invalid(error: ValidationError) -> RefusalError:
    """For a model that was made from a page's parameters or form."""
    problems = [{**each, "loc": ("form", *each["loc"])} for each in error.errors()]
    return as_refusal(RequestValidationError(problems))


def _refuse(request: Request, refusal: RefusalError) -> Response:
    is_page = request.method == "GET"
    wanted = f"{request.url.path}?{request.url.query}".removesuffix("?") if is_page else "/"
    sign_in = "/sign-in" if wanted == "/" else f"/sign-in?{urlencode({'next': wanted})}"
    if isinstance(refusal, UnauthorizedError):
        return redirect(sign_in)
    view = getattr(request.state, "view", None)
    return render(
        "error", refusal.status, view=view, refusal=refusal, is_page=is_page, sign_in=sign_in
    )


async def answer_not_found(request: Request, _error: Exception) -> Response:
    """For a path that no route has. A browser gets a page, and a program gets JSON."""
    refusal = NotFoundError("there is nothing at this address")
    if "text/html" not in request.headers.get("accept", ""):
        return as_response(refusal)
    response = _refuse(request, refusal)
    response.headers.update(_HEADERS)
    return response


def page_router() -> APIRouter:
    return APIRouter(route_class=_PageRoute, include_in_schema=False)
