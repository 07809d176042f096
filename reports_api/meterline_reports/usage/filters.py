"""The filters of the usage reports, and the SQL conditions that they stand for."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import Field, TypeAdapter, ValidationError

from meterline.events import Annotations
from meterline.vocabulary import (
    AGENT_ID_ANNOTATION,
    AGENT_NAME_ANNOTATION,
    canonical_model,
    canonical_provider,
)
from meterline_reports.errors import RefusalError
from meterline_reports.sightings import Sightings
from meterline_reports.usage.dimensions import (
    DIMENSIONS,
    Dimension,
    ParticipantKind,
    read_dimensions,
    split,
)
from meterline_reports.windows import WindowQuery

_ANNOTATIONS: TypeAdapter[dict[str, str]] = TypeAdapter(Annotations)
_KINDS: dict[ParticipantKind, str] = {
    "user": "participant_name != ''",
    "anonymous": "anonymous",
    "unknown": "participant_name = '' AND NOT anonymous",
}


@dataclass
class Conditions:
    clauses: list[str] = field(default_factory=list)
    dimensions: dict[str, Dimension] = field(default_factory=dict)
    """What the clauses read."""
    parameters: dict[str, Any] = field(default_factory=dict)

    @property
    def sql(self) -> str:
        return " AND ".join(self.clauses) or "true"

    def add(self, name: str, dimension: Dimension, clause: str) -> None:
        self.clauses.append(f"({clause})")
        self.dimensions[name] = dimension
        self.parameters |= dimension.parameters

    def one_of(self, name: str, values: list[str], dimension: Dimension | None = None) -> None:
        dimension = dimension or DIMENSIONS[name]
        bound = f"filter_{len(self.clauses)}"
        self.parameters[bound] = values
        self.add(name, dimension, f"{dimension.keys[0]} IN {{{bound}:Array(String)}}")


class UsageFilters(WindowQuery):
    users: str | None = Field(None, description="Participants' names, comma-separated")
    user: str | None = Field(None, description="One participant's name, which may hold commas")
    participant_kind: ParticipantKind | None = None
    agent: str | None = Field(None, description="An agent's id or name")
    provider: str | None = None
    model: str | None = None
    usage_type: str | None = None
    session: str | None = None
    room: str | None = None
    charged_principal: str | None = None
    service_account: str | None = None
    annotations: str | None = Field(None, description="A JSON object; every pair must match")
    without: str | None = Field(
        None, description="Dimensions that must have no value, as in `group_by`"
    )

    def conditions(self, sightings: Sightings) -> Conditions:
        """With `usage_type`, the conditions are on a call's lines, and name that column."""
        conditions = Conditions()
        provider = self.provider and canonical_provider(self.provider)
        wanted = {
            "provider": provider,
            "user": self.user,
            "usage_type": self.usage_type,
            "session": self.session,
            "room": self.room,
            "charged_principal": self.charged_principal,
            "service_account": self.service_account,
        }
        for name, value in wanted.items():
            if value:
                conditions.one_of(name, [value])
        if self.model:
            conditions.one_of("model", [self.model, canonical_model(provider or "", self.model)])
        if users := split(self.users):
            conditions.one_of("user", users)
        if self.participant_kind:
            conditions.add("user", DIMENSIONS["user"], _KINDS[self.participant_kind])
        if self.agent:
            conditions.one_of("agent", sightings.ids_for(self.agent))
        for name, dimension in read_dimensions("without", split(self.without)).items():
            conditions.one_of(name, [""], dimension)
        self._add_annotations(conditions, sightings)
        return conditions

    def _add_annotations(self, conditions: Conditions, sightings: Sightings) -> None:
        try:
            pairs = _ANNOTATIONS.validate_json(self.annotations or "{}", strict=True)
        except ValidationError:
            raise RefusalError("annotations: must be a JSON object of strings") from None
        for place, (key, value) in enumerate(pairs.items()):
            if key == AGENT_ID_ANNOTATION:
                conditions.one_of("agent", [value])
            elif key == AGENT_NAME_ANNOTATION:
                conditions.one_of("agent", sightings.ids_named(value))
            else:
                [(name, dimension)] = read_dimensions(f"pair{place}", [f"annotation:{key}"]).items()
                conditions.one_of(name, [value], dimension)
