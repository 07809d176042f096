"""Delivers queued alerts, at least once. A slow destination delays no other."""

import secrets
import ssl
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import replace
from http.client import HTTPException
from urllib import request
from urllib.error import URLError

import structlog

from meterline_reports.alerts.deliveries import Delivery, Failure, next_deliveries, save
from meterline_reports.alerts.destinations import PAGERDUTY_URL, Destination, read_destinations
from meterline_reports.alerts.formats import request_for
from meterline_reports.alerts.signals import Alert
from meterline_store.clock import SECOND, from_ms
from meterline_store.connection import Store

log = structlog.get_logger()

TIMEOUT_SECONDS = 10
_SENDERS = 16
_LOOK_AGAIN_SECONDS = 1
_HANDLERS = (
    request.ProxyHandler,
    request.HTTPHandler,
    request.HTTPSHandler,
    request.UnknownHandler,
)
_CAUSES: dict[type[BaseException], str] = {
    TimeoutError: f"no answer within {TIMEOUT_SECONDS} seconds",
    ConnectionRefusedError: "the connection was refused",
    ssl.SSLCertVerificationError: "the certificate is not trusted",
}


def post(destination: Destination, alert: Alert, now: int) -> Failure | None:
    """One attempt, through the proxy that the environment names. No redirect is followed."""
    opener = request.OpenerDirector()
    for handler in _HANDLERS:
        opener.add_handler(handler())
    url = str(destination.url or PAGERDUTY_URL)
    body, headers = request_for(destination, alert, now)
    try:
        with opener.open(request.Request(url, body, headers), timeout=TIMEOUT_SECONDS) as response:
            status, pause = response.status, response.getheader("Retry-After", "")[:9]
    except (OSError, ValueError, HTTPException) as error:
        cause = type(error.__context__ or error) if isinstance(error, URLError) else type(error)
        return Failure(_CAUSES.get(cause, f"the request failed ({cause.__name__})"))
    if 200 <= status < 300:
        return None
    return Failure(f"HTTP {status}", int(pause) * SECOND if pause.isdecimal() else 0)


def post_test(destination: Destination, now: int) -> Failure | None:
    alert = Alert(
        key=secrets.token_hex(16),
        kind="test",
        project_id="",
        summary=f"A test of the Meterline destination {destination.name}",
        details={},
        link=None,
        fingerprint=None,
        storm=False,
        raised_at=from_ms(now),
    )
    return post(destination, alert, now)


def send_due(store: Store, start: int) -> Iterator[None]:
    """Sends until nothing is due, one alert at a time to each destination, until it fails."""
    began = time.monotonic()
    busy: dict[str, Future[bool]] = {}
    failing: set[str] = set()
    with ThreadPoolExecutor(_SENDERS, "meterline-alert") as senders:
        while True:
            now = start + int((time.monotonic() - began) * SECOND)
            for name in [name for name, attempt in busy.items() if attempt.done()]:
                if not busy.pop(name).result():
                    failing.add(name)
            for delivery in next_deliveries(store):
                if delivery.due_at <= now and delivery.destination not in {*busy, *failing}:
                    busy[delivery.destination] = senders.submit(_attempt, store, delivery, now)
            if not busy:
                return
            wait(busy.values(), _LOOK_AGAIN_SECONDS, FIRST_COMPLETED)
            yield


def _attempt(store: Store, delivery: Delivery, now: int) -> bool:
    """Says whether the destination's next alert can follow at once."""
    destination = read_destinations(store).get(delivery.destination)
    alert = Alert.model_validate_json(delivery.alert)
    if destination is None or not destination.takes(alert.project_id, alert.kind):
        cause = "the destination was removed, or no longer takes this alert"
        save(store, replace(delivery, status="failed", last_error=cause))
        return True
    if failure := post(destination, alert, now):
        log.warning("an alert was not delivered", destination=destination.name, cause=failure.cause)
    save(store, delivery.after(failure, now))
    return failure is None
