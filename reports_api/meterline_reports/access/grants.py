"""What a token allows."""

from dataclasses import dataclass
from typing import Literal

from meterline_reports.errors import ForbiddenError

Scope = Literal["ingest", "usage", "billing", "pricing", "triage", "admin"]


@dataclass(frozen=True)
class Grant:
    name: str
    """Recorded as the author of the changes that this token makes."""
    project: str | None
    """None for the instance's admin, who may do everything in every project."""
    scopes: frozenset[Scope]
    expires_ms: int | None = None

    def allows(self, project: str | None, scope: Scope) -> bool:
        """`admin` implies every other scope; no other implies another."""
        return self.project in (None, project) and not self.scopes.isdisjoint({scope, "admin"})

    def require_project(self, project: str | None) -> None:
        if self.project not in (None, project):
            raise ForbiddenError("this token is for another project")

    def require(self, project: str | None, scope: Scope) -> None:
        self.require_project(project)
        if not self.allows(project, scope):
            raise ForbiddenError(f"this token lacks the {scope} scope")

    def require_instance_admin(self) -> None:
        if self.project is not None:
            raise ForbiddenError("only the instance's admin token may do this")


INSTANCE_ADMIN = Grant("admin", None, frozenset({"admin"}))
