import asyncio
import base64
import concurrent.futures
import json
import subprocess
import sys
import types

import anthropic
import httpx2
import openai
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meterline import Exporter, diagnose
from meterline.delivery.queue import EventQueue

OPERATION = "managed_python.quote_total"
TOOL = """\
import json

class OutOfStock(Exception):
    pass

def price(sku):
    return {"bolt": 2}[sku]

def quote_total(order, depth=0):
    if depth:
        return quote_total(order, depth - 1)
    if order == "none left":
        raise OutOfStock(order)
    if order == "naïve": return "é€" + price(order)
    return price(json.loads(order))
"""


def compiled(text=TOOL, filename="<string>"):
    namespace = {}
    exec(compile(text, filename, "exec"), namespace)
    return namespace["quote_total"]


def caught(function, *arguments):
    with pytest.raises(BaseException) as raised:
        function(*arguments)
    return raised.value


def places(diagnosis):
    return [(frame["line"], frame.get("column")) for frame in diagnosis.get("frames", [])]


def test_a_tools_exception_is_let_through_and_only_its_facts_are_recorded(turn, sent):
    with pytest.raises(KeyError, match="SECRET"), turn.tool(OPERATION):
        compiled()('"SECRET"')

    [event] = sent("failure")
    del event["event_id"], event["timestamp"]
    assert event == {
        "type": "failure",
        "project_id": "p",
        "agent_id": "a1",
        "agent_name": "pricing-assistant",
        "session_id": "s1",
        "category": "tool",
        "operation": OPERATION,
        "outcome": "failed",
        "error_class": "KeyError",
        "frames": [{"line": 15, "column": 12}, {"line": 7, "column": 12}],
    }


@pytest.mark.parametrize("outcome", ["failed", "retry", "rejected", "recovered", "passed_on_error"])
def test_every_outcome_can_be_recorded_by_hand(turn, sent, outcome):
    turn.record_failure(caught(int, "x"), "llm", "openai.responses", outcome, model="m")

    [event] = sent("failure")
    assert (event["outcome"], event["error_class"], event["model"]) == (outcome, "ValueError", "m")
    assert "frames" not in event


def test_a_timeout_is_a_failure_and_a_cancellation_is_not(turn, sent):
    async def timed_out():
        with turn.llm("grok", "grok-4.7"):
            await asyncio.wait_for(asyncio.Event().wait(), 0)

    caught(asyncio.run, timed_out())
    stops = (asyncio.CancelledError, concurrent.futures.CancelledError, KeyboardInterrupt)
    for stop in (*stops, GeneratorExit, SystemExit):
        with pytest.raises(stop), turn.tool("t"):
            raise stop

    assert [(e["operation"], e["error_class"]) for e in sent("failure")] == [
        ("x-ai.chat", "TimeoutError")
    ]


@pytest.mark.parametrize("filename", ["<string>", "<tool>", "quote_total.py"])
@pytest.mark.parametrize("source", [None, TOOL])
def test_positions_depend_on_neither_caller_nor_depth_nor_library(filename, source):
    tool = compiled(filename=filename)
    dispatch = eval("lambda tool, order: tool(order)")

    def at(*call):
        return places(diagnose(caught(*call), OPERATION, source))

    assert at(tool, "1") == at(tool, "2", 40) == at(dispatch, tool, "3") == [(15, 12), (7, 12)]
    assert at(tool, "not JSON") == [(15, 18)]


def test_columns_count_characters_or_are_left_out():
    error = caught(compiled(), "naïve")
    column = TOOL.splitlines()[13].index("price") + 1

    assert places(diagnose(error, OPERATION, TOOL))[0] == (14, column)
    assert places(diagnose(error, OPERATION))[0] == (14, None)


def test_source_that_does_not_compile_gives_the_position_of_the_mistake():
    for padding in (1, 2):
        text = "\n" * padding + "def quote_total(:\n"
        diagnosis = diagnose(caught(compiled, text), OPERATION, text)
        assert (diagnosis["error_class"], places(diagnosis)) == ("SyntaxError", [(padding + 1, 17)])


def test_endless_recursion_is_one_issue_from_any_depth():
    tool = compiled("def quote_total():\n    other()\ndef other():\n    quote_total()\n")

    direct, deeper = caught(tool), caught(lambda: tool())

    assert diagnose(direct, OPERATION) == diagnose(deeper, OPERATION)


def test_a_sandbox_sends_its_diagnosis_ready_made(turn, sent):
    sandbox = f"""
import json, meterline
namespace = {{}}
exec({TOOL!r}, namespace)
try:
    namespace["quote_total"]("none left")
except Exception as error:
    print(json.dumps(meterline.diagnose(error, {OPERATION!r}, {TOOL!r})))
"""
    report = json.loads(subprocess.check_output([sys.executable, "-c", sandbox]))
    forged = {"error_class": "SECRET", "error_code": "SECRET", "message": "SECRET"}
    forged["frames"] = [{"line": 3, "column": "SECRET", "file": "SECRET"}, {"line": 0}, "SECRET"]

    for diagnosis in (report, forged, {"error_class": "MemoryError"}):
        turn.record_failure(diagnosis, "tool", OPERATION, source=TOOL)

    assert [(e["error_class"], e.get("frames"), e.get("error_code")) for e in sent("failure")] == [
        ("OutOfStock", [{"line": 13, "column": 9}], None),
        ("OperationError", [{"line": 3}], None),
        ("MemoryError", None, None),
    ]


class Declared(LookupError):
    pass


@pytest.mark.parametrize(
    ("error", "name"),
    [
        (Exception(), "OperationError"),
        (Declared(), "Declared"),
        (caught(json.loads, ""), "JSONDecodeError"),
        (httpx2.ReadTimeout(""), "ReadTimeout"),
        (caught(compiled(), "none left"), "OutOfStock"),
        (type("Order17", (Declared,), {})(), "Declared"),
        (type("Order17", (Exception,), {"__module__": "builtins"})(), "OperationError"),
        (ExceptionGroup("", [OSError(), ExceptionGroup("", [KeyError()])]), "KeyError"),
        (BaseExceptionGroup("", [KeyError(), asyncio.CancelledError(), OSError()]), "KeyError"),
    ],
)
def test_a_class_is_named_only_as_source_code_names_it(error, name):
    assert diagnose(error, OPERATION)["error_class"] == name


def test_codes_and_statuses_are_found_where_clients_keep_them():
    def classified(**attributes):
        error = Declared()
        vars(error).update(attributes)
        return diagnose(error).get("error_code"), diagnose(error).get("http_status")

    botocore = {
        "Error": {"Code": "ThrottlingException"},
        "ResponseMetadata": {"HTTPStatusCode": 429},
    }
    assert classified(response=botocore) == ("ThrottlingException", 429)
    assert classified(code=503, status="UNAVAILABLE") == ("UNAVAILABLE", 503)
    assert classified(code="made_up", type="server_error", status_code=200) == (
        "server_error",
        None,
    )


def test_messages_do_not_split_an_issue(service, project):
    with Exporter(project.id, url=service.url, token=project.token("ingest")) as exporter:
        turn = exporter.session("a1").turn()
        tool = compiled("def quote_total(order):\n    raise ValueError(f'bad order {order}')")
        for order in range(100):
            with pytest.raises(ValueError), turn.tool(OPERATION):
                tool(order)
        assert exporter.flush(30)

    assert [issue["count"] for issue in project.failures()["issues"]] == [100]


def not_found(sdk, marker):
    request = httpx2.Request("POST", f"http://127.0.0.1/{marker}", headers={"x-key": marker})
    response = httpx2.Response(404, request=request, headers={"request-id": marker}, text=marker)
    stated = {"type": marker, "code": marker, "details": {"error_code": marker}}
    return sdk.NotFoundError(marker, response=response, body={"error": stated, **stated})


def test_a_key_inside_an_error_reaches_no_log_row_or_answer(service, project, caplog):
    marker = "skMARKER12345"
    encoded = base64.b64encode(marker.encode()).decode()
    tool = compiled("def quote_total(error, key):\n    raise error from OSError(key)")

    with Exporter(project.id, url=service.url, token=project.token("ingest")) as exporter:
        with pytest.raises(openai.NotFoundError), exporter.session("a1").turn().tool(OPERATION):
            tool(not_found(openai, marker + encoded), marker)
        assert exporter.flush(30)

    answer = project.failures()
    [issue] = answer["issues"]
    assert (issue["error_class"], issue["http_status"]) == ("NotFoundError", 404)
    assert places(issue) == [(2, 5)]
    assert not any(text in json.dumps(answer) + caplog.text for text in (marker, encoded))


def _class_from_exec(marker):
    namespace = {}
    exec(f"class {marker}(KeyError): pass\nerror = {marker}()", namespace)
    return namespace["error"]


def _renamed(marker):
    class Renamed(Exception):
        pass

    Renamed.__name__ = Renamed.__qualname__ = marker
    return Renamed()


def _in_a_made_up_module(marker):
    module = types.ModuleType(marker)
    setattr(module, marker, type(marker, (OSError,), {"__module__": marker}))
    return getattr(module, marker)()


ERRORS = [
    ValueError,
    SystemExit,
    lambda marker: OSError(2, marker, marker),
    lambda marker: SyntaxError(marker, (marker, 1, 1, marker)),
    lambda marker: type(marker, (Exception,), {"__str__": lambda self: marker})(),
    lambda marker: type(marker, (KeyError,), {"__module__": "builtins"})(),
    lambda marker: type(marker, (Exception,), {"__getattr__": lambda self, name: marker})(),
    lambda marker: not_found(openai, marker),
    lambda marker: not_found(anthropic, marker),
    lambda marker: eval("type(name, (KeyError,), {})()", {"name": marker}),
    _class_from_exec,
    _renamed,
    _in_a_made_up_module,
]
ATTRIBUTES = "code type status error_code status_code response request lineno offset __doc__"


def _chained(error, marker):
    error.__cause__, error.__context__ = KeyError(marker), type(marker, (Exception,), {})(marker)
    error.__notes__ = [marker]
    return error


def _raised_in_marked_code(error, marker):
    namespace = {}
    text = f"def {marker}({marker}_error, local):\n    raise {marker}_error  # {marker}"
    exec(compile(text, f"/{marker}.py", "exec"), namespace)
    return caught(namespace[marker], error, marker)


def _with(attribute):
    def plant(error, marker):
        setattr(error, attribute, marker)
        return error

    return plant


PLANTS = [
    _chained,
    _raised_in_marked_code,
    lambda error, marker: BaseExceptionGroup(marker, [error, KeyError(marker)]),
    *map(_with, ATTRIBUTES.split()),
]


def test_no_marker_planted_in_an_exception_reaches_the_queue(turn, monkeypatch):
    queued = []
    monkeypatch.setattr(EventQueue, "put", lambda queue, *event: queued.append(event))

    @settings(max_examples=400)
    @given(
        st.text("abcXYZ019_", max_size=8).map("Marker{}".format),
        st.sampled_from(ERRORS),
        st.lists(st.sampled_from(PLANTS), max_size=4),
        st.sampled_from([None, TOOL, not_found]),
    )
    def record(marker, make, plants, source):
        error = make(marker)
        for plant in plants:
            error = plant(error, marker)
        queued.clear()

        for block in (turn.tool(OPERATION, source=source), turn.llm("openai")):
            with pytest.raises(type(error)), block:
                raise error

        assert [kind for kind, *_ in queued] == ["failure"] * 2
        assert "marker" not in repr(queued).lower()

    record()
