"""Models that are being called and have no price."""

from collections import defaultdict
from collections.abc import Iterator

from meterline_reports.alerts.history import LATENESS, PROMPT
from meterline_reports.alerts.signals import LIVE, Signal, page
from meterline_reports.finance.unpriced import unpriced_usage
from meterline_reports.usage.filters import UsageFilters
from meterline_store.clock import DAY, from_ms
from meterline_store.connection import Store
from meterline_store.datasets import USAGE
from meterline_store.versions import written_ms_sql


class UnpricedModels:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._signalled: dict[tuple[str, str, str], tuple[int, int]] = {}

    def __call__(self, since: int, now: int) -> Iterator[list[Signal]]:
        rows = self._store.rows(
            f"""
            SELECT project_id, provider, model, max({written_ms_sql()}) AS arrived,
                max({LATENESS} <= {PROMPT}) AS prompt
            FROM {USAGE.events}
            WHERE timestamp >= fromUnixTimestamp64Milli({{since:Int64}}) AND unpriced
                AND {LATENESS} <= {LIVE}
            GROUP BY project_id, provider, model
            """,
            {"since": since},
        )
        # What an import brought was not told, so a model is signalled again when it may be live.
        found = {}
        new: dict[str, dict[tuple[str, str], int]] = defaultdict(dict)
        for row in rows:
            project, provider, model = key = row["project_id"], row["provider"], row["model"]
            found[key] = row["prompt"], row["arrived"] // LIVE
            if found[key] != self._signalled.get(key):
                new[project][provider, model] = row["arrived"]
        for project, models in new.items():
            yield list(self._signals(project, models, since, now))
        self._signalled = found

    def _signals(
        self, project: str, models: dict[tuple[str, str], int], since: int, now: int
    ) -> Iterator[Signal]:
        window = UsageFilters(start=from_ms(since).isoformat(), end=from_ms(now + DAY).isoformat())
        missing: dict[tuple[str, str], set[str]] = defaultdict(set)
        for line in unpriced_usage(self._store, project, window).unpriced:
            missing[line.provider, line.model].add(line.usage_type)
        for provider, model in sorted(models.keys() & missing.keys()):
            yield Signal(
                project,
                "unpriced_model",
                f"{provider}/{model}",
                models[provider, model],
                f"Unpriced model: calls to {model} at {provider} are missing from costs",
                page("/settings/prices", project),
                {"No price for": ", ".join(sorted(missing[provider, model]))},
            )
