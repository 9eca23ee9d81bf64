"""The layer that each op belongs to, and the globs by which `keep` names layers and ops."""

from __future__ import annotations

import fnmatch
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Final, NamedTuple, final

from skerry.analysis.calls import CallGraph
from skerry.analysis.structure import blocks_of
from skerry.ir.attributes import StringAttr, SymbolRef
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error, clip
from skerry.ir.functions import is_plain_function
from skerry.ir.identity import are_identical
from skerry.ir.layer_names import layer_name, location_name
from skerry.ir.symbol_closure import erase_unreachable, rename_symbols
from skerry.ir.symbols import SymbolTable, symbol_name, visibility
from skerry.rewrite.composites import composite_name

_MOST_OPS: Final = 2_000_000
_NO_LAYER: Final = re.compile(
    r"(?:^|/)(?:while/(?:body|cond)|cond/branch_\d+_fun|closed_call|checkpoint|p?jit\([^/]*\)"
    r"|[^/]*->[^/]*|(?:(?:transpose|jvp|vmap)\()+\)+)(?=/|$)"
)
"""The parts of a name that JAX adds for control flow, transformations and einsums."""


class Site(NamedTuple):
    """Where an op stands in the model. `path` has the layers, loops and composites around it.

    An op that is in no named layer is a layer of its own, called as its `number` is.
    """

    layer: str
    path: str
    number: str


class _Caller(NamedTuple):
    layer: str = ""
    path: str = ""
    holders: str = ""
    is_shared: bool = False


class Part(NamedTuple):
    """The "matrix" or the "vector" ops of one layer: the least that the search keeps in f32."""

    layer: str
    unit: str


def kind_of(op: Operation) -> str:
    return op.name.partition(".")[2]


@final
class CallTree:
    """Gives each call its own copy of its callee, since two layers may share one function.

    `callees` has the function of each such call, whose signature may therefore change. That of the
    `roots` may not. `sites` has the ops of both in the order in which they run, but for those in
    the body of a reduction or the like.
    """

    def __init__(self, module: Module) -> None:
        self.callees: dict[Operation, Operation] = {}
        self.sites: dict[Operation, Site] = {}
        self._module, self._calls, self._table = module, CallGraph(module), SymbolTable(module)
        self._counts: Counter[str] = Counter()
        self._scopes: set[str] | None = None
        self._originals: dict[Operation, Operation] = {}
        self._names_end_in_ops = any(map(_has_path, module.descendants()))
        functions = [op for op in module.functions if is_plain_function(op) and blocks_of(op)]
        self._callers = {function: len(self._calls.callers(function)) for function in functions}
        self._can_copy = {
            function
            for function in functions
            if len(blocks_of(function)) == 1 and not self._calls.is_recursive(function)
        }
        self.roots = [
            function
            for function in functions
            if visibility(function) != "private"
            or not self._callers[function]
            or function not in self._can_copy
        ]
        # A root changes as it is visited, so its callers need a copy from before that.
        self._templates = {op: op.clone() for op in self.roots if self._callers[op]}
        for function in self.roots:
            self._visit(function, _Caller())

    def merge_copies(self) -> None:
        """Let calls share a function again, where their copies have stayed or become alike."""
        variants: dict[Operation, list[Operation]] = {}
        for call, function in self.callees.items():  # Inner calls come first.
            known = variants.setdefault(self._originals[function], [])
            twin = next((other for other in known if _are_alike(function, other)), None)
            if twin is None:
                known.append(function)
            else:
                _redirect(call, symbol_name(twin) or "")
                function.erase()
        names = {original: symbol_name(original) or "" for original in variants}
        erase_unreachable(self._module, lambda op: op in variants and op not in self.roots)
        heirs = {
            symbol_name(known[0]) or "": names[original]
            for original, known in variants.items()
            if original.is_erased
        }
        if heirs:
            rename_symbols(self._module.body.ops, heirs)

    def _visit(self, parent: Operation, caller: _Caller) -> None:
        for op in [op for block in blocks_of(parent) for op in block.ops]:
            kind = kind_of(op)
            self._counts[kind] += 1
            number, (layer, path) = f"{kind}#{self._counts[kind]}", self._place(op, caller)
            holders = caller.holders
            if op.record.control is not None:
                holders += f"/{kind}/{composite_name(op) or ''}"
            self.sites[op] = Site(layer or number, path + holders, number)
            if len(self.sites) > _MOST_OPS:
                raise op.error(f"is in a module that runs over {_MOST_OPS:,} ops through calls")
            if op.record.call is not None and not op.regions:
                original = self._calls.bodies(op)[0]
                if original is not None and original in self._can_copy:
                    is_shared = caller.is_shared or self._callers[original] > 1
                    function = self._own_copy(op, original)
                    self._visit(function, _Caller(layer, path, holders, is_shared))
                    self.callees[op] = function
            elif op.record.control is not None:
                self._visit(op, caller._replace(holders=holders))

    def _own_copy(self, call: Operation, original: Operation) -> Operation:
        function = self._templates.get(original, original).clone()
        function.set_attr("sym_visibility", StringAttr("private"))
        _redirect(call, self._table.insert(function, original))
        self._originals[function] = original
        return function

    def _is_scope(self, name: str) -> bool:
        if self._scopes is None:
            names = set(map(layer_name, self._module.descendants()))
            self._scopes = {one.rpartition("/")[0] for one in names if one} - {""}
        return name in self._scopes

    def _place(self, op: Operation, caller: _Caller) -> tuple[str, str]:
        """JAX starts a name at the op's own function. Outlining leaves it whole."""
        name = layer_name(op) or ""
        scope, _, leaf = name.rpartition("/") if self._names_end_in_ops else (name, "", "")
        if op.record.call is not None and self._names_end_in_ops and self._is_scope(name):
            scope, leaf = name, ""  # JAX adds no name to the call that stands for an argmax.
        scope = _NO_LAYER.sub("", scope).strip("/")
        is_whole = not self._names_end_in_ops or scope.split("/")[0] == caller.layer.split("/")[0]
        if not (scope and caller.layer and is_whole):
            return "/".join(filter(None, [caller.layer, scope])), f"{caller.path}/{name}"
        # The names in a shared function are those of just one of its callers.
        return (caller.layer, f"{caller.path}/{leaf}") if caller.is_shared else (scope, name)


def _has_path(op: Operation) -> bool:
    """JAX and TensorFlow write `dense/MatMul`, and PyTorch the layer alone, as `encoder.dense`."""
    name = layer_name(op)
    return name is not None and "/" in name + location_name(op.location)


def _redirect(call: Operation, name: str) -> None:
    assert call.record.call is not None
    call.set_attr(call.record.call.callee, SymbolRef(name))


def _are_alike(function: Operation, other: Operation) -> bool:
    attrs = function.attrs
    function.set_attr("sym_name", other.attrs.get("sym_name"))
    is_alike = are_identical(function, other)
    function.attrs = attrs
    return is_alike


def ops_named(
    globs: Sequence[str], sites: Mapping[Operation, Site], parts: Mapping[Operation, Part]
) -> set[Operation]:
    """The ops that `keep` names. A glob that names none is an error, as it is likely a typo."""
    by_layer: dict[str, list[Operation]] = {}
    by_path: dict[str, list[Operation]] = {}
    for op, site in sites.items() if globs else ():
        by_layer.setdefault(site.layer, []).append(op)
        for name in (site.path, site.number, kind_of(op)):
            by_path.setdefault(_slashed(name), []).append(op)
    kept: set[Operation] = set()
    for glob in globs:
        layers, is_own, kinds = glob.rpartition(":")
        kinds = re.sub(r"^(?:stablehlo|mhlo|chlo)\.", "", kinds)
        if is_own:
            found = [
                op
                for layer in fnmatch.filter(by_layer, layers)
                for op in by_layer[layer]
                if fnmatch.fnmatchcase(kind_of(op), kinds)
                or (op in parts and parts[op].unit == kinds)
            ]
        else:
            paths = fnmatch.filter(by_path, f"*{_slashed(kinds)}*")
            found = [op for path in paths for op in by_path[path]]
        if not found:
            known = clip(", ".join(dict.fromkeys(part.layer for part in parts.values())), 200)
            hint = f"; the layers are {known}" if known else ""
            raise Error(f"keep='{clip(glob)}' names no layer and no op{hint}")
        kept.update(found)
    return kept


def _slashed(name: str) -> str:
    return f"/{name.replace('.', '/').strip('/')}/"


def globs_for(kept: Collection[Part], parts: Iterable[Part]) -> list[str]:
    """A short list for `keep` that names the parts in `kept`, and none of the other `parts`."""
    globs: list[str] = []
    parts = list(parts)
    for unit in ("vector", "matrix"):
        left = [part.layer for part in parts if part.unit == unit and part in kept]
        others = [part.layer for part in parts if part.unit == unit and part not in kept]
        while left:
            exact = re.sub(r"[^\w./#-]", "?", left[0])
            starts = [f"{exact[: cut.end()]}*" for cut in re.finditer(r"^|[./#]", exact)]
            wider = [re.sub(r"\d+", "*", exact), *starts]
            fitting = [exact, *[glob for glob in wider if not fnmatch.filter(others, glob)]]
            best = max(fitting, key=lambda glob: len(fnmatch.filter(left, glob)))
            globs.append(f"{best}:{unit}")
            left = [layer for layer in left if not fnmatch.fnmatchcase(layer, best)]
    return globs
