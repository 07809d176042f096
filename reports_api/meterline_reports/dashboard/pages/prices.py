"""Settings: unpriced models, the price book, and pricing stored calls again."""

from collections import defaultdict
from datetime import date, datetime, time
from typing import Annotated, Literal

from fastapi import Form, Response

from meterline_pricing.book import EPOCH, Price, PriceBook, in_force
from meterline_pricing.tiers import STANDARD
from meterline_pricing.usage_types import is_tokens
from meterline_reports.dashboard.rendering import page_router, redirect, render
from meterline_reports.dashboard.tables import PageNumber, one_page
from meterline_reports.dashboard.view import Viewing
from meterline_reports.dashboard.viewer import OWN_FORM
from meterline_reports.errors import ConflictError, RefusalError
from meterline_reports.finance.prices.books import read_book, write_book
from meterline_reports.finance.prices.repricing import RepriceRequest, run_reprice
from meterline_reports.finance.unpriced import UnpricedLine, unpriced_usage
from meterline_reports.usage.filters import UsageFilters

_PATH = "/settings/prices"
_COMMON_TYPES = ("input_tokens", "output_tokens", "cache_read_tokens", "")

router = page_router()


@router.get(_PATH)
def list_prices(
    view: Viewing,
    provider: str = "",
    model: str = "",
    tier: str = STANDARD,
    saved: bool = False,
    page: PageNumber = 1,
) -> Response:
    """`provider`, `model` and `tier` fill in the form."""
    view.require("billing")
    book = read_book(view.store, view.project)
    unpriced: dict[tuple[str, str, str], list[UnpricedLine]] = defaultdict(list)
    for line in unpriced_usage(view.store, view.project, UsageFilters(**view.window)).unpriced:
        unpriced[line.provider, line.model, line.service_tier].append(line)
    missing = [line.usage_type for line in unpriced.get((provider, model, tier), [])]
    return render(
        "settings/prices",
        view=view,
        book=book,
        table=one_page(book.prices, page),
        unpriced=list(unpriced.values()),
        draft={"provider": provider, "model": model, "tier": tier},
        usage_types=missing or _COMMON_TYPES,
        saved=saved,
    )


@router.post(_PATH, dependencies=OWN_FORM)
def save_price(
    view: Viewing,
    provider: Annotated[str, Form()],
    model: Annotated[str, Form()],
    usage_type: Annotated[list[str], Form()],
    rate: Annotated[list[str], Form()],
    tier: Annotated[str, Form()] = STANDARD,
    first_day: Annotated[date | None, Form()] = None,
) -> Response:
    view.require("pricing")
    rates = {name.strip(): amount for name, amount in zip(usage_type, rate, strict=False) if amount}
    if not rates:
        raise RefusalError("give at least one rate")
    start = datetime.combine(first_day, time(), view.zone) if first_day else EPOCH
    given = Price.model_validate(
        {
            "provider": provider.strip(),
            "model": model.strip(),
            "service_tier": tier.strip(),
            "from": start,
            "per_million": {name: rates[name] for name in rates if is_tokens(name)},
            "per_unit": {name: rates[name] for name in rates if not is_tokens(name)},
        }
    )
    book = read_book(view.store, view.project)
    prices = _amended(book.prices, given, start if first_day else view.now)
    write_book(view.store, view.project, _with_prices(book, prices), view.grant.name)
    return redirect(view.link(_PATH, saved=1))


@router.post(f"{_PATH}/remove", dependencies=OWN_FORM)
def remove_price(
    view: Viewing, version: Annotated[int, Form()], place: Annotated[int, Form(ge=0)]
) -> Response:
    view.require("pricing")
    book = read_book(view.store, view.project)
    if version != book.version:
        raise ConflictError("someone has changed the price book; reload it and try again")
    prices = book.prices[:place] + book.prices[place + 1 :]
    write_book(view.store, view.project, _with_prices(book, prices), view.grant.name)
    return redirect(view.link(_PATH, saved=1))


@router.post(f"{_PATH}/reprice", dependencies=OWN_FORM)
def reprice(view: Viewing, step: Annotated[Literal["preview", "apply"], Form()]) -> Response:
    view.require("pricing")
    request = RepriceRequest(**view.window, dry_run=step == "preview")
    result = run_reprice(view.store, view.project, request)
    return render("settings/reprice", view=view, result=result, applied=step == "apply")


def _amended(prices: list[Price], given: Price, at: datetime) -> list[Price]:
    """The rates that were not given stay as they are in the entry that is in force `at`."""
    kind = given.model_key, given.service_tier, 0
    alike = [p for p in prices if (p.model_key, p.service_tier, p.above_prompt_tokens) == kind]
    if (old := in_force(alike, at)) is None:
        return [*prices, given]
    new = given.model_dump()
    new["from"] = max(old.start, given.start)
    for unit in ("per_million", "per_unit"):
        new[unit] |= {k: v for k, v in getattr(old, unit).items() if k not in given.rates}
    kept = [price for price in prices if price is not old or old.start < given.start]
    return [*kept, Price.model_validate(new)]


def _with_prices(book: PriceBook, prices: list[Price]) -> PriceBook:
    return PriceBook(prices=prices, discounts=book.discounts, surcharges=book.surcharges)
