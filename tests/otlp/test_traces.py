from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.managed_agents.reading import cost, everything_stored
from tests.otlp.spans import CHAT, Sender, agent, by_agent, chat, failed, span, tool
from tests.service import T0, ok, usage

SERVICE = {"service.name": "checkout"}


@pytest.mark.parametrize("outer", ["invoke_agent", "chat"])
@pytest.mark.parametrize("order", ["together", "children first", "parent first"])
def test_a_parents_total_is_not_added_to_its_childrens(sender, project, outer, order):
    parent = chat(tokens=29_899, more={"gen_ai.operation.name": outer})
    children = [chat(parent, tokens) for tokens in (3031, 4421, 10_709, 11_738)]
    requests = {
        "together": [[*children, parent]],
        "children first": [children, [parent]],
        "parent first": [[parent], children],
    }
    for spans in requests[order] * 2:
        sender.send(*spans)
    assert by_agent(project)[None][1] == 29_899


def test_layers_of_one_failed_call_are_one_failure(sender, project):
    outer = failed(CHAT)
    sender.send(failed(CHAT, outer))
    sender.send(outer)
    assert len(project.failures()["events"]) == 1


def test_calls_that_share_a_response_id_all_count(sender, project):
    root = span()
    sender.send(*(chat(root, more={"gen_ai.response.id": "same"}) for _ in range(3)), root)
    assert by_agent(project) == {None: (3, 3000)}


def test_the_nearest_agent_wins_and_then_the_resource(sender, project):
    lead = agent("lead", more={"gen_ai.agent.id": "a1"})
    step = span(parent=lead)
    helper = agent("helper", step)
    sender.send(chat(step, 1), chat(helper, 2), helper, step, lead, chat(None, 3), resource=SERVICE)
    sender.send(chat(None, 4), resource=SERVICE | {"gen_ai.agent.name": "named"})
    sender.send(chat(None, 5), resource={"service.name": "unknown_service:python"})
    tokens = {name: total for name, (_, total) in by_agent(project).items()}
    assert tokens == {"a1": 1, "helper": 2, "checkout": 3, "named": 4, None: 5}


def test_a_late_agent_span_takes_over_its_calls_and_failures(sender, project):
    root = agent("lead", more={"gen_ai.conversation.id": "s1"})
    step = span(parent=root)
    early = [chat(step), tool(step)]
    sender.send(*early, resource=SERVICE)
    sender.send(step, resource=SERVICE)
    project.roll_up()
    assert by_agent(project) == {"checkout": (1, 1000)}
    sender.send(root, resource=SERVICE)
    sender.send(*early, resource=SERVICE)
    [row] = project.report("cost_by_agent", group_by="session")["usage"]
    assert (row["agent_name"], row["session_id"], row["calls"]) == ("lead", "s1", 1)
    assert cost(project) == Decimal("0.002")
    assert [event["agent_id"] for event in project.failures()["events"]] == ["lead"]


def test_another_projects_span_changes_nothing(sender, project, service):
    root = agent("lead")
    sender.send(chat(root))
    Sender(service.project()).send(root)
    assert by_agent(project) == {None: (1, 1000)}


def test_a_cycle_of_parents_ends(sender, project):
    first = span()
    second = span(parent=first)
    sender.send(first | {"parentSpanId": second["spanId"]}, second, chat(second))
    assert by_agent(project) == {None: (1, 1000)}


def test_a_late_agent_and_a_redelivery_keep_a_reprice_and_an_erasure(sender, project):
    root = agent("lead")
    call = chat(root, more={"user.id": "ada@example.com"})
    sender.send(call)
    assert "ada@" in everything_stored(project)
    price = {"provider": "openai", "model": "gpt-6.1-sol", "per_million": {"input_tokens": "1000"}}
    window = {"start": T0.isoformat(), "end": (T0 + timedelta(hours=1)).isoformat()}
    ok(project.request("PUT", "/prices", json={"prices": [price | {"from": window["start"]}]}))
    assert ok(project.request("POST", "/reprice", json=window))["calls_changed"] == 1
    ok(project.request("PUT", "/prices", json={"prices": []}))
    ok(project.request("POST", "/erasures", json={"participant_name": "ada@example.com"}))
    for spans in ([root], [call, root], [call]):
        sender.send(*spans)
        [row] = project.report("cost_by_agent", group_by="user")["usage"]
        assert (row["agent_id"], row["participant_kind"]) == ("lead", "unknown")
        assert Decimal(row["cost"]) == 1
    assert "ada@" not in everything_stored(project)


@pytest.mark.parametrize(("hours", "calls"), [(-1, 1), (1, 1), (2, 2)])
def test_a_call_that_another_source_recorded_does_not_count(sender, project, hours, calls):
    sender.send(chat(more={"gen_ai.response.id": "resp_1"}))
    project.roll_up()
    project.send(usage(T0 + timedelta(hours=hours), response_id="resp_1"))
    assert cost(project) == calls * Decimal("0.002")


@settings(max_examples=6)
@given(rng=st.randoms(use_true_random=True), at_once=st.booleans())
def test_any_order_and_repetition_of_requests_gives_the_same_report(service, rng, at_once):
    sender, spans = Sender(project := service.project()), []
    for name in ("a", "b"):
        root = agent(name)
        step = span(parent=root)
        outer = chat(step)
        spans += [root, step, outer, chat(outer), chat(root, 7)]
    spans += rng.sample(spans, 5)
    rng.shuffle(spans)
    with ThreadPoolExecutor(5 if at_once else 1) as pool:
        list(pool.map(lambda n: sender.send(*spans[n::5]), range(5)))
    assert by_agent(project) == {"a": (2, 1007), "b": (2, 1007)}
