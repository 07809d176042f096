"""Models that are being called and have no price."""

from collections import defaultdict
from collections.abc import Iterator

from meterline_reports.alerts.detectors.traffic import arrival
from meterline_reports.alerts.signals import LIVE, Signal, page
from meterline_reports.finance.unpriced import unpriced_usage
from meterline_reports.usage.filters import UsageFilters
from meterline_store.clock import DAY, from_ms
from meterline_store.connection import Store
from meterline_store.datasets import USAGE


class UnpricedModels:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._signalled: set[tuple[str, str, str]] = set()

    def __call__(self, since: int, now: int) -> Iterator[list[Signal]]:
        rows = self._store.rows(
            f"""
            SELECT project_id, provider, model, max({arrival("version")}) AS arrived
            FROM {USAGE.events}
            WHERE timestamp >= fromUnixTimestamp64Milli({{since:Int64}}) AND unpriced
                AND {arrival("version")} BETWEEN 0 AND toUnixTimestamp64Milli(timestamp) + {LIVE}
            GROUP BY project_id, provider, model
            """,
            {"since": since},
        )
        found = {(row["project_id"], row["provider"], row["model"]): row["arrived"] for row in rows}
        new: dict[str, dict[tuple[str, str], int]] = defaultdict(dict)
        for project, provider, model in found.keys() - self._signalled:
            new[project][provider, model] = found[project, provider, model]
        for project, models in new.items():
            yield list(self._signals(project, models, since, now))
        self._signalled = set(found)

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
