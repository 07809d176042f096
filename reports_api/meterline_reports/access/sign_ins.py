"""Dashboard sessions, and the links that start one. Either lasts no longer than its token."""

import hmac
import secrets
from datetime import datetime
from typing import Literal
from urllib.parse import urlencode

from pydantic import BaseModel, Field

from meterline_reports.access.grants import Grant
from meterline_reports.access.tokens import TokenRequest, Tokens
from meterline_reports.errors import UnauthorizedError
from meterline_store.clock import HOUR, MINUTE, SECOND, from_ms, now_ms, stored
from meterline_store.connection import Row, Store

SESSION_LENGTH = 12 * HOUR
LINK_LENGTH = 10 * MINUTE

LOCAL_PATH = r"^/(?:[!-.0-\[\]-~][!-~]*)?$"
"""A browser reads `//host` and `/\\host` as another site."""

_Stage = Literal["link", "session", "ended"]


class LinkRequest(TokenRequest):
    expires_in: int = Field(
        SESSION_LENGTH // SECOND,
        gt=0,
        le=SESSION_LENGTH // SECOND,
        description="Seconds until the viewer is signed out",
    )
    next: str = Field("/", pattern=LOCAL_PATH, max_length=2000, description="The page to open")


class Link(BaseModel):
    url: str = Field(description="At the address that this request was sent to")
    path: str = Field(description="To put after the address that browsers use, if that differs")
    expires_at: datetime = Field(description="Of the link")
    token_id: str = Field(description="Revoking this token signs the viewer out")


class SignIns:
    """A key, `ID.SECRET`, is what a link or a cookie holds. It is no use as a bearer token."""

    def __init__(self, store: Store, tokens: Tokens) -> None:
        self._store, self._tokens = store, tokens

    def link(self, project: str, viewer: LinkRequest, issuer: Grant, base_url: str) -> Link:
        token = self._tokens.create(project, viewer, issuer)
        expires = now_ms() + min(LINK_LENGTH, viewer.expires_in * SECOND)
        key = self._write(_new_id(), "link", self._tokens.reference(token.token), expires)
        path = f"/sign-in?{urlencode({'link': key, 'next': viewer.next})}".removesuffix("&next=%2F")
        return Link(
            url=base_url.rstrip("/") + path,
            path=path,
            expires_at=from_ms(expires),
            token_id=token.id,
        )

    def redeem(self, link_key: str) -> str:
        """A session's key. The link does not work again."""
        link = self._read(link_key, "link")
        return self._start(link["id"], link["token_hash"])

    def start(self, token: str) -> str:
        """A session's key."""
        return self._start(_new_id(), self._tokens.reference(token))

    def grant(self, key: str) -> Grant:
        return self._tokens.grant_for(self._read(key, "session")["token_hash"])

    def end(self, key: str) -> None:
        session = self._read(key, "session")
        self._write(session["id"], "ended", session["token_hash"], now_ms())

    def _start(self, id_: str, token_hash: str) -> str:
        self._tokens.grant_for(token_hash)
        return self._write(id_, "session", token_hash, now_ms() + SESSION_LENGTH)

    def _write(self, id_: str, stage: _Stage, token_hash: str, expires: int) -> str:
        key = f"{id_}.{secrets.token_urlsafe(32)}"
        row = {"id": id_, "stage": stage, "token_hash": token_hash, "expires_at": stored(expires)}
        self._store.insert("sign_ins", [row | {"secret_hash": self._tokens.keyed_hash(key)}])
        return key

    def _read(self, key: str, stage: _Stage) -> Row:
        for row in self._store.rows(
            """
            SELECT id, secret_hash, token_hash FROM sign_ins FINAL
            WHERE id = {id:String} AND stage = {stage:String}
                AND toUnixTimestamp64Milli(expires_at) > {now:Int64}
            """,
            {"id": key.partition(".")[0], "stage": stage, "now": now_ms()},
        ):
            if hmac.compare_digest(row["secret_hash"], self._tokens.keyed_hash(key)):
                return row
        raise UnauthorizedError(
            "the link has been used or has expired" if stage == "link" else "the session has ended"
        )


def _new_id() -> str:
    return secrets.token_hex(8)
