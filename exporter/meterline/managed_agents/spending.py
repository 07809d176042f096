"""Usage: each model request, and what only the session's cumulative snapshots tell."""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime

from meterline.managed_agents.entries import PROVIDER, Entry, WireEvent
from meterline.providers.anthropic import message_usage, served_call
from meterline.providers.billed_call import Usage, add, billed_call
from meterline.providers.fields import Fields, fields

REQUEST = "span.model_request_end"
SNAPSHOT = "session.usage"
STATUSES = ("session.status_running", "session.status_idle", "session.status_terminated")

_COMPARED = ("input_tokens", "cache_read_tokens", "output_tokens")
_TOKENS = (*_COMPARED, "cache_write_tokens")


class Spending:
    """Reads one session's entries in order, each once.

    Searches and runtime are the growth from one snapshot to the next, so a reader that missed a
    snapshot would count its share again. Without `whole_history`, growth is recorded only when
    the entries since the last snapshot are one turn that explains the growth in tokens.
    """

    def __init__(self, *, whole_history: bool) -> None:
        self._whole_history = whole_history
        self._stated: Counter[str] = Counter()
        self._stated_at = datetime.min.replace(tzinfo=UTC)
        self._recorded: Counter[str] = Counter()
        self._since_snapshot: Counter[str] = Counter()
        self._at_rest = False

    def read(self, entry: Entry) -> list[WireEvent]:
        if entry.type == REQUEST:
            return self._request(entry)
        if entry.thread_id is not None or entry.at < self._stated_at:
            return []
        if entry.type == SNAPSHOT:
            return self._snapshot(entry) + self._remainder(entry)
        if entry.type in STATUSES:
            self._since_snapshot[entry.type] += 1
            self._at_rest = entry.type != "session.status_running"
            return self._remainder(entry)
        return []

    def close(self, final: Entry) -> list[WireEvent]:
        """What a finished session's own usage adds to its last snapshot."""
        self._at_rest = True
        return self._snapshot(final) + self._remainder(final)

    def _request(self, entry: Entry) -> list[WireEvent]:
        counts = fields(entry.body.get("model_usage"))
        usage = message_usage(counts)
        if entry.at >= self._stated_at:
            self._since_snapshot.update(_whole(usage))
        return self._tokens(entry, usage, counts.get("speed"))

    def _snapshot(self, entry: Entry) -> list[WireEvent]:
        growth = _cumulative(fields(entry.body.get("usage"))) - self._stated
        seen, self._since_snapshot = self._since_snapshot, Counter()
        self._stated += growth
        self._stated_at = entry.at
        unbroken = all(seen[name] == growth[name] for name in _COMPARED) and all(
            seen[status] <= 1 for status in STATUSES
        )
        usage: Usage = {}
        add(usage, "web_searches", growth["web_searches"])
        add(usage, "runtime_seconds", growth["runtime_ms"] / 1000)
        if not usage or not (unbroken or self._whole_history):
            return []
        return [entry.usage_event("session", billed_call(PROVIDER, entry.agent.model, usage))]

    def _remainder(self, entry: Entry) -> list[WireEvent]:
        """The session's tokens that no request showed, once no request can be under way."""
        if not (self._whole_history and self._at_rest):
            return []
        missing = self._stated - self._recorded
        usage: Usage = {name: missing[name] for name in _TOKENS if missing[name]}
        return self._tokens(entry, usage, entry.agent.speed)

    def _tokens(self, entry: Entry, usage: Usage, speed: str | None) -> list[WireEvent]:
        if not usage:
            return []
        self._recorded.update(_whole(usage))
        terms = {"speed": speed, "inference_geo": entry.agent.inference_geo}
        return [entry.usage_event("tokens", served_call(terms, PROVIDER, entry.agent.model, usage))]


def _cumulative(snapshot: Fields) -> Counter[str]:
    stated = _whole(message_usage(snapshot))
    stated["runtime_ms"] = round((snapshot.get("active_seconds") or 0) * 1000)
    return stated


def _whole(usage: Mapping[str, float]) -> Counter[str]:
    """Counts that compare between requests and snapshots. Only the latter give cache lifetimes."""
    counts = Counter({name: int(quantity) for name, quantity in usage.items()})
    counts["cache_write_tokens"] += counts.pop("cache_write_1h_tokens", 0)
    return counts
