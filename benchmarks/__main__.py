"""Runs the benchmarks, and prints each one's figures as a Markdown table."""

import argparse
import importlib
import os
import random

from benchmarks.figures import Figure

NAMES = ("startup", "recording", "ingest", "otlp", "reports", "alerts")


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _row(figure: Figure) -> str:
    beside = ratio = ""
    if figure.baseline is not None:
        beside = f"{figure.baseline_name}: {_number(figure.baseline)}"
        ratio = _number(round(figure.ratio, 2))
    cells = (figure.what, f"{_number(figure.value)} {figure.unit}", beside, ratio, figure.target)
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(NAMES)}; by default, all")
    parser.add_argument("--large", action="store_true", help="ten million calls, not one million")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("METERLINE_")]:
        del os.environ[name]
    print(f"Seed {options.seed}, {os.cpu_count()} cores", flush=True)
    for name in options.names or NAMES:
        figures = importlib.import_module(f"benchmarks.{name}").run(options.seed, options.large)
        print(f"\n| {name.title()} | Meterline | Baseline | Times better | Target |")
        print("|---|--:|--:|--:|--:|", *map(_row, figures), sep="\n", flush=True)


if __name__ == "__main__":
    main()
