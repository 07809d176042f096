"""Facts split by usage type: one row for each line, with the same measures as a whole fact."""

from collections.abc import Collection, Sequence

from meterline_store.rollups.facts import Facts, Subquery

# Each measure of a line, from the arrays that ARRAY JOIN walks.
_MEASURES = {
    "calls": ("each_line_calls", "line_calls"),
    "unpriced_calls": ("each_line_unpriced_calls", "line_unpriced_calls"),
    "quantity": ("each_line_quantities", "line_quantities"),
    "total_tokens": (
        "toUInt128(each_line_quantities) * endsWith(usage_type, '_tokens')",
        "line_quantities",
    ),
    "cost": ("each_line_costs", "line_costs"),
    "below_list": ("each_line_below_list", "line_below_list"),
    "line_types": ("[usage_type]", "line_types"),
    "line_quantities": ("[each_line_quantities]", "line_quantities"),
}


def select_lines(
    facts: Facts, dimensions: Collection[str], measures: Collection[str], edges: Sequence[int] = ()
) -> Subquery:
    """As `Facts.select`, with a `usage_type` column, and `quantity` among the measures."""
    arrays = sorted({"line_types", *(_MEASURES[name][1] for name in measures)})
    whole = facts.select(dimensions, arrays, edges)
    kept = ", ".join(["moment", *dimensions])
    return Subquery(
        f"""(
        SELECT {kept}, usage_type, {", ".join(f"{_MEASURES[m][0]} AS {m}" for m in measures)}
        FROM (
            SELECT {kept}, each_line_types AS usage_type, {", ".join(f"each_{a}" for a in arrays)}
            FROM {whole.sql} ARRAY JOIN {", ".join(f"{a} AS each_{a}" for a in arrays)}
        ))""",
        whole.parameters,
    )
