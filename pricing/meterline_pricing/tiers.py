"""Service tiers."""

STANDARD = "standard"
_STANDARD_SPELLINGS = frozenset({"", "auto", "default", "on_demand"})


def canonical_tier(spelling: str | None) -> str:
    lowered = (spelling or "").strip().lower()
    return STANDARD if lowered in _STANDARD_SPELLINGS else lowered
