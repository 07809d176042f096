"""The worker's part in alerts."""

from functools import partial

from meterline_reports.alerts.detectors.budgets import Budgets
from meterline_reports.alerts.detectors.issues import broken_issues
from meterline_reports.alerts.detectors.losses import lost_events
from meterline_reports.alerts.detectors.silence import Silence
from meterline_reports.alerts.detectors.surges import SPEND_JUMPS, SPIKES, Surges
from meterline_reports.alerts.detectors.unpriced import UnpricedModels
from meterline_reports.alerts.raising import Raiser
from meterline_reports.alerts.sending import send_due
from meterline_reports.alerts.watch import Watch
from meterline_store.connection import Store
from meterline_store.datasets import FAILURES, USAGE
from meterline_store.jobs import Job


def alert_jobs(store: Store, public_url: str) -> list[Job]:
    watch = partial(Watch, store, Raiser(store, public_url))
    issues = watch(lambda s: partial(broken_issues, s), ["failure_issues"])
    losses = watch(lambda s: partial(lost_events, s), ["dropped_events", "rejections"])
    return [
        Job("issue-alerts", 1, issues.run),
        Job("spike-alerts", 4, watch(partial(Surges, SPIKES), [FAILURES.events]).run),
        Job("spend-alerts", 5, watch(partial(Surges, SPEND_JUMPS), [USAGE.events]).run),
        Job("budget-alerts", 5, watch(Budgets, [USAGE.events], ["budgets"]).run),
        Job("unpriced-alerts", 5, watch(UnpricedModels, [USAGE.events]).run),
        Job("loss-alerts", 5, losses.run),
        Job("silence-alerts", 30, watch(Silence, []).run),
        Job("alert-deliveries", 1, partial(send_due, store)),
    ]
