"""Real processes that fork, exit and are killed."""

import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx2
import pytest

from meterline import Exporter
from tests.service import eventually

PRELUDE = """
import multiprocessing, os, signal, sys, threading, time
from meterline import Exporter

exporter = Exporter("p")
turn = exporter.session().turn()

def record(first, count=1):
    for n in range(first, first + count):
        turn.record_usage("openai", "m", {"input_tokens": n})
"""


@pytest.fixture
def launch(sink, tmp_path):
    """Writes a program after the prelude, and runs it or the given command."""

    @contextmanager
    def launch(program, *command, **options):
        (tmp_path / "agent.py").write_text(PRELUDE + program)
        settings = os.environ | {"METERLINE_URL": sink.url, "METERLINE_TOKEN": "t"}
        arguments = [sys.executable, *(command or ["agent.py"])]
        with subprocess.Popen(arguments, cwd=tmp_path, env=settings, **options) as process:
            try:
                yield process
            finally:
                process.kill()

    return launch


@pytest.fixture
def run(launch):
    def run(program):
        with launch(program) as process:
            return process.wait(25)

    return run


def arrived(sink):
    """A batch that was in flight at an exit is sent again, under the same ids."""
    events = {event["event_id"]: event for event in sink.events("usage")}
    return sorted(event["usage"]["input_tokens"] for event in events.values())


def drain(sink):
    sink.recover()
    with Exporter("p", url=sink.url, token="t") as exporter:
        assert exporter.flush(30)
    return arrived(sink)


TERMINATED = "signal.raise_signal(signal.SIGTERM); time.sleep(60)"
ENDINGS = {
    "": 0,
    "raise KeyError": 1,
    TERMINATED: -signal.SIGTERM,
    "signal.signal(15, lambda *_: sys.exit(3)); signal.raise_signal(15)": 3,
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_last_events_are_delivered_at_exit(run, sink, ending):
    assert run(f"record(0, 16)\n{ending}") == ENDINGS[ending]
    assert arrived(sink) == list(range(16))


@pytest.mark.parametrize(("fault", "ending"), [("refuse", ""), ("hang", TERMINATED)])
def test_with_the_backend_down_exit_is_on_time_and_they_arrive_later(run, sink, fault, ending):
    # `run` waits less long than a send does.
    sink.hang() if fault == "hang" else sink.fail_with(503)

    assert run(f"record(0, 16)\n{ending}") == ENDINGS[ending]
    assert arrived(sink) == []
    assert drain(sink) == list(range(16))


def test_sigterm_delivers_for_an_exporter_that_was_built_in_another_thread(launch, sink):
    program = f"""
import signal, threading, time
from meterline import Exporter

def handle():
    Exporter("p").session().turn().record_usage("openai", "m", dict(input_tokens=7))

(thread := threading.Thread(target=handle)).start()
thread.join()
{TERMINATED}
"""
    with launch("", "-c", program) as process:
        assert process.wait(25) == -signal.SIGTERM

    assert arrived(sink) == [7]


def test_an_event_after_the_exit_handler_is_spooled(launch, sink):
    late = "import atexit; atexit.register(lambda: agent.record(0)); import agent"
    with launch("", "-c", late) as process:
        assert process.wait(25) == 0

    assert drain(sink) == [0]


def test_what_is_spooled_survives_kill_9(launch, sink, tmp_path):
    sink.fail_with(503)
    with launch("record(0, 16); time.sleep(60)"):
        eventually(lambda: sum(int(f.name.split("-")[1]) for f in tmp_path.glob("*/*/*.gz")) == 16)

    assert drain(sink) == list(range(16))


def test_a_full_disk_and_no_backend_do_not_break_an_exit(run, sink, tmp_path):
    sink.fail_with(503)
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"

    assert run(f"{full}\nrecord(0, 16)") == 0
    assert list(tmp_path.glob("spool/*/*")) == []


def test_without_a_disk_an_outage_loses_nothing(run, sink, monkeypatch):
    monkeypatch.setenv("METERLINE_SPOOL_DIR", os.devnull)
    sink.answer = lambda lines: 200 if len(sink.requests) > 2 else 503

    assert run("record(0, 16); assert exporter.flush(20)") == 0
    assert arrived(sink) == list(range(16))


def test_a_fork_loses_and_repeats_nothing(run, sink):
    program = """
record(0, 10)
for child in range(1, 4):
    if os.fork() == 0:
        record(10 * child, 10)
        sys.exit()
record(40, 10)
for child in range(3):
    os.wait()
"""
    assert run(program) == 0
    assert arrived(sink) == list(range(50))


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
def test_multiprocessing_workers_lose_and_repeat_nothing(run, sink, method):
    program = f"""
if __name__ == "__main__":
    context = multiprocessing.get_context({method!r})
    record(0)
    child = context.Process(target=record, args=(1,))
    child.start()
    with context.Pool(2) as pool:
        pool.map(record, range(2, 40))
    child.join()
"""
    assert run(program) == 0
    assert drain(sink) == list(range(40))


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_worker_ends_on_a_sigterm_that_does_not_interrupt_its_wait(run, sink, method):
    program = f"""
def work():
    record(0)
    threading.Timer(0.1, signal.raise_signal, [signal.SIGTERM]).start()
    threading.Event().wait()

if __name__ == "__main__":
    child = multiprocessing.get_context({method!r}).Process(target=work)
    child.start()
    child.join(20)
    child.kill()
    assert child.exitcode == -signal.SIGTERM
"""
    assert run(program) == 0
    assert arrived(sink) == [0]


def test_processes_share_a_spool(run, sink):
    sink.fail_with(503)
    assert run("for n in range(3):\n    record(n)\n    exporter.close()") == 0
    sink.recover()

    program = """
senders = [multiprocessing.get_context("fork").Process(target=exporter.flush) for _ in range(3)]
for sender in senders:
    sender.start()
assert exporter.flush(20)
"""
    assert run(program) == 0
    assert arrived(sink) == [0, 1, 2]
    assert len(sink.lines) == 3


@contextmanager
def serving(launch, program, *command):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        arguments = [part.format(listener.fileno()) for part in command]
        with launch(program, "-m", *arguments, pass_fds=[listener.fileno()]) as server:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            try:
                with httpx2.Client(base_url=url, timeout=30, trust_env=False) as client:
                    yield client
            finally:
                server.terminate()
                server.wait(60)


def test_gunicorn_with_preload_loses_and_repeats_nothing(launch, sink):
    program = """
record(0)

def app(environ, start_response):
    record(int(environ["PATH_INFO"][1:]))
    start_response("200 OK", [])
    return []
"""
    options = ["--preload", "--workers=2", "--max-requests=12", "--bind=fd://{}"]
    with (
        serving(
            launch, program, "gunicorn", *options, "--no-control-socket", "agent:app"
        ) as client,
        ThreadPoolExecutor(4) as threads,
    ):
        list(threads.map(lambda n: client.get(f"/{n}").raise_for_status(), range(1, 40)))

    assert arrived(sink) == list(range(40))


ASGI_APP = """
async def app(scope, receive, send):
    record(int(scope["path"][1:]))
    {before_answering}
    await send(dict(type="http.response.start", status=200))
    await send(dict(type="http.response.body"))
    {after_answering}
"""
UVICORN = ["uvicorn", "--fd={}", "--lifespan=off", "agent:app"]


def test_uvicorn_loses_nothing_at_sigterm(launch, sink):
    program = ASGI_APP.format(before_answering="", after_answering="")
    # Only the exit, and not the worker's next round, can deliver the event.
    program += "from meterline.delivery import worker; worker._INTERVAL_SECONDS = 60"
    program += "\nexporter.flush()"

    with serving(launch, program, *UVICORN) as client:
        client.get("/0").raise_for_status()

    assert drain(sink) == [0]


def test_the_cloud_run_recipe_needs_no_cpu_or_disk_after_the_answer(launch, sink):
    program = ASGI_APP.format(
        before_answering="await exporter.aflush(20)",
        after_answering="os.kill(os.getpid(), signal.SIGKILL)",
    )

    with serving(launch, program, *UVICORN) as client:
        client.get("/7").raise_for_status()

    assert arrived(sink) == [7]
