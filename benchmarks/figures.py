"""What a benchmark reports."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str
    """A unit that ends in "/s" is a rate, where more is better; for the others less is."""
    baseline: float | None = None
    baseline_name: str = ""
    target: str = ""

    @property
    def ratio(self) -> float | None:
        """How many times better than the baseline."""
        if self.baseline is None:
            return None
        return (
            self.value / self.baseline if self.unit.endswith("/s") else self.baseline / self.value
        )
