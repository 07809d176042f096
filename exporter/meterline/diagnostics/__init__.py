"""Reduces an error to the few structured facts that may be recorded."""

from meterline.diagnostics.diagnosis import Diagnosis, allowlisted, diagnose, is_failure
from meterline.diagnostics.frames import Source

__all__ = ["Diagnosis", "Source", "allowlisted", "diagnose", "is_failure"]
