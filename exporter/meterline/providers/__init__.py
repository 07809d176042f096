"""Reads what a provider's response says was billed, as disjoint usage types."""

from meterline.providers.billed_call import BilledCall
from meterline.providers.response import read_response

__all__ = ["BilledCall", "read_response"]
