"""Sessions, sign-in links, and the checks on forms."""

from pathlib import Path

import pytest

from meterline_reports.access import sign_ins, tokens
from meterline_reports.access.sign_ins import LINK_LENGTH, SESSION_LENGTH, SignIns
from meterline_reports.access.tokens import Tokens
from meterline_reports.dashboard.viewer import COOKIE
from meterline_reports.errors import UnauthorizedError
from meterline_store.clock import MINUTE, now_ms
from tests.command import meterline, serve
from tests.dashboard.visitor import link_for, words
from tests.service import ADMIN_TOKEN, Service, ok


def test_a_signed_out_visitor_returns_to_the_page_they_asked_for(project, visit):
    visitor = visit(project)
    wanted = visitor.get("/cost", agent="a 1").url.params["next"]
    answer = visitor.http.post("/sign-in", data={"token": f" {ADMIN_TOKEN}\n", "next": wanted})
    assert answer.url.path == "/cost"
    assert dict(answer.url.params) == {"project": project.id, "agent": "a 1"}


@pytest.mark.parametrize("wanted", ["//127.0.0.1:1", "/\\127.0.0.1:1", "/\t/x", "http:x", "/x\n"])
def test_signing_in_never_leads_to_another_site(project, visit, wanted):
    form = {"token": ADMIN_TOKEN, "next": wanted}
    answer = visit(project).http.post("/sign-in", data=form, follow_redirects=False)
    assert answer.headers["location"] == "/"
    body = {"name": "v", "scopes": ["usage"], "next": wanted}
    assert project.request("POST", "/sign-in-links", json=body).status_code == 422


@pytest.mark.parametrize("token", ["", "ml_wrong", "é"])
def test_a_wrong_token_is_refused_and_not_repeated(project, visit, token):
    visitor = visit(project)
    answer = visitor.http.post("/sign-in", data={"token": token})
    assert answer.status_code == 401
    assert "unknown, expired or revoked" in words(answer)
    assert "ml_wrong" not in answer.text
    assert not visitor.is_signed_in


def test_the_cookie_is_hidden_from_scripts_and_is_no_token(project, visit):
    http = visit(project).http
    behind_tls = {"X-Forwarded-Proto": "https"}
    cookie = http.post(
        "/sign-in", data={"token": ADMIN_TOKEN}, headers=behind_tls, follow_redirects=False
    ).headers["set-cookie"]
    assert {"HttpOnly", "SameSite=lax", "Secure"} <= set(cookie.split("; "))
    assert ADMIN_TOKEN not in cookie
    key = cookie.split(";")[0].removeprefix(f"{COOKIE}=")
    assert project.get("/usage", token=key).status_code == 401
    assert key.partition(".")[2] not in str(project.service.store.rows("SELECT * FROM sign_ins"))


def test_the_api_does_not_take_the_cookie(project, admin):
    assert admin.http.get(f"{project.path}/usage").status_code == 401


def test_a_link_signs_in_one_browser_with_its_own_scopes(project, visit):
    link = link_for(project, "usage", next="/failures?range=1d")
    first, second = visit(project), visit(project)
    assert first.http.get(link["url"]).url.raw_path == b"/failures?range=1d"
    assert first.get("/cost").status_code == 403
    assert first.http.get(link["path"]).status_code == 200
    assert "used or has expired" in words(second.http.get(link["url"]))
    assert not second.is_signed_in


def test_a_link_is_not_a_cookie(project, visit):
    visitor = visit(project)
    visitor.http.cookies.set(COOKIE, link_for(project, "usage")["path"].partition("=")[2])
    assert not visitor.is_signed_in


def test_only_an_admin_makes_links(project):
    body = {"name": "v", "scopes": ["admin"]}
    answer = project.request("POST", "/sign-in-links", project.token("usage"), json=body)
    assert answer.status_code == 403


def test_the_command_prints_a_link(project, visit):
    settings = {"url": project.service.url, "token": ADMIN_TOKEN, "project": project.id}
    printed = meterline("token", "link", "ada", "--scope", "billing", **settings)
    assert "<b>ada</b>" in visit(project).http.get(printed.stdout.strip()).text


def test_links_and_sessions_expire(project, visit, admin, monkeypatch):
    link = link_for(project, "usage")
    monkeypatch.setattr(sign_ins, "now_ms", lambda: now_ms() + LINK_LENGTH)
    assert visit(project).http.get(link["url"]).status_code == 401
    assert admin.is_signed_in
    monkeypatch.setattr(sign_ins, "now_ms", lambda: now_ms() + SESSION_LENGTH)
    assert not admin.is_signed_in


def test_a_session_ends_with_its_token(project, visit, monkeypatch):
    link, revoked = link_for(project, "usage"), visit(project)
    revoked.http.get(link["url"])
    expiring = visit(project).sign_in(project.token("usage", expires_in=600))
    project.request("DELETE", f"/tokens/{link['token_id']}")
    assert (revoked.is_signed_in, expiring.is_signed_in) == (False, True)
    monkeypatch.setattr(tokens, "now_ms", lambda: now_ms() + 10 * MINUTE)
    assert not expiring.is_signed_in


def test_another_process_honours_a_link_its_session_and_signing_out(project, visit):
    other = Service(project.service.store)
    try:
        there, here = visit(project, other.url), visit(project)
        there.http.get(link_for(project, "usage")["path"])
        here.http.cookies.set(COOKIE, there.http.cookies[COOKIE])
        assert here.is_signed_in
        there.post("/sign-out", csrf=here.csrf)
        assert not here.is_signed_in
    finally:
        other.close()


def test_changing_the_admin_token_ends_its_sessions(service, admin):
    restarted = SignIns(service.store, Tokens(service.store, "another-admin-token"))
    with pytest.raises(UnauthorizedError):
        restarted.grant(admin.http.cookies[COOKIE])


def test_every_form_needs_its_own_sessions_token(service, project, visit, admin):
    others = visit(project).sign_in().csrf
    for path in (
        "/sign-out",
        f"/failures/{'0' * 16}",
        *(f"/settings/tokens{rest}" for rest in ("", "/revoke")),
        *(f"/settings/budgets{rest}" for rest in ("", "/remove")),
        *(f"/settings/prices{rest}" for rest in ("", "/remove", "/reprice")),
    ):
        assert admin.post(path, csrf=others, name="n", scopes="usage").status_code == 403, path
    assert admin.post("/settings/tokens", csrf="", name="n", scopes="usage").status_code == 403
    assert ok(project.get("/tokens"))["tokens"] == []


@pytest.mark.parametrize(
    "headers",
    [{"Sec-Fetch-Site": "same-site"}, {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}],
)
def test_another_sites_form_cannot_sign_a_browser_in(project, visit, headers):
    answer = visit(project).http.post("/sign-in", data={"token": ADMIN_TOKEN}, headers=headers)
    assert answer.status_code == 403
    assert "set-cookie" not in answer.headers


def test_serve_says_how_to_sign_in(tmp_path, visit):
    with serve(tmp_path, admin_token="") as server:
        advice = server.process.stdout.readline()
        assert "paste the admin token" in advice
        token = Path(advice.partition("which is in ")[2].strip()).read_text()
        assert "no events yet" in visit(server.project("p")).sign_in(token).read("/")
