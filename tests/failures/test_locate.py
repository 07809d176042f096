"""meterline locate, on positions that the real exporter recorded."""

import json
import textwrap

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from meterline import Exporter
from meterline_cli.errors import CommandError
from meterline_cli.locate.fit import Code
from meterline_cli.locate.sources import MAX_BYTES, read_sources
from tests.failures.in_process import run
from tests.service import ADMIN_TOKEN, failure

OPERATION = "managed_python.quote_total"
SOURCE = """\
def price(item):
    # It's in "euros".
    return ("価格 😀", item["price"])

def quote_total(order):
    return price(order)
"""
TOOL = {"type": "python", "name": "quote_total", "source": SOURCE}
OTHERS = [{"type": "mcp", "name": "quote_total"}, TOOL | {"name": "other", "source": "pass"}]
AGENT = {"name": "pricing", "tools": [*OTHERS, TOOL]}
LITERAL = f"""\
base: &base {{type: python}}
spec:
  tools:
    - <<: *base
      name: quote_total
      source: |  # Reviewed.
{textwrap.indent(SOURCE, " " * 8)}"""
FILES = {
    "tool.py": SOURCE.encode(),
    "windows.py": SOURCE.replace("\n", "\r\n").encode("utf-8-sig"),
    "literal.yaml": LITERAL.encode(),
    "windows.YML": f"a: 1\n---\n{LITERAL}".replace("\n", "\r\n").encode("utf-16"),
    "dumped.yaml": yaml.safe_dump(AGENT, width=30).encode(),
    "escaped.json": json.dumps(AGENT, indent="\t").encode(),
    "bom.json": json.dumps(AGENT, indent=2, ensure_ascii=False).encode("utf-8-sig"),
}


def record(project, source):
    """Runs the tool as a runtime would, and returns its issue."""
    with Exporter(project_id=project.id, url=project.service.url, token=ADMIN_TOKEN) as exporter:
        with exporter.session(agent_id="a1", agent_name="pricing", agent_version="7") as session:
            namespace = {}
            with pytest.raises(Exception), session.turn().tool(OPERATION, source=source):  # noqa: B017
                exec(source, namespace)
                namespace["quote_total"]({})
        assert exporter.flush(timeout=30)
    return project.failures(sort="newest")["issues"][0]


def test_every_kind_of_file_shows_the_line_the_caret_and_the_versions(project, tmp_path):
    fingerprint = record(project, SOURCE)["fingerprint"]
    for name, data in FILES.items():
        (path := tmp_path / name).write_bytes(data)
        output, error = run(project, "locate", fingerprint, path)
        assert error is None
        assert "pricing version 7 (1)" in output
        assert output.endswith(
            '  3 |     return ("価格 😀", item["price"])\n    |                        ^\n'
        )
        lines = data.decode(json.detect_encoding(data)).split("\n")
        for function, code in (("quote_total", "price(order)"), ("price", "item[")):
            number = next(n for n, line in enumerate(lines, 1) if code in line)
            [heading] = [line for line in output.split("\n") if line.endswith(f", in {function}")]
            assert heading.removeprefix(f"{path}:").replace(":", " ").split()[0] == str(number)


def test_an_edited_file_does_not_fit_and_the_issue_that_does_is_named(project, tmp_path):
    before, after = record(project, SOURCE), record(project, f"import os\n{SOURCE}")
    (path := tmp_path / "tool.py").write_text(f"import os\n{SOURCE}", encoding="utf-8")
    _, error = run(project, "locate", before["fingerprint"], path)
    assert "do not fit" in error
    assert after["fingerprint"] in error


@pytest.mark.parametrize(
    "source",
    [
        "import no_such_module",
        "def quote_total(order:\n",
        "def quote_total(order):\n\treturn (str(order)\n\t\t.strip()\n\t\t.index('é'))",
        "def quote_total(order):\n    for _ in 5:\n        pass",
        "def quote_total(order):\n    assert order",
        "def quote_total(order):\n    return f'{1} {[order[n] for n in (1, 2)]}'",
        "def quote_total(order):\n    return quote_total(order)",
    ],
)
def test_what_the_exporter_records_fits_its_own_source(project, source):
    frames = record(project, source)["frames"]
    assert frames
    assert Code(source.split("\n")).misfit(frames, "quote_total") is None


@pytest.mark.parametrize(
    ("source", "line", "column", "why"),
    [
        (SOURCE, 7, 1, "ends at line 6"),
        (SOURCE, 2, None, "on line 2"),
        (SOURCE, 6, 13, "line 6, column 13"),
        (SOURCE, 3, 21, "is in price, not in quote_total"),
        (f"{SOURCE}(", 6, 12, "not valid Python"),
    ],
)
def test_a_misfit_is_explained(source, line, column, why):
    assert why in Code(source.split("\n")).misfit([{"line": line, "column": column}], "quote_total")


@given(
    st.lists(st.text("ab '\"\\#\té😀", max_size=30), max_size=8),
    st.integers(0, 8),
    st.sampled_from(["|", ">", "'", '"', None]),
    st.booleans(),
)
def test_a_position_finds_its_line_in_any_style_of_yaml(tmp_path, lines, place, style, unicode):
    lines.insert(place := min(place, len(lines)), "    a b c d e f g h i j k l Z m n o")
    tool = TOOL | {"source": "\n".join(lines)}
    text = yaml.safe_dump({"tools": [tool]}, default_style=style, width=20, allow_unicode=unicode)
    (path := tmp_path / "agent.yaml").write_text(text, encoding="utf-8")
    [source] = read_sources(path, OPERATION)
    assert "Z" in text.split("\n")[source.file_line(place + 1, lines[place].index("Z") + 1) - 1]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.txt", b"", "must end in"),
        ("missing.py", None, "No such file"),
        ("a.py", b"x = '\xe9'", "not UTF-8"),
        ("a.json", b'{\n"tools": [,]}', "a.json:2: not valid JSON"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.yaml", b"tools:\n\t- a", "a.yaml:2: not valid YAML"),
        ("a.yaml", b"a: \x1b", "not valid YAML"),
        ("a.yaml", b"tools: &a [*a, 1, {type: python}]", "found: none"),
        ("a.yaml", json.dumps({"tools": OTHERS}).encode(), "found: managed_python.other"),
        ("a.yaml", b" " * (MAX_BYTES + 1), "2 MiB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_used_is_refused_with_its_cause(tmp_path, name, data, cause):
    if data is not None:
        (tmp_path / name).write_bytes(data)
    with pytest.raises(CommandError, match=cause):
        read_sources(tmp_path / name, OPERATION)


def test_an_issue_without_positions_says_so(project):
    project.send(failure(category="llm"))
    _, error = run(project, "locate", project.failures()["issues"][0]["fingerprint"], "tool.py")
    assert "has no positions" in error
