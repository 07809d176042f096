"""Signing in, with a token or a link, and out."""

import contextlib
import re
from typing import Annotated

from fastapi import Depends, Form, Request, Response

from meterline_reports.access.sign_ins import LOCAL_PATH, SESSION_LENGTH
from meterline_reports.dashboard.rendering import page_router, redirect, render
from meterline_reports.dashboard.viewer import COOKIE, OWN_FORM, AppSignIns, SignedIn, check_origin
from meterline_reports.errors import UnauthorizedError
from meterline_store.clock import SECOND

router = page_router()


@router.get("/sign-in")
def sign_in_page(
    request: Request, sign_ins: AppSignIns, link: str | None = None, next: str = "/"
) -> Response:
    if link is None:
        return render("sign_in", next=next, problem=None)
    try:
        return _enter(request, sign_ins.redeem(link), next)
    except UnauthorizedError as error:
        # Whoever opens their own link a second time is signed in already.
        with contextlib.suppress(UnauthorizedError):
            key = request.cookies.get(COOKIE, "")
            if sign_ins.grant(key) and key.partition(".")[0] == link.partition(".")[0]:
                return redirect(_local(next))
        return render("sign_in", 401, next=next, problem=error)


@router.post("/sign-in", dependencies=[Depends(check_origin)])
def sign_in(
    request: Request,
    sign_ins: AppSignIns,
    token: Annotated[str, Form()] = "",
    next: Annotated[str, Form()] = "/",
) -> Response:
    try:
        return _enter(request, sign_ins.start(token.strip()), next)
    except UnauthorizedError as error:
        return render("sign_in", 401, next=next, problem=error)


@router.post("/sign-out", dependencies=OWN_FORM)
def sign_out(sign_ins: AppSignIns, viewer: SignedIn) -> Response:
    sign_ins.end(viewer.key)
    response = redirect("/sign-in")
    response.delete_cookie(COOKIE)
    return response


def _enter(request: Request, key: str, wanted: str) -> Response:
    scheme = request.headers.get("x-forwarded-proto", request.url.scheme)
    response = redirect(_local(wanted))
    # Lax, so that a link in an alert opens signed in.
    response.set_cookie(
        COOKIE,
        key,
        max_age=SESSION_LENGTH // SECOND,
        secure=scheme.startswith("https"),
        httponly=True,
        samesite="lax",
    )
    return response


def _local(wanted: str) -> str:
    return wanted if re.fullmatch(LOCAL_PATH, wanted) else "/"
