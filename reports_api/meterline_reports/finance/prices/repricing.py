"""The question and the answer of `POST /reprice`."""

from collections import deque
from collections.abc import Iterator

from pydantic import BaseModel, Field, StrictBool

from meterline_pricing.money import dollars
from meterline_reports.errors import Problem, as_refusal
from meterline_reports.usage.models import Money
from meterline_reports.windows import IsoTime, WindowQuery
from meterline_store.connection import Store, StoreError
from meterline_store.reprice import Repricing, reprice


class RepriceRequest(WindowQuery):
    start: IsoTime = Field(description="ISO 8601; without an offset, read in `tz`")
    dry_run: StrictBool = False
    progress: StrictBool = Field(
        False, description="Answer in JSON Lines: the totals so far, with `progress` from 0 to 1"
    )


class Repriced(BaseModel):
    calls_changed: int
    cost_before: Money = Field(description="Of all the window's calls")
    cost_after: Money


class RepriceProgress(Repriced):
    progress: float
    done: bool


def run_reprice(store: Store, project: str, request: RepriceRequest) -> Repriced:
    return _show(deque(_steps(store, project, request), maxlen=1)[0])


def reprice_lines(store: Store, project: str, request: RepriceRequest) -> Iterator[str]:
    """The last line is the one that is `done`, or else a problem."""
    steps = _steps(store, project, request)

    def lines() -> Iterator[BaseModel]:
        try:
            for run in steps:
                yield RepriceProgress(**dict(_show(run)), progress=run.progress, done=run.done)
        except StoreError as error:
            yield Problem(detail=str(as_refusal(error)))

    return (f"{line.model_dump_json()}\n" for line in lines())


def _steps(store: Store, project: str, request: RepriceRequest) -> Iterator[Repricing]:
    window = request.window(0)
    return reprice(store, project, window.start, window.end, dry_run=request.dry_run)


def _show(run: Repricing) -> Repriced:
    return Repriced(
        calls_changed=run.calls_changed,
        cost_before=dollars(run.cost_before),
        cost_after=dollars(run.cost_after),
    )
