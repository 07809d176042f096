"""Record the usage, activity and failures of LLM agents."""

from meterline.diagnostics import Diagnosis, diagnose
from meterline.exporter import Exporter
from meterline.guardrail import Attempt, Guardrail
from meterline.session import Participant, Session
from meterline.turn import Turn

__all__ = [
    "Attempt",
    "Diagnosis",
    "Exporter",
    "Guardrail",
    "Participant",
    "Session",
    "Turn",
    "diagnose",
]
