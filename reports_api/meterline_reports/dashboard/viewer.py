"""Who is signed in, and the checks that a form came from the dashboard itself."""

import hashlib
import hmac
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Form, Request

from meterline_reports.access.bearer import AppTokens
from meterline_reports.access.grants import Grant
from meterline_reports.access.sign_ins import SignIns
from meterline_reports.errors import ForbiddenError
from meterline_reports.routing import AppStore

COOKIE = "meterline_session"


@dataclass(frozen=True)
class Viewer:
    grant: Grant
    key: str

    @property
    def csrf(self) -> str:
        return hashlib.sha256(f"csrf:{self.key}".encode()).hexdigest()


async def _sign_ins(store: AppStore, tokens: AppTokens) -> SignIns:
    return SignIns(store, tokens)


AppSignIns = Annotated[SignIns, Depends(_sign_ins)]


def _viewer(request: Request, sign_ins: AppSignIns) -> Viewer:
    key = request.cookies.get(COOKIE, "")
    return Viewer(sign_ins.grant(key), key)


SignedIn = Annotated[Viewer, Depends(_viewer)]


async def check_origin(request: Request) -> None:
    """Older browsers, and any on plain HTTP, send only Origin."""
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin")
    same_host = origin is None or origin.partition("://")[2] == request.headers.get("host")
    if not (site == "same-origin" if site else same_host):
        raise ForbiddenError("the form was sent from another site")


async def _check_form(
    request: Request, viewer: SignedIn, csrf: Annotated[str, Form()] = ""
) -> None:
    await check_origin(request)
    if not hmac.compare_digest(csrf.encode(errors="replace"), viewer.csrf.encode()):
        raise ForbiddenError("the form is out of date; reload its page and try again")


OWN_FORM = [Depends(_check_form)]
