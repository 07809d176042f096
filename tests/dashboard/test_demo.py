from datetime import UTC, datetime, timedelta

from tests.command import Running
from tests.service import ok


def test_the_demo_signs_a_visitor_in_and_can_be_started_again(tmp_path, visit):
    past = {"end": datetime.now(UTC) - timedelta(minutes=1)}
    totals = []
    for start in ("first", "second"):
        with Running("demo", "--data", tmp_path, "--port", 0) as demo:
            link = next(line.strip() for line in demo.process.stdout if "/sign-in" in line)
            token = (tmp_path / "demo" / "admin-token").read_text().strip()
            project = demo.project("demo")
            visitor = visit(project, demo.url)
            assert "have usage with no price" in visitor.http.get(link).text
            totals.append(ok(project.get("/usage", token, report="cost", **past))["totals"])
            issues = ok(project.get("/agents/failures", token))["issues"]
            states = {issue["state"] for issue in issues}
            if start == "second":
                assert "resolved" not in states, "a visitor's change stands"
                continue
            assert states == {"open", "regressed", "resolved", "ignored"}
            assert "Sales team team = sales" in visitor.read("/settings/budgets")
            for issue in issues:
                if issue["state"] == "resolved":
                    visitor.post(f"/failures/{issue['fingerprint']}", state="open")
    assert totals[0] == totals[1]
