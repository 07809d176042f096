"""Loads newer list prices for the whole instance."""

from pydantic import ValidationError

from meterline_pricing.book import PriceBook
from meterline_pricing.list_prices import ListPrices, parse_list_prices
from meterline_pricing.pricer import Pricer
from meterline_reports.errors import InvalidError
from meterline_store.clock import now_ms, now_us
from meterline_store.connection import Store


def load_list_prices(store: Store, published: bytes) -> None:
    """Raises InvalidError unless it is the JSON that genai-prices publishes."""
    try:
        text = published.decode("utf-8-sig")
        _try_out(parse_list_prices(text))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        raise InvalidError(f"providers.{place}: {first['msg']}") from None
    except (ValueError, RecursionError) as error:
        raise InvalidError(f"not a genai-prices list: {error}") from None
    store.insert("list_prices", [{"version": now_us(), "prices": text}])


def _try_out(prices: ListPrices) -> None:
    """A fault that parsing misses, such as a broken pattern, would otherwise stop all ingest."""
    pricer, models = Pricer(prices, PriceBook()), prices.models()
    unlisted = {(provider, "no-such-model") for provider, _ in models}
    for provider, model in (*models, *unlisted):
        try:
            pricer.schedule(provider, model, None, None, None).steps(now_ms())
        except Exception as error:
            raise InvalidError(f"{provider}/{model} cannot be priced: {error}") from None
