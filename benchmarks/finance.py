"""Exports, statements, budgets, repricing and erasure, on the reports' data."""

from datetime import UTC, datetime, timedelta

from benchmarks.figures import Figure
from benchmarks.timing import median_ms, seconds
from benchmarks.traffic import PROJECT
from tests.service import ok


def run(server, calls):
    project = server.project(PROJECT)
    start = datetime.now(UTC) - timedelta(days=31)
    budget = ok(project.request("POST", "/budgets", json={"name": "all", "amount": "1000"}))
    reads = {
        "A budget's poll": (f"/budgets/{budget['id']}", {}),
        "A month's statement by team": (
            f"/statements/{start + timedelta(days=15):%Y-%m}",
            {"group_by": "annotation:team"},
        ),
        "Savings by agent": ("/savings", {}),
        "Unpriced usage": ("/unpriced", {}),
        "An agent's costliest calls": ("/calls", {"agent": "agent-0"}),
        **{
            f"Export of cost by agent and day, {name}": (
                "/usage",
                {"report": "cost_by_agent", "interval": "day", "format": name},
            )
            for name in ("csv", "parquet", "xlsx", "focus")
        },
    }
    figures = [
        Figure(
            what, median_ms(lambda r=read: project.get(r[0], **r[1]).raise_for_status(), 5), "ms"
        )
        for what, read in reads.items()
    ]

    files = []
    query = {"report": "cost", "group_by": "session,usage_type", "format": "csv"}
    taken = seconds(lambda: files.append(project.get("/usage", **query).raise_for_status()))
    rows = files.pop().content.count(b"\n") - 1
    figures.append(Figure(f"Export of {rows:,} rows by session, csv", rows / taken, "rows/s"))

    book = {"discounts": [{"provider": "anthropic", "percent": "10"}]}
    ok(project.request("PUT", "/prices", json=book))
    for what, dry_run in (
        ("Reprice, dry run", True),
        ("Reprice, changing two calls in five", False),
    ):
        body = {"start": start.isoformat(), "dry_run": dry_run}
        taken = seconds(lambda body=body: ok(project.request("POST", "/reprice", json=body)))
        figures.append(Figure(what, calls / taken, "calls/s"))

    person = {"participant_name": "user7@example.com"}
    taken = seconds(lambda: ok(project.request("POST", "/erasures", json=person)))
    return [*figures, Figure("Erasure of a daily user", taken, "s")]
