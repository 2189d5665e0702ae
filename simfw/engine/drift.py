"""Notice a loaded module that is not what its file says: workers and digests go by the file."""

import ast
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType, ModuleType

from simfw.common.errors import InputError
from simfw.engine.modules import Source, is_ours


def refuse_drift(sources: Mapping[str, Source]) -> None:
    """Refuse a module that was edited after its import, or whose constant was set from outside."""
    for name, source in sources.items():
        module = sys.modules.get(name)
        if module is None or is_ours(name) or type(module.__loader__) is not SourceFileLoader:
            continue
        for changed in _changed(module, source):
            raise InputError(
                f"{name}.{changed} is not what {source.file} says, and a run goes by the file. If "
                f"you edited it, call importlib.reload({name}) or restart Python. To vary a value, "
                "pass it as a setting."
            )


def _changed(module: ModuleType, source: Source) -> Iterator[str]:
    try:
        tree = ast.parse(source.text)
        written = set(_nested(compile(tree, str(source.file), "exec", dont_inherit=True)))
    except (SyntaxError, ValueError):
        yield "__file__"
        return
    loaded = vars(module)
    bindings = Counter(
        node.id
        for node in ast.walk(tree)
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)
    )
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(name)], ast.Constant(value)) | ast.AnnAssign(
                ast.Name(name), _, ast.Constant(value)
            ) if value is not None and bindings[name] == 1 and not _imported(tree, name):
                if repr(loaded.get(name)) != repr(value):
                    yield name
            case ast.FunctionDef(name):
                function = getattr(loaded.get(name), "__wrapped__", loaded.get(name))
                if (
                    isinstance(function, FunctionType)
                    and function.__code__.co_filename == source.file
                    and function.__code__ not in written
                ):
                    yield name


def _imported(tree: ast.Module, name: str) -> bool:
    """Whether an import may replace a default, as ``from local_settings import *`` does."""
    aliases = (node for node in ast.walk(tree) if isinstance(node, ast.alias))
    return any((alias.asname or alias.name) in (name, "*") for alias in aliases)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)
