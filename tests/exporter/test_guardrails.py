import asyncio
from contextlib import nullcontext

import pytest

from meterline import Exporter


def run(check, verdicts):
    for attempt, verdict in zip(check, verdicts, strict=True):
        with attempt:
            attempt.record_usage("openai", "gpt-6.1-sol", {"input_tokens": 500})
            if verdict == "reject":
                attempt.reject()
            elif verdict != "allow":
                raise verdict


@pytest.mark.parametrize(
    ("verdicts", "pass_on_error", "outcomes"),
    [
        (["allow"], False, []),
        (["reject"], False, [("rejected", None)]),
        ([OSError, "allow"], False, [("retry", "OSError"), ("recovered", "OSError")]),
        ([OSError, "reject"], False, [("retry", "OSError"), ("rejected", None)]),
        ([OSError, TimeoutError], False, [("retry", "OSError"), ("failed", "TimeoutError")]),
        ([OSError, KeyError], True, [("retry", "OSError"), ("passed_on_error", "KeyError")]),
    ],
)
def test_each_attempt_is_billed_and_has_its_outcome(turn, sent, verdicts, pass_on_error, outcomes):
    check = turn.guardrail("no_pii", "output", attempts=2, pass_on_error=pass_on_error)

    with pytest.raises(TimeoutError) if TimeoutError in verdicts else nullcontext():
        run(check, verdicts)

    assert check.rejected == ("reject" in verdicts)
    rule = {"team": "sales", "guardrail.name": "no_pii", "guardrail.stage": "output"}
    assert [event["annotations"] for event in sent("usage")] == [
        rule | {"guardrail.attempt": str(n + 1)} for n in range(len(verdicts))
    ]
    failures = sent("failure")
    assert [(event["outcome"], event.get("error_class")) for event in failures] == outcomes
    assert [(event["operation"], event["guardrail"]) for event in failures] == [
        ("no_pii", {"name": "no_pii", "stage": "output", "attempt": n + 1})
        for n in range(len(outcomes))
    ]


def test_a_cancelled_check_is_neither_retried_nor_passed(turn, sent):
    check = turn.guardrail("no_pii", "input", attempts=3, pass_on_error=True)

    with pytest.raises(asyncio.CancelledError):
        run(check, [asyncio.CancelledError])

    assert (len(sent("usage")), sent("failure")) == (1, [])


def test_an_exception_that_acts_on_a_rejection_gets_through(turn, sent):
    with pytest.raises(PermissionError):
        for attempt in turn.guardrail("no_pii", "tool_input", attempts=3, pass_on_error=True):
            with attempt:
                attempt.reject()
                raise PermissionError

    assert [event["outcome"] for event in sent("failure")] == ["rejected"]


def test_a_blocked_answer_stays_in_the_spend(service, project):
    with Exporter(project.id, url=service.url, token=project.token("ingest")) as exporter:
        turn = exporter.session("a1").turn()
        turn.record_usage("openai", "gpt-6.1-sol", {"output_tokens": 1000})
        run(turn.guardrail("no_pii", "output", attempts=2), [TimeoutError, "reject"])
        assert exporter.flush(30)

    guarded = project.report("cost", annotations='{"guardrail.name": "no_pii"}')
    assert (project.report("cost")["totals"]["cost"], guarded["totals"]["cost"]) == (
        "0.012",
        "0.002",
    )
    assert sorted(event["outcome"] for event in project.failures()["events"]) == [
        "rejected",
        "retry",
    ]
