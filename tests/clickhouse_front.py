"""Enough of ClickHouse's HTTP interface, in front of the embedded engine, to run its client.

`python -m tests.clickhouse_front FOLDER PORT` runs it as a process that can be killed. Faults are
set by POSTing JSON to /faults.
"""

import json
import random
import re
import subprocess
import sys
import tempfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import chdb
import python_multipart
import urllib3
from clickhouse_connect.driver._backend.chdb_backend import CHDB_TRANSPORT_SETTINGS

from tests.pubsub_emulator import free_port

_MAX_FIELD_BYTES = 128 * 1024
_INSERT = re.compile(rb"(INSERT INTO \S+) +FORMAT (\w+)\n")


class Engine:
    def __init__(self, folder):
        self._folder = folder
        self._idle = {}
        self.rng = random.Random(0)
        self.faults = {"refused_inserts": [], "lost_answers": 0}

    def run(self, sql, options):
        """A connection keeps its settings, so there is a pool for each set of them."""
        values = {k.removeprefix("param_"): v for k, v in options.items() if k.startswith("param_")}
        if any(len(value.encode()) > _MAX_FIELD_BYTES for value in values.values()):
            raise RuntimeError("Code: 1000. HTML Form Exception: Field value too long")
        setup = [
            f"USE {v}" if k == "database" else f"SET {k} = '{v}'"
            for k, v in options.items()
            if k == "database" or not (k.startswith("param_") or k in CHDB_TRANSPORT_SETTINGS)
        ]
        idle = self._idle.setdefault(tuple(setup), [])
        try:
            connection = idle.pop()
        except IndexError:
            connection = chdb.connect(self._folder)
            for statement in setup:
                connection.query(statement)
        try:
            return connection.query(sql, "TabSeparated", params=values).bytes()
        finally:
            idle.append(connection)

    def insert(self, into, format_name, rows, options):
        if self.faults["refused_inserts"]:
            code = self.faults["refused_inserts"].pop(0)
            raise RuntimeError(f"Code: {code}. DB::Exception: a planted fault. (PLANTED)")
        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(rows)
            self.run(f"{into} FROM INFILE '{file.name}' FORMAT {format_name}", options)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        engine, url = self.server.engine, urlsplit(self.path)
        options = dict(parse_qsl(url.query, keep_blank_values=True))
        if self.headers.get_content_type() == "multipart/form-data":
            self._read_form(options)
            body = b""
        else:
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if url.path == "/faults":
            engine.faults |= json.loads(body)
            return self._answer(200, b"")
        text = b"\n".join(filter(None, (options.pop("query", "").encode(), body)))
        try:
            if insert := _INSERT.match(text):
                engine.insert(insert[1].decode(), insert[2].decode(), text[insert.end() :], options)
                if engine.rng.random() < engine.faults["lost_answers"]:
                    self.close_connection = True
                    return None
                return self._answer(200, b"")
            return self._answer(200, engine.run(text.decode(), options))
        except RuntimeError as error:
            code = re.search(r"Code: (\d+)", str(error))[1]
            return self._answer(500, str(error).encode(), {"X-ClickHouse-Exception-Code": code})

    def _read_form(self, options):
        def keep(field):
            options[field.field_name.decode()] = (field.value or b"").decode()

        headers = {name: self.headers[name].encode() for name in ("Content-Type", "Content-Length")}
        python_multipart.parse_form(headers, self.rfile, keep, None)

    def _answer(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)


class Front:
    """The front as a process. It keeps its port and its data from one start to the next."""

    def __init__(self, folder):
        self._folder, self._port = folder, free_port()
        self.url = f"http://127.0.0.1:{self._port}"

    def start(self):
        self.process = subprocess.Popen(
            [sys.executable, "-m", __name__, str(self._folder), str(self._port)],
            cwd=Path(__file__).parents[1],
            stdout=subprocess.PIPE,
        )
        assert self.process.stdout.readline() == b"ready\n"
        return self

    def kill(self):
        self.process.kill()
        self.process.communicate()

    def plant(self, **faults):
        """`refused_inserts` is a list of error codes; `lost_answers` is a share of inserts."""
        urllib3.request("POST", f"{self.url}/faults", json=faults)

    __enter__ = start

    def __exit__(self, *exception):
        self.kill()


if __name__ == "__main__":
    server = Server(("127.0.0.1", int(sys.argv[2])), Handler)
    server.engine = Engine(sys.argv[1])
    server.engine.run("SELECT 1", {})
    print("ready", flush=True)
    server.serve_forever()
