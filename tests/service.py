"""The real application on a loopback port, and a client for one project of it."""

import os
import socket
import threading
import time
import uuid
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import httpx2
import orjson
import uvicorn

from meterline_cli.app import create_app
from meterline_ingester.pipeline import Pipeline
from meterline_store.clock import MINUTE, now_ms
from meterline_store.connection import Store
from meterline_store.datasets import DATASETS
from meterline_store.migrations import migrate
from meterline_store.rollups.builder import Builder

ADMIN_TOKEN = "test-admin-token"
SERVER_URL = os.environ.get("METERLINE_CLICKHOUSE_URL")

T0 = (datetime.now(UTC) - timedelta(days=3)).replace(hour=10, minute=0, second=0, microsecond=0)
"""A whole hour, far enough back that its day is closed and near enough for default windows."""


def open_database(folder, name=None):
    if SERVER_URL:
        return Store.server(SERVER_URL, name)
    return Store.embedded(folder, name or "default")


def new_database(folder):
    """An empty database of its own, on the embedded engine or the server that is named."""
    name, root = f"test_{uuid.uuid4().hex}", open_database(folder)
    root.execute(f"CREATE DATABASE {name}")
    store = open_database(folder, name)
    yield store
    store.close()
    root.execute(f"DROP DATABASE {name} SYNC")
    root.close()


def event(kind, /, at=T0, **fields):
    return {"type": kind, "event_id": uuid.uuid4().hex, "timestamp": at.isoformat()} | fields


def usage(at=T0, **fields):
    """Costs $0.002 unless told otherwise."""
    call = {"provider": "openai", "model": "gpt-6.1-sol", "usage": {"input_tokens": 1000}}
    return event("usage", at, **{"agent_id": "a1"} | call | fields)


def activity(at=T0, **fields):
    return event("activity", at, **fields)


def failure(at=T0, **fields):
    facts = {"category": "tool", "operation": "managed_python.quote_total", "outcome": "failed"}
    return event("failure", at, **{"agent_id": "a1", "error_class": "KeyError"} | facts | fields)


class Service:
    def __init__(self, store):
        migrate(store)
        self.store = store
        self.pipeline = Pipeline(store)
        self.app = create_app(store, self.pipeline, ADMIN_TOKEN)
        listener = socket.create_server(("127.0.0.1", 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        self._server = uvicorn.Server(uvicorn.Config(self.app, log_level="warning"))
        self._thread = threading.Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        self.http = httpx2.Client(base_url=self.url, headers=bearer(ADMIN_TOKEN), timeout=60)

    def project(self, project_id=None):
        return Project(self, project_id or f"p-{uuid.uuid4().hex[:12]}")

    def close(self):
        self.http.close()
        self._server.should_exit = True
        self._thread.join()
        self.pipeline.close()


class Project:
    """Calls the API as the instance's admin, unless a call is given `token=`."""

    def __init__(self, service, project_id):
        self.service, self.id = service, project_id
        self.path = f"/accounts/projects/{quote(project_id, safe='')}"

    def request(self, method, path, token=ADMIN_TOKEN, **options):
        return self.service.http.request(method, self.path + path, headers=bearer(token), **options)

    def get(self, path, token=ADMIN_TOKEN, **params):
        params = {k: v.isoformat() if isinstance(v, datetime) else v for k, v in params.items()}
        return self.request("GET", path, token, params=params)

    def batch(self, events):
        return b"\n".join(orjson.dumps({"project_id": self.id} | each) for each in events)

    def send(self, *events):
        """Posts the events, which must all be accepted."""
        receipt = ok(self.service.http.post("/v1/events", content=self.batch(events)))
        assert receipt == {"accepted": len(events), "rejected": 0, "errors": []}

    def report(self, report, **params):
        return ok(self.get("/usage", report=report, **params))

    def failures(self, **params):
        return ok(self.get("/agents/failures", **params))

    def token(self, *scopes, **fields):
        body = {"name": "test", "scopes": scopes} | fields
        return ok(self.request("POST", "/tokens", json=body))["token"]

    def roll_up(self):
        """Builds this project's rollups, without waiting for its latest writes to settle."""
        store, later = self.service.store, now_ms() + MINUTE
        for dataset in DATASETS:
            days = store.rows(
                f"SELECT DISTINCT toInt64(toStartOfDay(timestamp)) * 1000 AS day"
                f" FROM {dataset.events} WHERE project_id = {{project:String}}",
                {"project": self.id},
            )
            for row in days:
                Builder(store).build_day(dataset, self.id, row["day"], later)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def ok(response):
    assert response.status_code == 200, response.text
    return response.json()


def eventually(check, seconds=30):
    """Polls until `check()` gives something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result
