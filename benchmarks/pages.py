"""The dashboard's pages in Chromium, on the reports' data."""

import statistics

from benchmarks.figures import Figure
from benchmarks.timing import seconds
from benchmarks.traffic import PROJECT
from tests.chromium import chromium, chromium_path
from tests.service import ADMIN_TOKEN

PAGES = """
    / /cost /cost?agent=agent-0 /usage /usage?agent=agent-0 /calls?agent=agent-0 /active/agents
    /active/users /active/participants /failures /failures?range=30d /failures/FINGERPRINT
    /settings/budgets /settings/prices /settings/tokens
"""


def run(server):
    """Usable is when the tables and controls are there. Charts and some panels follow."""
    if chromium_path() is None:
        return []
    issue = server.project(PROJECT).failures()["issues"][0]["fingerprint"]
    with chromium() as browser:
        page = browser.new_page(base_url=server.url)
        page.goto("/sign-in")
        page.fill("[name=token]", ADMIN_TOKEN)
        page.press("[name=token]", "Enter")
        page.wait_for_load_state("networkidle")

        def visit(path):
            assert page.goto(path.replace("FINGERPRINT", issue), wait_until="domcontentloaded").ok

        def usable_ms(path):
            taken = seconds(lambda: visit(path))
            page.wait_for_load_state("networkidle")
            return 1000 * taken

        return [
            Figure(
                f"Page {path}",
                statistics.median(map(usable_ms, [path] * 3)),
                "ms",
                target="1,000 ms",
            )
            for path in PAGES.split()
        ]
