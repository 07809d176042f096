"""A model with round prices, and short ways to price and call it."""

from tests.service import T0, ok, usage

M = {"provider": "acme", "model": "m"}


def entry(**per_million):
    return M | {"per_million": per_million}


def set_book(project, *prices, **rest):
    return ok(project.request("PUT", "/prices", json={"prices": prices} | rest))


def call(at=T0, tokens=1_000_000, **fields):
    """Costs what the book asks for a million input tokens."""
    return usage(at, **M | {"usage": {"input_tokens": tokens}} | fields)


def paid(cost, at=T0, **fields):
    return usage(at, cost=cost, **fields)


def reprice(project, start="2020-01-01", **body):
    return ok(project.request("POST", "/reprice", json={"start": start} | body))


def published(prices):
    """List prices for the model, as genai-prices publishes them."""
    model = {"id": "m", "match": {"equals": "m"}, "prices": prices}
    return [{"id": "acme", "name": "Acme", "api_pattern": "acme", "models": [model]}]
