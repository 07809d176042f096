import itertools

import pytest

from meterline_reports.access import tokens
from meterline_store.clock import MINUTE, now_ms
from tests.service import bearer, ok, usage

SCOPES = ("ingest", "usage", "billing", "pricing", "triage", "admin")
READS = {
    ("/usage", "cost"): "billing",
    ("/usage", "cost_by_agent"): "billing",
    ("/usage", "llm_proxy_usage"): "usage",
    ("/usage", "llm_proxy_usage_by_agent_user"): "usage",
    ("/usage", "active_agents"): "usage",
    ("/agents/failures", None): "usage",
    ("/rejections", None): "usage",
    ("/tokens", None): "admin",
}


def test_no_scope_but_admin_implies_another_and_none_reaches_another_project(service, project):
    other = service.project()
    issued = {scope: project.token(scope) for scope in SCOPES}
    for ((path, report), needed), scope in itertools.product(READS.items(), SCOPES):
        query = {"report": report} if report else {}
        allowed = scope in (needed, "admin")
        assert project.get(path, issued[scope], **query).status_code == (200 if allowed else 403)
        assert other.get(path, issued[scope], **query).status_code == 403


def test_every_route_but_health_needs_a_token(service):
    for path, methods in ok(service.http.get("/openapi.json"))["paths"].items():
        for method in methods:
            response = service.http.request(
                method, path.replace("{", "").replace("}", ""), headers={"Authorization": ""}
            )
            assert response.status_code == (200 if path.endswith("z") else 401), path


def test_the_usage_scope_never_sees_an_amount_of_money(project):
    project.send(usage(cost="123.456"))
    for query in ({}, {"group_by": "usage_type"}, {"usage_type": "stated"}):
        response = project.get("/usage", project.token("usage"), **query)
        assert response.status_code == 200
        assert not any(word in response.text for word in ("123.456", "cost", "stated"))


def test_a_token_is_stored_hashed_listed_and_revoked(project):
    made = ok(project.request("POST", "/tokens", json={"name": "ci", "scopes": ["usage"]}))
    listed = project.get("/tokens")
    assert [each["id"] for each in ok(listed)["tokens"]] == [made["id"]]
    stored = project.service.store.rows("SELECT * FROM tokens")
    assert made["token"] not in listed.text + str(stored)
    assert project.get("/usage", made["token"]).status_code == 200
    assert project.service.project().request("DELETE", f"/tokens/{made['id']}").status_code == 404
    assert project.request("DELETE", f"/tokens/{made['id']}").status_code == 204
    assert project.get("/usage", made["token"]).status_code == 401
    assert ok(project.get("/tokens")) == {"tokens": []}


def test_a_token_expires_and_cannot_issue_one_that_outlives_it(project, monkeypatch):
    brief = project.token("admin", expires_in=60)
    body = {"name": "heir", "scopes": ["usage"]}
    heir = ok(project.request("POST", "/tokens", brief, json=body))["token"]
    monkeypatch.setattr(tokens, "now_ms", lambda: now_ms() + 2 * MINUTE)
    assert [project.get("/usage", each).status_code for each in (brief, heir)] == [401, 401]


def test_a_project_exists_once_it_has_an_event_or_a_token(own_service):
    own_service.project("by/event").send(usage())
    token = own_service.project("by token").token("usage")
    listed = ok(own_service.http.get("/accounts/projects"))["projects"]
    assert [each["id"] for each in listed] == ["by token", "by/event"]
    assert ok(own_service.http.get("/accounts/projects", headers=bearer(token))) == {
        "projects": [{"id": "by token", "scopes": ["usage"]}]
    }


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"name": "x", "scopes": ["root"]}, "scopes.0"),
        ({"name": "x", "scopes": []}, "scopes"),
        ({"scopes": ["usage"]}, "name"),
        ({"name": "x", "scopes": ["usage"], "expires_in": 0}, "expires_in"),
    ],
)
def test_a_bad_request_for_a_token_names_the_field(project, body, cause):
    response = project.request("POST", "/tokens", json=body)
    assert response.status_code == 422
    assert response.json()["detail"].startswith(f"{cause}:")
