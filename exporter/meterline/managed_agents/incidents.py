"""Failures: session errors, failed tools and denied permissions, as allowlisted facts."""

from dataclasses import replace

from meterline.diagnostics.classes import UNRECOGNISED
from meterline.diagnostics.codes import known_code
from meterline.managed_agents.entries import PROVIDER, Entry, WireEvent
from meterline.providers.fields import NO_FIELDS, fields
from meterline.recent import Recent
from meterline.vocabulary import Category, Outcome

TOOL_USES = ("agent.tool_use", "agent.mcp_tool_use", "agent.custom_tool_use")
# Each answer to a tool use, and its field that names the use.
TOOL_ANSWERS = {
    "agent.tool_result": "tool_use_id",
    "user.tool_result": "tool_use_id",
    "user.tool_confirmation": "tool_use_id",
    "agent.mcp_tool_result": "mcp_tool_use_id",
    "user.custom_tool_result": "custom_tool_use_id",
}
ERRORS = ("session.error", "workflow_run.error")

_MODEL_OPERATION = "anthropic.managed_agents"
# These are always marked as retrying, though the session goes on without the thing that failed.
_SKIPPED_INPUTS = {
    "anthropic.repository": ("repository_",),
    "anthropic.media": ("media_", "image_", "file_"),
}


class Incidents:
    """Reads one session's entries in order.

    A child's tool use that needs the client is also posted to the primary thread. That copy
    counts only with `whole_history`, where the child's own is known to be missing.
    """

    def __init__(self, *, whole_history: bool) -> None:
        self._whole_history = whole_history
        self._open_tools: Recent[tuple[Entry, str]] = Recent()
        self._retried: dict[str | None, str | None] = {}

    def read(self, entry: Entry) -> WireEvent | None:
        if entry.type in TOOL_USES:
            return self._tool_use(entry)
        if entry.type in TOOL_ANSWERS:
            return self._tool_answer(entry)
        if entry.type in ERRORS:
            return self._error(entry)
        if entry.type == "session.status_idle":
            self._retried.clear()
        succeeded = entry.type == "span.model_request_end" and not entry.body.get("is_error")
        if succeeded and entry.thread_id in self._retried:
            return _model_failure(entry, "recovered", self._retried.pop(entry.thread_id))
        return None

    def _tool_use(self, use: Entry) -> WireEvent | None:
        cross_posted = use.thread_id is None and use.body.get("session_thread_id")
        if cross_posted and not self._whole_history:
            return None
        operation = use.agent.tool_operation(use.body)
        if use.body.get("evaluated_permission") != "deny":
            self._open_tools[use.id] = replace(use, body=NO_FIELDS), operation
            return None
        # The error result that follows a denial finds no open use, so it is not a failure too.
        verdict = fields(fields(use.body.get("evaluation")).get("evaluated_permission"))
        return _failure(use, "tool", operation, "rejected", known_code(verdict.get("reason_code")))

    def _tool_answer(self, answer: Entry) -> WireEvent | None:
        denied = answer.body.get("result") == "deny"
        if answer.type == "user.tool_confirmation" and not denied:
            return None
        opened = self._open_tools.pop(answer.body.get(TOOL_ANSWERS[answer.type]), None)
        if opened is None or not (denied or answer.body.get("is_error")):
            return None
        use, operation = opened
        return _failure(use, "tool", operation, "rejected" if denied else "failed", None)

    def _error(self, entry: Entry) -> WireEvent:
        error = fields(entry.body.get("error"))
        code = known_code(error.get("type"))
        retrying = fields(error.get("retry_status")).get("type") == "retrying"
        outcome: Outcome = "retry" if retrying else "failed"
        if entry.type == "workflow_run.error":
            return _failure(entry, "tool", "anthropic.workflow", "failed", code)
        if server := error.get("mcp_server_name"):
            return _failure(entry, "tool", entry.agent.mcp_toolkit(server), outcome, code)
        for operation, prefixes in _SKIPPED_INPUTS.items():
            if code and code.startswith(prefixes):
                return _failure(entry, "tool", operation, "failed", code)
        if code == "credential_host_unreachable_error":
            return _failure(entry, "tool", "anthropic.credential", outcome, code)
        if retrying:
            self._retried[entry.thread_id] = code
        else:
            self._retried.pop(entry.thread_id, None)
        return _model_failure(entry, outcome, code)


def _failure(
    entry: Entry, category: Category, operation: str, outcome: Outcome, code: str | None
) -> WireEvent:
    return entry.wire_event(
        "failure",
        type="failure",
        category=category,
        operation=operation,
        outcome=outcome,
        error_class=UNRECOGNISED,
        error_code=code,
    )


def _model_failure(entry: Entry, outcome: Outcome, code: str | None) -> WireEvent:
    failure = _failure(entry, "llm", _MODEL_OPERATION, outcome, code)
    return failure | {"provider": PROVIDER, "model": entry.agent.model}
