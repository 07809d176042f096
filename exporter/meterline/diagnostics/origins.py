"""An error's class and frames, worked out once for each place that raises it."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

from meterline.diagnostics.classes import class_name
from meterline.diagnostics.frames import Source, Step, definition, positions, tool_steps

if TYPE_CHECKING:
    from meterline.events import Frame

Origin = tuple[str, "list[Frame]"]

_REMEMBERED_ORIGINS = 1024
_REMEMBERED_DEPTH = 64

# Code is known by its id, which is quick to hash. Each entry keeps alive what its key names.
_known: dict[Hashable, tuple[Origin, object]] = {}


def origin(error: BaseException, path: list[Step], operation: str, source: Source) -> Origin:
    """The frames are shared, and must not be changed."""
    kind, tool = type(error), definition(source)
    parts = [id(kind), operation, tool]
    for step in path:
        parts += id(step.tb_frame.f_code), step.tb_lasti
    key = tuple(parts)
    if known := _known.get(key):
        return known[0]
    text = tool if isinstance(tool, str) else None
    in_tool = tool_steps(path, operation, tool)
    found = class_name(kind, in_tool, text), positions(error, in_tool, text)
    # A syntax error states its own position.
    if len(path) <= _REMEMBERED_DEPTH and not isinstance(error, SyntaxError):
        if len(_known) >= _REMEMBERED_ORIGINS:
            _known.clear()
        _known[key] = found, (kind, [step.tb_frame.f_code for step in path])
    return found
