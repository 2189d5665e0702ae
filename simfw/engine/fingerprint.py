"""Digest the code that decides a study's rows, so that changed code is never mixed into a run.

The study's own file is not digested whole, since editing its levels or its number of replications
must extend a run. Instead the function is followed through everything that it refers to: other
functions, classes, values and modules. That works the same in a notebook.
"""

import dis
import functools
import gc
import hashlib
import logging
import os
import pickle
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Set
from pathlib import PurePath
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from simfw.common.errors import InputError
from simfw.engine.modules import (
    STUDY_MODULE,
    Source,
    digest,
    imported_names,
    is_ours,
    read_module,
    source_of,
)
from simfw.engine.streams import GLOBAL_GENERATORS, SharedGenerators, is_own_generator

_NOT_CONTENT = {"_abc_impl"} | {
    f"__{name}__"
    for name in ("doc", "module", "dict", "weakref", "firstlineno", "slotnames", "dataclass_fields")
}
# Pydantic derives these from a model's fields and methods, and they hold addresses.
_DERIVED = re.compile(r"__pydantic_(?!fields__)|__signature__")


class _Pickler(pickle.Pickler):
    """Writes ``stand_in(part)`` for each part that has one."""

    def __init__(self, write: Callable[[Any], None], stand_in: Callable[[Any], Any]) -> None:
        super().__init__(SimpleNamespace(write=write), protocol=4)
        self.fast = True  # no memo, which would tell equal objects from identical ones
        self._stand_in = stand_in

    def persistent_id(self, part: Any) -> Any:  # Python 3.13.0 won't let this be assigned
        return self._stand_in(part)


class Fingerprint:
    """The digests of a function and of all that it depends on, by name."""

    def __init__(self, replicate: Any) -> None:
        self.parts: dict[str, str] = {}
        self.sources: dict[str, Source] = {}
        """The modules that it depends on, other than installed libraries."""
        self.libraries: set[str] = set()
        self.shared = SharedGenerators()
        inner = replicate
        while isinstance(inner, functools.partial):
            inner = inner.func
        self.home: str = getattr(inner, "__module__", None) or "__main__"
        self._followed = {"__main__", STUDY_MODULE} | (
            set() if _is_library(self.home) else {self.home}
        )
        self._visited: set[str] = set()
        self._open: list[int] = []
        self._known: dict[int, tuple[Any, str]] = {}
        self.parts["the study's function"] = self.of(replicate)

    def of(self, value: Any) -> str:
        """A digest of a value, which is the same in every process."""
        if value is None or type(value) in (bool, int, float, complex, str, bytes):
            return repr(value)
        if id(value) in self._open:
            return "itself"
        if id(value) not in self._known:
            self._open.append(id(value))
            self._known[id(value)] = value, digest(repr(self._content(value)))
            self._open.pop()
        return self._known[id(value)][1]

    def _content(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            self._module(value.__name__)
            return value.__name__
        if type(value) in (list, tuple):
            return type(value).__name__, [self.of(item) for item in value]
        if isinstance(value, Set):
            return sorted(map(self.of, value))
        if value is os.environ:
            return "the environment"
        if isinstance(value, Mapping):
            items = [(self.of(key), self.of(item)) for key, item in value.items()]
            return self.of((type(value), getattr(value, "default_factory", None))), items
        if isinstance(value, FunctionType | type):
            return self._definition(value)
        if isinstance(value, functools.partial):  # whose pickle changes once it is inspected
            return self.of((type(value), value.func, value.args, value.keywords))
        if isinstance(value, MethodType):
            return self.of((value.__func__, value.__self__))
        if isinstance(value, property):
            return self.of((value.fget, value.fset))
        if isinstance(value, logging.Logger):
            return value.name
        if any(value is generator for generator in GLOBAL_GENERATORS):
            return "global generator"  # which a frozen SciPy distribution holds, for one
        if isinstance(value, PurePath):  # a run may move to another machine with its study's folder
            folder = PurePath(getattr(sys.modules.get(self.home), "__file__", None) or "").parent
            return str(value.relative_to(folder) if value.is_relative_to(folder) else value)
        if is_own_generator(value):
            self.shared.held.append(value)
        if isinstance(value, functools.cached_property):
            return self.of(value.func)
        if isinstance(value, np.ufunc):  # one from `frompyfunc` holds a Python function
            inside = [part for part in gc.get_referents(value) if isinstance(part, FunctionType)]
            return value.__name__, self.of(inside)
        for attribute in ("py_func", "__wrapped__"):  # Numba's functions, and caches
            if isinstance(inner := getattr(value, attribute, None), FunctionType):
                maker = type(value).__module__
                if maker in self._followed or not _is_library(maker):  # the user's own decorator
                    state = {n: v for n, v in vars(value).items() if n not in _NOT_CONTENT}
                    return self.of((type(value), inner, state))
                options = [getattr(value, name, None) for name in ("targetoptions", "otypes")]
                return self.of((inner, options))
        return self._pickled(value)

    def _pickled(self, value: Any) -> str:
        hashed = hashlib.sha256()
        pickler = _Pickler(
            hashed.update,
            lambda part: (
                None if part is value or type(part) in (bytes, str, int, float) else self.of(part)
            ),
        )
        try:
            pickler.dump(value)
        except Exception:  # a lock or an open file, say
            return self.of(type(value))
        return hashed.hexdigest()

    def _definition(self, value: Any) -> Any:
        module = value.__module__ or ""
        if module not in self._followed:
            self._module(module)
            if "<" not in value.__qualname__ and not hasattr(value, "__wrapped__"):
                return module, value.__qualname__
            if isinstance(value, FunctionType):  # made by a decorator or a factory
                return module, value.__qualname__, self._captured(value)
        if isinstance(value, type):
            members = {
                name: member
                for name, member in vars(value).items()
                if name not in _NOT_CONTENT and not _DERIVED.match(name)
            }
            if type(value).__name__ == "JitClassType":  # Numba's, whose base is the user's class
                members = {name: str(kind) for name, kind in members["class_type"].struct.items()}
            return self.of(value.__bases__), self.of(members)
        return self._code(value.__code__, value), self._captured(value), self.of(vars(value))

    def _captured(self, function: FunctionType) -> list[str]:
        found = [self.of(function.__defaults__), self.of(function.__kwdefaults__)]
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            if cell != CellType():  # not empty
                refuse_generator(name, cell.cell_contents)
                found.append(self.of(cell.cell_contents))
        return found

    def _code(self, code: CodeType, function: FunctionType) -> list[Any]:
        steps: list[Any] = [code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]]
        package = function.__globals__.get("__package__") or ""
        constants: list[Any] = [0, None]
        for step in dis.get_instructions(code):
            value = step.argval
            if step.opcode in dis.hasconst:
                value = code.co_consts[step.arg or 0]
            if isinstance(value, CodeType):
                steps.append(self._code(value, function))
                continue
            steps.append((step.opname, self.of(value)))
            if step.opname in ("LOAD_CONST", "LOAD_SMALL_INT"):
                constants.append(value)
            elif step.opname == "IMPORT_NAME":
                for name in imported_names(value, constants[-1] or (), constants[-2], package):
                    self._module(name)
            elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME") and value in function.__globals__:
                self._global(value, function, code)
            elif step.opname == "LOAD_GLOBAL" and value in ("globals", "eval"):
                raise InputError(
                    f"{function.__name__} calls {value}(), which hides what code the study uses. "
                    'Look names up in a dict, such as METHODS = {"mean": mean}, or move that '
                    "function to a module beside the study."
                )
        return steps

    def _global(self, name: str, function: FunctionType, code: CodeType) -> None:
        value = function.__globals__[name]
        refuse_generator(name, value)
        if isinstance(value, ModuleType):
            for inner in _submodules(value, code.co_names):
                self._module(inner)
        module = function.__globals__.get("__name__")
        key = name if module in self._followed else f"{module}.{name}"
        if key not in self.parts and not name.startswith("__") and id(value) not in self._open:
            self.parts[key] = ""
            self.parts[key] = digest(self.of(value))

    def _module(self, name: str) -> None:
        if name in self._visited or not name:
            return
        self._visited.add(name)
        if (source := source_of(name)) is None:
            if name.partition(".")[0] not in sys.stdlib_module_names:
                self.libraries.add(name.partition(".")[0])
            return
        self.sources[name] = source
        if not is_ours(name):
            self.shared.modules.append(name)
        self.parts[f"module {name}"], imports = read_module(name, source)
        for imported in (name.rpartition(".")[0], *imports):
            self._module(imported)


def refuse_generator(name: str, value: Any) -> None:
    """Each worker would get a copy of a shared generator, and all would draw the same numbers."""
    if is_own_generator(value):
        raise InputError(
            f"The study uses the random generator {name!r}, which all replications would share. "
            "Draw from the function's first argument instead."
        )


def _is_library(module: str) -> bool:
    """Whether a module is installed, so that its functions are known by their names."""
    return not is_ours(module) and (
        getattr(sys.modules.get(module), "__spec__", None) is not None and source_of(module) is None
    )


def _submodules(package: ModuleType, names: tuple[str, ...]) -> Iterator[str]:
    """The submodules that code with these attribute names may reach, as in ``a.b.f()``."""
    for name in names:
        inner = vars(package).get(name)
        if isinstance(inner, ModuleType) and inner.__name__ == f"{package.__name__}.{name}":
            yield inner.__name__
            yield from _submodules(inner, names)
