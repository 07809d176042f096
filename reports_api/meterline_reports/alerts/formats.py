"""An alert as each kind of destination takes it."""

import base64
import hmac
import html
from typing import Any

import orjson

from meterline_reports.alerts.destinations import SECRET_PREFIX, Destination
from meterline_reports.alerts.signals import Alert
from meterline_store.clock import SECOND

_SEVERITIES = {
    "budget": "warning",
    "spend_jump": "warning",
    "lost_events": "warning",
    "unpriced_model": "info",
    "test": "info",
}


def request_for(destination: Destination, alert: Alert, now: int) -> tuple[bytes, dict[str, str]]:
    """The body to post, and its headers."""
    headers = {"Content-Type": "application/json", "User-Agent": "Meterline"}
    match destination.type:
        case "slack":
            return orjson.dumps(_slack(alert)), headers
        case "pagerduty":
            return orjson.dumps(_pagerduty(alert, destination.routing_key)), headers
    body = alert.model_dump_json().encode()
    return body, headers | signature(destination.secret or "", alert.key, now // SECOND, body)


def signature(secret: str, key: str, seconds: int, body: bytes) -> dict[str, str]:
    """As the Standard Webhooks specification has it."""
    signing_key = base64.b64decode(f"{secret.removeprefix(SECRET_PREFIX)}==")
    digest = hmac.digest(signing_key, f"{key}.{seconds}.".encode() + body, "sha256")
    return {
        "webhook-id": key,
        "webhook-timestamp": str(seconds),
        "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
    }


def _slack(alert: Alert) -> dict[str, Any]:
    """Only the link is markup. A text may have 3,000 characters: 600 of the longest escape."""
    facts = {"Project": alert.project_id, **alert.details}
    lines = [_plain_text(f"{name}: {value}") for name, value in facts.items() if value]
    blocks: list[dict[str, Any]] = [{"type": "section", "text": _plain_text(alert.summary)}]
    blocks += [{"type": "context", "elements": [line]} for line in lines]
    if alert.link:
        link = f"<{_escaped(alert.link)}|Open in Meterline>"
        blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": link}})
    return {"text": _escaped(alert.summary), "mrkdwn": False, "blocks": blocks}


def _plain_text(text: str) -> dict[str, Any]:
    return {"type": "plain_text", "text": _escaped(text), "emoji": False}


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)


def _pagerduty(alert: Alert, routing_key: str | None) -> dict[str, Any]:
    return {
        "routing_key": routing_key,
        "event_action": "trigger",
        "dedup_key": alert.key,
        "client": "Meterline",
        "links": [{"href": alert.link, "text": "Open in Meterline"}] if alert.link else [],
        "payload": {
            "summary": alert.summary,
            "source": alert.project_id or "meterline",
            "severity": _SEVERITIES.get(alert.kind, "error"),
            "timestamp": alert.raised_at,
            "class": alert.kind,
            "custom_details": alert.details,
        },
    }
