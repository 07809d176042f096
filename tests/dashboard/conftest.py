import pytest

from tests.chromium import MISSING, chromium, chromium_path
from tests.dashboard.visitor import MARKUP, Visitor
from tests.service import activity, event, failure, usage


@pytest.fixture
def visit():
    """Makes visitors, and closes them after the test."""
    visitors = []

    def make(project, url=None):
        visitors.append(Visitor(project, url))
        return visitors[-1]

    yield make
    for visitor in visitors:
        visitor.http.close()


@pytest.fixture
def admin(project, visit):
    return visit(project).sign_in()


@pytest.fixture(scope="module")
def busy(service):
    """A project with something for every page, and markup wherever a name may be."""
    project = service.project()
    odd = {"agent_id": "a/1 &?", "agent_name": MARKUP, "session_id": MARKUP}
    checked = {"guardrail.name": MARKUP, "guardrail.stage": "output", "guardrail.attempt": "1"}
    project.send(
        usage(**odd, cost="30", participant_name=MARKUP),
        usage(**odd, cost="10", anonymous=True, annotations=checked),
        usage(agent_id="a2", agent_name="writer", usage={"input_tokens": 100_000}),
        usage(agent_id="a3", agent_name="reader", provider="acme", model="m"),
        usage(agent_id=None, cost="2"),
        activity(**odd),
        activity(room=MARKUP, participant_name=MARKUP),
        failure(**odd, agent_version=MARKUP, frames=[{"line": 2, "column": 27}]),
        failure(category="llm", operation="openai.responses", error_class="RateLimitError"),
        event("dropped", kind="usage", reason="queue_full", count=7),
    )
    project.request("POST", "/budgets", json={"name": MARKUP, "amount": "100"}).raise_for_status()
    project.token("usage", name=MARKUP)
    [project.issue] = [each["fingerprint"] for each in project.failures(category="tool")["issues"]]
    return project


@pytest.fixture(scope="module")
def browser():
    if chromium_path() is None:
        pytest.skip(MISSING)
    with chromium() as browser:
        yield browser
