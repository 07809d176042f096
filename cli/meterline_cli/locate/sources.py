"""Reads a tool's source from a Python file or from an agent's configuration."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import decode_source
from pathlib import Path

import yaml

from meterline.labels import name as recorded_name
from meterline_cli.errors import CommandError
from meterline_cli.output import plain

MAX_BYTES = 2 * 2**20
TOOLKIT = "managed_python"

_BLANK = re.compile(r"[ \t\n\r\v\f]")
_ESCAPED_BLANK = re.compile(r"\\[ \ttnrvf]?")
_ESCAPE = re.compile(r"\\(x..|u.{4}|U.{8}|.|$)")


@dataclass(frozen=True)
class Scalar:
    """A value as it is written in a configuration, quotes and escapes included."""

    first_line: int
    text: str
    style: str | None

    def line_before(self, rest: str) -> int:
        """The file's line on which `rest`, the end of the value, begins.

        Folding and indentation change only blanks, so the other characters are counted off.
        """
        lines = self.text[: -1 if self.style in ("'", '"') else None].split("\n")
        left = len(_BLANK.sub("", rest))
        while len(lines) > 1 and (left := left - self._characters(lines[-1])) > 0:
            lines.pop()
        return self.first_line + len(lines) - 1

    def _characters(self, line: str) -> int:
        if self.style == '"':
            line = _ESCAPE.sub(lambda m: "" if _ESCAPED_BLANK.fullmatch(m[0]) else "?", line)
        elif self.style == "'":
            line = line.replace("''", "'")
        return len(_BLANK.sub("", line))


@dataclass(frozen=True)
class Source:
    lines: list[str]
    written_as: Scalar | None = None
    """None if the source is the whole file."""

    def file_line(self, line: int, column: int | None) -> int:
        if self.written_as is None:
            return line
        rest = self.lines[line - 1][(column or 1) - 1 :] + "".join(self.lines[line:])
        return self.written_as.line_before(rest)


def read_sources(path: Path, operation: str) -> list[Source]:
    """Every source in the file that could be this operation's. Raises CommandError."""
    suffix, shown = path.suffix.lower(), plain(path)
    if suffix not in (".py", ".yaml", ".yml", ".json"):
        raise CommandError(f"{shown}: the name must end in .py, .yaml, .yml or .json")
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise CommandError(f"{shown}: a file may not be over {MAX_BYTES // 2**20} MiB")
        if suffix == ".py":
            return [Source(_lines(decode_source(data)))]
        text = "\n".join(_lines(data.decode(json.detect_encoding(data))))
        tools = list(_python_tools(_as_yaml(text) if suffix == ".json" else text))
    except OSError as error:
        raise CommandError(f"{shown}: {error.strerror}") from None
    except (UnicodeError, SyntaxError):
        raise CommandError(f"{shown}: not UTF-8 text; save it as UTF-8") from None
    except json.JSONDecodeError as error:
        raise CommandError(f"{shown}:{error.lineno}: not valid JSON: {error.msg}") from None
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{shown}:{mark.line + 1}" if mark else shown
        cause = getattr(error, "problem", None) or str(error).partition("\n")[0]
        raise CommandError(f"{place}: not valid YAML: {plain(cause)}") from None
    except RecursionError:
        raise CommandError(f"{shown}: nested too deeply") from None
    if found := [source for name, source in tools if name == operation]:
        return found
    raise CommandError(
        f"{shown}: no entry of `tools` with `type: python` and a `source` is {plain(operation)} "
        f"(found: {plain([name for name, _ in tools[:20]]) or 'none'})"
    )


def _lines(text: str) -> list[str]:
    """As Python counts them, which `str.splitlines` does not."""
    return re.split(r"\r\n?|\n", text)


def _as_yaml(text: str) -> str:
    """JSON, line for line, for the YAML parser, which alone says where each value stands."""
    json.loads(text, parse_int=str)
    return re.sub(r"[^\0-~]", lambda m: f"\\U{ord(m[0]):08x}", text.replace("\t", " "))


def _python_tools(text: str) -> Iterator[tuple[str, Source]]:
    """Each tool's operation and source, from a list named `tools` at any depth."""
    waiting: list[yaml.Node] = list(yaml.compose_all(text, yaml.SafeLoader))[::-1]
    seen: set[yaml.Node] = set()
    tools: dict[yaml.Node, None] = {}
    while waiting:
        if (node := waiting.pop()) in seen:
            continue
        seen.add(node)
        fields = _fields(node)
        if isinstance(listed := fields.get("tools"), yaml.SequenceNode):
            tools |= dict.fromkeys(listed.value)
        waiting += reversed(node.value if isinstance(node, yaml.SequenceNode) else fields.values())
    for tool in tools:
        scalars = {k: v for k, v in _fields(tool).items() if isinstance(v, yaml.ScalarNode)}
        if scalars.keys() >= {"type", "name", "source"} and scalars["type"].value == "python":
            source = scalars["source"]
            written = text[source.start_mark.index : source.end_mark.index]
            first_line = text.count("\n", 0, source.start_mark.index) + 1
            # JSON escapes a character past 16 bits as two halves, which YAML leaves apart.
            code = source.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            yield (
                recorded_name(f"{TOOLKIT}.{scalars['name'].value}"),
                Source(_lines(code), Scalar(first_line, written, source.style)),
            )


def _fields(node: yaml.Node) -> dict[str, yaml.Node]:
    if not isinstance(node, yaml.MappingNode):
        return {}
    yaml.constructor.SafeConstructor().flatten_mapping(node)
    return {key.value: value for key, value in node.value if isinstance(key, yaml.ScalarNode)}
