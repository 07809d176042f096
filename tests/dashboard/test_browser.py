"""The main flows, in Chromium."""

import csv
import re

import pytest
from playwright.sync_api import expect

from tests.dashboard.visitor import MARKUP, link_for
from tests.service import ok, usage

expect.set_options(timeout=30_000)


@pytest.fixture
def page(browser, service):
    """Fails the test if a script throws, the policy blocks something, or a request goes abroad."""
    problems = []
    with browser.new_context(base_url=service.url, timezone_id="Asia/Tokyo") as context:
        page = context.new_page()
        page.on("pageerror", problems.append)
        page.on("console", lambda m: "Content Security" in m.text and problems.append(m.text))
        page.on("request", lambda r: r.url.startswith(service.url) or problems.append(r.url))
        page.on("dialog", lambda dialog: dialog.accept())
        yield page
    assert problems == []


def open_as(page, project, *scopes, at="/"):
    page.goto(link_for(project, *scopes, next=at)["path"])


def click(page, role, name):
    page.get_by_role(role, name=name, exact=True).first.click()


def test_an_analyst_goes_from_the_overview_to_the_calls_behind_a_cost(page, busy):
    open_as(page, busy, "billing", "usage")
    expect(page.locator(".later", has_text="of $100.00")).to_contain_text(MARKUP)
    page.locator(".plot .point").first.hover(force=True)
    expect(page.locator(".hoverlayer")).to_contain_text(f"{MARKUP} : $40.00")
    expect(page.locator("main img, main a[href='/x']")).to_have_count(0)

    click(page, "link", MARKUP)
    expect(page.get_by_role("heading", level=1)).to_contain_text(MARKUP)
    expect(page.get_by_label("Caching and guardrails")).to_contain_text("25%")
    page.locator("summary", has_text="Export").click()
    with page.expect_download() as download:
        click(page, "link", "CSV")
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert sum(float(row["cost"] or 0) for row in rows) == 40

    page.get_by_role("row", name="Stated").get_by_role("link").click()
    expect(page.locator("tbody tr")).to_have_count(2)
    assert page.evaluate("window.injected") is None


def test_a_view_is_all_in_its_url_and_can_be_set_by_keyboard(page, busy):
    open_as(page, busy, "usage", at="/active/users")
    page.keyboard.press("Tab")
    expect(page.get_by_text("Skip to content")).to_be_in_viewport()
    page.keyboard.press("Enter")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    page.wait_for_url(re.compile("range=7d"))

    page.locator(".heading summary").press("Enter")
    page.get_by_label("Time zone").press("Escape")
    expect(page.get_by_label("Time zone")).to_be_hidden()
    page.keyboard.press("Enter")
    page.get_by_label("Time zone").select_option(index=0)
    click(page, "button", "Set zone")
    click(page, "link", "Agents")
    expect(page).to_have_url(f"/active/agents?project={busy.id}&range=7d&tz=Asia%2FTokyo")


def test_an_engineer_follows_an_alert_on_a_phone_and_resolves_the_issue(page, busy):
    page.set_viewport_size({"width": 360, "height": 740})
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"/failures/{busy.issue}?project={busy.id}")
    page.get_by_label("Token").fill(busy.token("usage", "triage"))
    page.keyboard.press("Enter")

    click(page, "button", "Copy")
    expect(page.get_by_role("button", name="Copied")).to_be_attached()
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == f"meterline locate {busy.issue} --project={busy.id} FILE"
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    click(page, "button", "Resolve")
    expect(page.get_by_role("button", name="Reopen")).to_be_visible()
    assert busy.failures(fingerprint=busy.issue)["issues"][0]["state"] == "resolved"

    click(page, "link", "Failures")
    expect(page.locator(".what b")).to_have_text(["RateLimitError"])
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    click(page, "button", "Menu")
    click(page, "button", "Sign out")
    expect(page).to_have_url("/sign-in")


def test_an_owner_prices_an_unpriced_model_and_makes_a_token(page, project):
    project.send(usage(provider="acme", model="m"))
    open_as(page, project, "admin", at="/settings/prices")
    click(page, "link", "Set a price")
    page.wait_for_url(re.compile("model=m"))
    page.get_by_role("spinbutton", name="Input tokens").fill("3")
    click(page, "button", "Save price")
    click(page, "button", "Reprice this range…")
    expect(page.get_by_text("Calls that would change")).to_be_visible()
    assert project.report("cost")["totals"]["unpriced_calls"] == 1
    click(page, "button", "Reprice 1 call")
    expect(page.get_by_role("heading", level=1)).to_have_text("Repriced")
    assert project.report("cost")["totals"]["cost"] == "0.003"

    click(page, "link", "Tokens")
    page.get_by_label("Name").fill(MARKUP)
    page.get_by_label("See money").check()
    click(page, "button", "Create token")
    token = page.locator(".copyable code").inner_text()
    ok(project.get("/usage", token, report="cost"))
    click(page, "button", f"Revoke {MARKUP}")
    expect(page.locator("tbody tr")).to_have_count(1)
    assert project.get("/usage", token, report="cost").status_code == 401


def test_a_page_is_usable_when_its_chart_and_slow_parts_fail(page, busy):
    page.route(re.compile("plotly|/parts/"), lambda route: route.abort())
    open_as(page, busy, "billing")
    expect(page.locator(".plot")).to_contain_text("could not be loaded")
    expect(page.locator(".later")).to_contain_text("could not be loaded")
    expect(page.locator(".stats")).to_contain_text("$42.20")


def test_the_theme_follows_the_system_until_one_is_chosen(page, project):
    page.emulate_media(color_scheme="dark")
    open_as(page, project, "usage")
    expect(page.locator("body")).to_have_css("background-color", "rgb(16, 17, 23)")
    click(page, "button", "Light / dark")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(247, 248, 250)")


def test_the_cost_of_a_call_is_in_sight_on_a_laptop(page, project):
    project.send(
        usage(
            event_id="e" * 60,
            participant_name="someone.with.a.long.name@research.example.com",
            usage={"input_tokens": 123_457, "cache_read_tokens": 123_457, "output_tokens": 7},
        )
    )
    page.set_viewport_size({"width": 1280, "height": 720})
    open_as(page, project, "billing", at="/calls")
    expect(page.get_by_text("$0.2593297", exact=True)).to_be_in_viewport(ratio=1)
