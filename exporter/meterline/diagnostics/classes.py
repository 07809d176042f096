"""Names an exception's class only where that name is written in source code.

A class can be made or renamed at run time, so its name may be data. Each function here looks
for the name in code, and never takes the class's word for it.
"""

import functools
import linecache
import re
import sys
from collections.abc import Iterator
from importlib.machinery import EXTENSION_SUFFIXES
from types import CodeType

from meterline.diagnostics.frames import Step
from meterline.vocabulary import MAX_ID_LENGTH

UNRECOGNISED = "OperationError"

_CLASS_STATEMENT = re.compile(r"^[ \t]*class[ \t]+(\w+)", re.MULTILINE)


def class_name(cls: type[BaseException], in_tool: list[Step], text: str | None) -> str:
    """The name of `cls`, or of its nearest base, that a module or the tool itself defines."""
    for base in cls.__mro__:
        name = base.__name__
        if base is Exception or base is BaseException:
            break
        if (
            issubclass(base, BaseException)
            and type(name) is str
            and len(name) <= MAX_ID_LENGTH
            and (
                _in_module(base, name)
                or (text is not None and name in _classes_in(text))
                or any(_in_function(base, name, step) for step in in_tool)
            )
        ):
            return name
    return UNRECOGNISED


def reported_class_name(name: str, text: str | None) -> str:
    """A name from a sandbox, if the tool's text or a module loaded here defines such a class."""
    if text is not None and name in _classes_in(text):
        return name
    loaded = (cls for cls in _subclasses(BaseException) if cls.__name__ == name)
    if name != "Exception" and any(_in_module(cls, name) for cls in loaded):
        return name
    return UNRECOGNISED


def module_of(cls: type) -> str:
    """A class that was made by code compiled from a string may have none."""
    name = getattr(cls, "__module__", None)
    return name if isinstance(name, str) else ""


def _subclasses(cls: type) -> Iterator[type]:
    subclass: type
    for subclass in type.__subclasses__(cls):
        yield subclass
        yield from _subclasses(subclass)


def _in_module(cls: type, name: str) -> bool:
    module_name = module_of(cls)
    namespace = getattr(sys.modules.get(module_name), "__dict__", {})
    path = namespace.get("__file__") or ""
    if namespace.get(name) is cls and (
        module_name.partition(".")[0] in sys.stdlib_module_names
        or path.endswith(tuple(EXTENSION_SUFFIXES))
    ):
        return True
    return path.endswith(".py") and name in _classes_in_package(module_name, path, name)


@functools.lru_cache(maxsize=1024)
def _classes_in_package(module_name: str, path: str, name: str) -> frozenset[str]:
    """Libraries often give a class the module that exports it, so its submodules count too."""
    found = _classes_in("".join(linecache.getlines(path)))
    if name not in found:
        for other_name, other in sys.modules.copy().items():
            namespace = getattr(other, "__dict__", {}) if other_name.startswith(module_name) else {}
            if name in namespace and (other_path := namespace.get("__file__") or ""):
                if other_path.endswith(tuple(EXTENSION_SUFFIXES)):
                    return frozenset({name})
                found |= _classes_in("".join(linecache.getlines(other_path)))
    return found


@functools.lru_cache(maxsize=256)
def _classes_in(text: str) -> frozenset[str]:
    return frozenset(_CLASS_STATEMENT.findall(text))


def _in_function(cls: type, name: str, step: Step) -> bool:
    """Whether a function of the tool defines the class or calls it by its name.

    Top-level code proves nothing: it is what `exec` of any string looks like.
    """
    code = step.tb_frame.f_code
    if code.co_name == "<module>":
        return False
    if name in code.co_names and step.tb_frame.f_globals.get(name) is cls:
        return True
    return any(isinstance(inner, CodeType) and inner.co_name == name for inner in code.co_consts)
