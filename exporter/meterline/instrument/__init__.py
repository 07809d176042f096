"""Records what a provider's client and a tool's function do, without a change to their callers."""

from meterline.instrument.clients import Client, Instrumenter
from meterline.instrument.tools import Tool, watched_tool

__all__ = ["Client", "Instrumenter", "Tool", "watched_tool"]
