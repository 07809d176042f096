"""Issues, checks, lists and revokes bearer tokens. Only their hashes are stored."""

import functools
import hashlib
import hmac
import secrets
from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from meterline_reports.access.grants import INSTANCE_ADMIN, Grant, Scope
from meterline_reports.errors import NotFoundError, UnauthorizedError
from meterline_store.clock import SECOND, from_ms, now_ms, stored
from meterline_store.connection import Row, Store

_RECHECK_AFTER = 2 * SECOND
"""How long another process may go on honouring a revoked token."""

_LIVE_TOKENS = """
    SELECT id, project_id, name, scopes, toUnixTimestamp64Milli(created_at) AS created_ms,
        toUnixTimestamp64Milli(expires_at) AS expires_ms
    FROM tokens FINAL
    WHERE NOT revoked AND (expires_at IS NULL OR expires_at > now64(3))"""


class TokenRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str = Field(min_length=1, max_length=200)
    scopes: list[Scope] = Field(min_length=1, max_length=20)
    expires_in: int | None = Field(None, gt=0, le=10 * 366 * 86400, description="Seconds")


class TokenInfo(BaseModel):
    id: str
    name: str
    scopes: list[Scope]
    created_at: datetime
    expires_at: datetime | None


class NewToken(TokenInfo):
    token: str = Field(description="Shown this once")


def _hash(token: str) -> str:
    # Tokens are 256 random bits, so a fast hash is as safe as a slow one.
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def _info(row: Row) -> TokenInfo:
    return TokenInfo(
        id=row["id"],
        name=row["name"],
        scopes=row["scopes"],
        created_at=from_ms(row["created_ms"]),
        expires_at=row["expires_ms"] and from_ms(row["expires_ms"]),
    )


class Tokens:
    def __init__(self, store: Store, admin_token: str) -> None:
        self._store = store
        self._admin_hash = _hash(admin_token)
        self._recent = functools.lru_cache(4096)(self._look_up)

    def grant(self, token: str) -> Grant:
        """Raises UnauthorizedError unless the token is live."""
        return self.grant_for(self.reference(token))

    def reference(self, token: str) -> str:
        """Stands for the token in the store. Nothing that is made from the admin's goes there."""
        hashed = _hash(token)
        return "" if hmac.compare_digest(hashed, self._admin_hash) else hashed

    def grant_for(self, reference: str) -> Grant:
        if not reference:
            return INSTANCE_ADMIN
        now = now_ms()
        grant = self._recent(reference, now // _RECHECK_AFTER)
        if grant is None or (grant.expires_ms is not None and grant.expires_ms <= now):
            raise UnauthorizedError("the token is unknown, expired or revoked")
        return grant

    def keyed_hash(self, secret: str) -> str:
        """The same in every process, until the admin token changes."""
        return hmac.new(self._admin_hash.encode(), _hash(secret).encode(), "sha256").hexdigest()

    def create(self, project: str, request: TokenRequest, issuer: Grant) -> NewToken:
        """The new token does not outlive its issuer's."""
        token, now = f"ml_{secrets.token_urlsafe(32)}", now_ms()
        asked = request.expires_in and now + request.expires_in * SECOND
        expires = min(filter(None, (asked, issuer.expires_ms)), default=None)
        row = {
            "hash": _hash(token),
            "id": secrets.token_hex(8),
            "project_id": project,
            "name": request.name,
            "scopes": list(dict.fromkeys(request.scopes)),
            "created_at": stored(now),
            "expires_at": expires and stored(expires),
        }
        self._store.insert("tokens", [row])
        info = _info(row | {"created_ms": now, "expires_ms": expires})
        return NewToken(token=token, **dict(info))

    def live(self, project: str) -> list[TokenInfo]:
        rows = self._store.rows(
            f"{_LIVE_TOKENS} AND project_id = {{project:String}} ORDER BY created_at, id",
            {"project": project},
        )
        return [_info(row) for row in rows]

    def revoke(self, project: str, token_id: str) -> None:
        which = "project_id = {project:String} AND id = {id:String}"
        parameters = {"project": project, "id": token_id}
        if not self._store.rows(f"SELECT 1 FROM tokens WHERE {which}", parameters):
            raise NotFoundError("the project has no token with this id")
        self._store.execute(
            f"INSERT INTO tokens SELECT * REPLACE (1 AS revoked) FROM tokens WHERE {which}",
            parameters,
        )
        self._recent.cache_clear()

    def projects(self) -> set[str]:
        rows = self._store.rows("SELECT DISTINCT project_id FROM tokens")
        return {row["project_id"] for row in rows}

    def _look_up(self, hashed: str, _period: int) -> Grant | None:
        for row in self._store.rows(f"{_LIVE_TOKENS} AND hash = {{hash:String}}", {"hash": hashed}):
            return Grant(
                row["name"], row["project_id"], frozenset(row["scopes"]), row["expires_ms"]
            )
        return None
