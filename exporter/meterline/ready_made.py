"""Takes in an event that an adapter built, under the adapter's own id and timestamp."""

from collections.abc import Mapping
from typing import Any

from meterline import labels
from meterline.diagnostics import allowlisted
from meterline.failure import failure_fields
from meterline.labels import Fields
from meterline.usage import usage_fields
from meterline.vocabulary import MAX_ID_LENGTH

_PARTICIPANT_FIELDS = ("participant_name", "room")
_USER_FIELDS = (*_PARTICIPANT_FIELDS, "charged_principal", "service_account", "source")


def split_event(event: Mapping[str, Any]) -> tuple[Fields, Fields]:
    """The event's labels and its own fields, without any that the wire format does not define.

    Raises if it has no usable id, timestamp or type, or lacks what its type requires.
    """
    event_id, timestamp = event["event_id"], event["timestamp"]
    if not 0 < len(event_id) <= MAX_ID_LENGTH:
        raise ValueError("an id is never cut, since two could become one")
    identity = {
        "event_id": event_id,
        "timestamp": timestamp if isinstance(timestamp, str) else timestamp.isoformat(),
    }
    given = {field: event.get(field) for field in (*labels.AGENT_FIELDS, *_USER_FIELDS)}
    known = labels.extended({}, event.get("annotations"), **given)
    if event.get("anonymous"):
        known["anonymous"] = True
    match event["type"]:
        case "usage":
            return known | identity, usage_fields(event)
        case "activity":
            present = {key: known[key] for key in _PARTICIPANT_FIELDS if key in known}
            return labels.of_agent(known) | identity, present
        case "failure":
            return labels.of_agent(known) | identity, _failure(event)
    raise ValueError("unknown type")


def _failure(event: Mapping[str, Any]) -> Fields:
    rule = event.get("guardrail")
    return failure_fields(
        allowlisted(event),
        event["category"],
        event["operation"],
        event["outcome"],
        event.get("provider"),
        event.get("model"),
        (rule["name"], rule["stage"], rule.get("attempt")) if rule else None,
    )
