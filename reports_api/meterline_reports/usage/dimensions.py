"""What a report can be grouped by. A new dimension is one entry in `DIMENSIONS`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from meterline_reports.errors import RefusalError
from meterline_reports.sightings import Sightings
from meterline_store.connection import Row

ParticipantKind = Literal["user", "anonymous", "unknown"]
ANNOTATION_PREFIX = "annotation:"
MAX_DIMENSIONS = 10


@dataclass(frozen=True)
class Dimension:
    columns: tuple[str, ...]
    """The facts' columns that it reads."""
    keys: tuple[str, ...]
    """SQL to group by. The first is empty for usage that has no value for this dimension."""
    fields: tuple[str, ...]
    show: Callable[..., tuple[Any, ...]] = lambda _sightings, value: (value or None,)
    """The fields' values, from the project's sightings and the keys' values."""
    many: bool = False
    """Whether it commonly has thousands of values."""
    parameters: Mapping[str, str] = field(default_factory=dict)

    def row(self, sightings: Sightings, values: list[Any]) -> Row:
        return dict(zip(self.fields, self.show(sightings, *values), strict=True))


def show_agent(sightings: Sightings, agent_id: str) -> tuple[str | None, str | None]:
    return (agent_id, sightings.name(agent_id)) if agent_id else (None, None)


def show_participant(_: Sightings, name: str, anonymous: bool) -> tuple[str, ParticipantKind]:
    if name:
        return name, "user"
    return ("Anonymous", "anonymous") if anonymous else ("Unknown user", "unknown")


def _column(name: str, *, many: bool = False) -> Dimension:
    return Dimension((name,), (name,), (name,), many=many)


_PARTICIPANT = ("participant_name", "anonymous")
DIMENSIONS = {
    "agent": Dimension(("agent_id",), ("agent_id",), ("agent_id", "agent_name"), show_agent),
    "user": Dimension(
        _PARTICIPANT,
        _PARTICIPANT,
        ("participant_name", "participant_kind"),
        show_participant,
        many=True,
    ),
    "provider": _column("provider"),
    "model": _column("model"),
    "usage_type": Dimension((), ("usage_type",), ("usage_type",)),
    "session": _column("session_id", many=True),
    "room": _column("room"),
    "charged_principal": _column("charged_principal"),
    "service_account": _column("service_account"),
}
_AGENT_ANNOTATIONS = ("annotation:meshagent.io/agent.id", "annotation:meshagent.io/agent.name")


def read_dimensions(parameter: str, names: list[str]) -> dict[str, Dimension]:
    """`parameter` is named in errors, and keeps this list's SQL parameters apart from others'."""
    if len(names) > MAX_DIMENSIONS:
        raise RefusalError(f"{parameter}: at most {MAX_DIMENSIONS} dimensions")
    found = {}
    for place, name in enumerate(names):
        if name in _AGENT_ANNOTATIONS:
            found["agent"] = DIMENSIONS["agent"]
        elif name in DIMENSIONS:
            found[name] = DIMENSIONS[name]
        elif name.startswith(ANNOTATION_PREFIX) and (key := name[len(ANNOTATION_PREFIX) :]):
            bound = f"{parameter}_{place}"
            found[name] = Dimension(
                ("annotations",),
                (f"annotations[{{{bound}:String}}]",),
                (name,),
                parameters={bound: key},
            )
        else:
            known = ", ".join([*DIMENSIONS, f"{ANNOTATION_PREFIX}KEY"])
            raise RefusalError(f"{parameter}: {name[:100]!r} is not one of {known}")
    return found


def split(names: str | None) -> list[str]:
    return [name for part in (names or "").split(",") if (name := part.strip())]
