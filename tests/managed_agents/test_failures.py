import pytest

from tests.managed_agents.reading import everything_stored, failures, live, stored
from tests.managed_agents.script import MARKER, Script, agent

MODEL = "anthropic.managed_agents"


@pytest.fixture(params=[(live, stored), (stored, live)], ids=["live first", "stored first"])
def read(request, project, api):
    """The failures after one way of reading, which the other way must not change."""

    def both_ways(script):
        first, second = request.param
        first(project, api, script)
        found = failures(project)
        second(project, api, script)
        assert failures(project) == found
        rows = everything_stored(project)
        assert script.id in rows
        assert MARKER not in rows
        return found

    return both_ways


def test_session_errors_keep_their_retry_status(read):
    script = Script()
    script.begin()
    script.error("model_overloaded_error", "retrying")
    script.request()
    script.error("model_rate_limited_error", "retrying")
    script.add("span.model_request_end", is_error=True, model_usage=script.spend(0, 0))
    script.error("model_rate_limited_error", "exhausted")
    script.add("session.status_idle", stop_reason={"type": "retries_exhausted"})
    script.turn()
    script.error("mcp_connection_failed_error", "retrying", mcp_server_name="github")
    script.error("repository_clone_error", "retrying", repository_url=MARKER)
    script.error(MARKER, "terminal")
    assert read(script) == [
        (MODEL, "retry", "model_overloaded_error"),
        (MODEL, "recovered", "model_overloaded_error"),
        (MODEL, "retry", "model_rate_limited_error"),
        (MODEL, "failed", "model_rate_limited_error"),
        ("mcp.github", "retry", "mcp_connection_failed_error"),
        ("anthropic.repository", "failed", "repository_clone_error"),
        (MODEL, "failed", None),
    ]


def test_failed_tools_are_named_by_toolkit_and_tool(read):
    script = Script()
    script.result(script.use("agent.tool_use", "read"), is_error=False)
    script.result(script.use("agent.tool_use", "bash"))
    script.result(script.use("agent.mcp_tool_use", "create_issue", mcp_server_name="github"))
    script.result(script.use("agent.custom_tool_use", "quote_total"))
    assert read(script) == [
        ("agent_toolset.bash", "failed", None),
        ("mcp.github.create_issue", "failed", None),
        ("custom.quote_total", "failed", None),
    ]


def test_a_denial_is_one_rejection(read):
    script = Script()
    verdict = {"type": "auto", "evaluated_permission": {"type": "deny", "reason_code": "high_risk"}}
    script.result(script.use("agent.tool_use", "bash", "deny", evaluation=verdict))
    asked = script.use("agent.custom_tool_use", "quote_total", "ask")
    denial = {"tool_use_id": asked["id"], "result": "deny", "deny_message": MARKER}
    script.add("user.tool_confirmation", **denial)
    script.result(asked)
    allowed = script.use("agent.tool_use", "write", "ask")
    script.add("user.tool_confirmation", tool_use_id=allowed["id"], result="allow")
    script.result(allowed)
    assert read(script) == [
        ("agent_toolset.bash", "rejected", "high_risk"),
        ("custom.quote_total", "rejected", None),
        ("agent_toolset.write", "failed", None),
    ]


def test_a_name_that_the_model_made_up_is_unknown(read):
    script = Script()
    script.result(script.use("agent.tool_use", MARKER, "deny"))
    script.result(script.use("agent.custom_tool_use", MARKER, "deny"))
    script.result(script.use("agent.mcp_tool_use", MARKER, "deny", mcp_server_name="github"))
    script.result(script.use("agent.mcp_tool_use", MARKER, "deny", mcp_server_name=MARKER))
    assert [operation for operation, *_ in read(script)] == [
        "agent_toolset.unknown",
        "custom.unknown",
        "mcp.github.unknown",
        "mcp.unknown.unknown",
    ]


def test_a_childs_cross_posted_tool_fails_once_under_the_child(project, api):
    script = Script()
    thread = script.thread(agent("researcher"))
    use = script.use("agent.custom_tool_use", "quote_total", thread=thread)
    script.events.append(use | {"session_thread_id": thread["id"]})
    script.result(use)
    live(project, api, script)
    stored(project, api, script)
    [event] = project.failures()["events"]
    assert (event["agent_name"], event["operation"]) == ("researcher", "custom.quote_total")
