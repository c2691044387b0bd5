"""TorchScript, scripted or traced. Its source is parsed and followed on symbols, never executed."""

import ast
import operator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from core.actor.chain import Chain, Mismatch
from core.actor.options import Options
from core.actor.readers import graph
from core.actor.readers.aten import Operators, flat
from core.actor.readers.graph import Signal, constant, unsupported
from core.actor.readers.tensors import TorchArchive, is_tensor, to_array
from core.actor.source import Reading, Source
from core.errors import InputError
from core.limits import check_size
from core.pickles import Record

_SOURCE_BYTES = 2 * 10**6
_EXPRESSIONS = 200_000
# What scripted modules use to check their arguments and to choose a path.
_ON_PLAIN_VALUES: dict[str, Any] = {
    **{f"torch.{name}": getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    "torch.__not__": operator.not_,
    "torch.len": len,
    "ops.prim.NumToTensor": int,
    "int": int,
    "bool": bool,
    "float": float,
}
_INERT = {"torch.format", "torch.warn", "torch.device", "ops.prim.device", "uninitialized"}


@dataclass(frozen=True)
class _Name:
    """A dotted name, such as torch.relu, or a module's method."""

    path: str
    owner: Record | None = None


def read(source: Source, options: Options) -> Reading:
    """The file does not hold its input's shape, so all shapes that fit must give one function."""
    program = _Program(TorchArchive(source.archive(), "constants.pkl"))
    chains: dict[tuple[int, str, str], Chain] = {}
    refusals: list[InputError] = []
    for width in program.widths():
        for shape in ((1, width), (width,)):
            try:
                chain = _Run(program).forward(shape)
                chains[width, chain.tail, replace(chain, tail="").finish().digest] = chain
            except InputError as refusal:
                refusals.append(refusal)
            except IndexError:
                refusals.append(Mismatch("The script uses an axis that its input does not have."))
    # A single input broadcasts against any vector, so it counts only if nothing else fits.
    fitting = [chain for key, chain in chains.items() if key[0] > 1] or list(chains.values())
    if not fitting:
        raise min(refusals, key=lambda refusal: isinstance(refusal, Mismatch))
    if len(fitting) > 1:
        raise InputError(
            "What the script computes depends on the shape of its input, which the file does not "
            "hold. Export the actor with torch.export or as ONNX."
        )
    return Reading(fitting[0])


class _Program:
    def __init__(self, archive: TorchArchive) -> None:
        self.archive = archive
        self.root = archive.unpickle("data")
        self.constants = archive.unpickle("constants")
        self.parse = cache(self._parse)

    def _parse(self, module: str) -> dict[str, Any]:
        text = self.archive.read(f"code/{module.replace('.', '/')}.py")
        check_size("The script", len(text), _SOURCE_BYTES)
        return {getattr(each, "name", ""): each for each in ast.parse(text).body}

    def definition(self, path: str) -> Any:
        module, _, name = path.rpartition(".")
        return self.parse(module)[name]

    def members(self, module: Record) -> dict[str, Any]:
        """A class's methods, and the expressions of its constants."""
        members: dict[str, Any] = {}
        for each in self.definition(module.name).body:
            match each:
                case ast.FunctionDef(name=name):
                    members[name] = each
                case ast.AnnAssign(ast.Name(name), _, value) | ast.Assign([ast.Name(name)], value):
                    members[name] = value
        for name in members.keys() & {"__forward_hooks__", "__forward_pre_hooks__", "__setstate__"}:
            raise unsupported(f"hooks or packed weights ({name})")
        return members

    def widths(self) -> list[int]:
        sizes: dict[int, None] = {}
        waiting = [self.root, *self.constants]
        for count, value in enumerate(waiting):
            graph.check_steps(count)
            if is_tensor(value):
                shape = to_array(value).shape
                sizes.update(dict.fromkeys(shape[::-1] if len(shape) == 2 else ()))
            elif isinstance(value, Record) and isinstance(value.state, dict):
                waiting.extend(value.state.values())
                graph.check_steps(len(waiting))
        # One more than any layer's width fits only a script that slices its input.
        return [*list(sizes)[:24], max(sizes, default=1) + 1]


class _Run:
    def __init__(self, program: _Program) -> None:
        self.program, self.operators, self.steps = program, Operators(), 0

    def forward(self, shape: graph.Shape) -> Chain:
        root = self.program.root
        method = self.program.members(root).get("forward")
        if method is None:
            raise InputError("The script has no forward method; export one that gives the action.")
        names = [each.arg for each in method.args.args[1:]]
        graph.check_one_input(names[: max(1, len(names) - len(method.args.defaults))])
        value = self.invoke(method, [root, Signal.start(shape)], {})
        return graph.result(self.operators.current(value))

    def invoke(self, function: Any, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        names = [each.arg for each in function.args.args]
        defaults = zip(names[::-1], function.args.defaults[::-1], strict=False)
        scope = {name: self.value(default, {}) for name, default in defaults}
        scope |= dict(zip(names, arguments, strict=False)) | keywords
        return self.block(function.body, scope)[1]

    def block(self, statements: list[ast.stmt], scope: dict[str, Any]) -> tuple[bool, Any]:
        """Whether the statements returned, and what."""
        for statement in statements:
            match statement:
                case ast.Return(value):
                    return True, value and self.value(value, scope)
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                    scope[name] = self.value(value, scope)
                case ast.Assign([ast.Tuple(targets)], value):
                    names = [ast.unparse(target) for target in targets]
                    if not all(map(str.isidentifier, names)):
                        raise unsupported("an assignment to an attribute")
                    scope.update(zip(names, self.value(value, scope), strict=True))
                case ast.If(test, body, otherwise):
                    taken = body if _plain(self.value(test, scope)) else otherwise
                    if (outcome := self.block(taken, scope))[0]:
                        return outcome
                case ast.Expr(value):
                    self.value(value, scope)
                case ast.Pass():
                    pass
                case _:
                    raise unsupported(f"the statement {ast.unparse(statement)[:60]!r}")
        return False, None

    def value(self, node: Any, scope: dict[str, Any]) -> Any:
        self.steps += 1
        if self.steps > _EXPRESSIONS:
            raise InputError("The script is too long to follow; export it as ONNX instead.")
        match node:
            case ast.Constant(value):
                return value
            case ast.UnaryOp(ast.USub(), operand):
                return -_plain(self.value(operand, scope))
            case ast.Name(name):
                return scope.get(name, np.inf if name == "inf" else _Name(name))
            case ast.List(items) | ast.Tuple(items):
                return [self.value(item, scope) for item in items]
            case ast.Attribute(owner, name):
                return self.attribute(self.value(owner, scope), name)
            case ast.Subscript(owner, index):
                return _plain(self.value(owner, scope))[_plain(self.value(index, scope))]
            case ast.Call(ast.Name("annotate" | "unchecked_cast"), [_, value]):
                return self.value(value, scope)
            case ast.Call(ast.Name("uninitialized")):
                return None
            case ast.Call(function, arguments, keywords):
                named = {str(each.arg): self.value(each.value, scope) for each in keywords}
                values = [self.value(each, scope) for each in arguments]
                return self.call(self.value(function, scope), values, named)
        raise unsupported(f"the expression {ast.unparse(node)[:60]!r}")

    def attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, _Name):
            if owner.path == "CONSTANTS":
                return _stored(self.program.constants[int(name.removeprefix("c"))])
            return _Name(f"{owner.path}.{name}")
        if not isinstance(owner, Record):
            raise unsupported(f"the attribute {name} of a tensor")
        member = self.program.members(owner).get(name)
        if name == "training":
            return False  # a policy acts in evaluation mode
        if isinstance(member, ast.FunctionDef):
            return _Name(name, owner)
        return _stored(owner.state[name]) if name in owner.state else self.value(member, {})

    def call(self, function: _Name, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        path = function.path
        if function.owner is not None:
            method = self.program.members(function.owner)[path]
            return self.invoke(method, [function.owner, *arguments], keywords)
        if path.startswith("__torch__."):
            definition = self.program.definition(path)
            if not isinstance(definition, ast.FunctionDef):
                raise unsupported(f"the class {path}")
            return self.invoke(definition, arguments, keywords)
        match path, arguments:
            case "getattr", [owner, str(name)]:
                return self.attribute(owner, name)
            case "torch.__is__" | "torch.__isnot__", [value, None]:
                return (value is None) == (path == "torch.__is__")
            case "torch.tensor", [list(items)]:
                return self.operators.call("to", [np.array([*map(float, items)])], keywords)
            case "ops.prim.RaiseException", _:
                raise Mismatch("The script raises an error on a batch of observations.")
            case _ if path in _INERT:
                return None
            case _ if path in _ON_PLAIN_VALUES:
                return _ON_PLAIN_VALUES[path](*map(_plain, arguments))
            case _, [_, *_] if path.startswith("torch."):
                return self.operators.call(path.removeprefix("torch."), arguments, keywords)
        raise unsupported(f"the operation {path}")


def _stored(value: Any) -> Any:
    if is_tensor(value):
        return to_array(value)
    if isinstance(value, Record) and value.name.startswith("torch.jit._pickle."):
        return value.args[0]  # a list with its type attached
    return value


def _plain(value: Any) -> Any:
    """A value that is the same for every observation."""
    if isinstance(value, Signal):
        raise unsupported("a condition or number that depends on the observation")
    if isinstance(value, _Name | Record):
        raise unsupported(f"{value!r} as a number")
    if isinstance(value, list | tuple):
        return flat(value)
    return value if isinstance(value, str | bool | None) else constant(value).item()
