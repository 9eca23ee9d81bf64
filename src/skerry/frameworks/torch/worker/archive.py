"""Reading a `.pt2` file without running any of it.

`torch.export.load` unpickles, loads compiled libraries, evaluates sizes as Python, and pastes names
into source that it executes. So it gets only a graph that has been checked, and plain tensors.
"""

from __future__ import annotations

import ast
import io
import json
import operator
import re
import zipfile
from typing import Any, BinaryIO

import sympy
import torch
from torch._export.serde import schema, serialize
from torch.utils._pytree import tree_leaves, treespec_dumps
from torch.utils._sympy import functions

from skerry.frameworks.torch.conventions import flat_specs
from skerry.ir.diagnostics import Error, clip

_FREE_TEXT = ("as_string", "as_strings", "metadata", "torch_version")
_KEPT_METADATA = ("nn_module_stack", "stack_trace")
_TARGET = (
    r"torch\.ops\.\w+\.\w+(\.\w+)?|torch\._?sym_\w+|math\.[a-z]\w*|_operator\.(getitem|add|sub|mul"
    r"|truediv|floordiv|mod|pow|neg|pos|abs|eq|ne|lt|le|gt|ge|and_|or_|xor|not_|lshift|rshift)"
)
_FORMS = {"target": _TARGET, "as_operator": _TARGET, "name": r"\w*", "as_name": r"\w*"}
_ARITHMETIC = (ast.Name, ast.BinOp, ast.UnaryOp, ast.Compare)
_WITH_BODIES = ("cond", "while_loop", "wrap_with_autocast", "wrap_with_set_grad_enabled")
_PLAIN = r"[\w.:/@+\- ]*"


def read_program(file: BinaryIO) -> Any:
    """The `ExportedProgram`, which takes and gives flat tuples."""
    try:
        with zipfile.ZipFile(file) as archive:
            return _read(zipfile.Path(archive, archive.namelist()[0].partition("/")[0] + "/"))
    except (zipfile.BadZipFile, json.JSONDecodeError, FileNotFoundError, EOFError) as error:
        raise Error(f"it is damaged: {error}") from None


def _read(root: zipfile.Path) -> Any:
    if (root / "data/aotinductor/").exists():
        raise _unsafe("it holds compiled code", "save the program with torch.export.save")
    configs = [root / f"data/{kind}/model_{kind}_config.json" for kind in ("weights", "constants")]
    if not all(config.exists() for config in configs):
        raise Error("it is not what torch.export.save of PyTorch 2.9 or later writes")
    _require_plain_samples(root / "data/sample_inputs/model.pt")
    program = json.loads((root / "models/model.json").read_bytes())
    program["guards_code"] = []
    module = program["graph_module"]
    module["module_call_graph"], module["treespec_namedtuple_fields"] = [], {}
    program = _checked(program, "")
    program["graph_module"]["module_call_graph"] = [_flat_call(module["signature"])]
    stated = serialize._dict_to_dataclass(schema.ExportedProgram, program)  # noqa: SLF001
    return serialize.ExportedProgramDeserializer().deserialize(stated, *map(_tensors, configs), b"")


def only_computes(node: Any) -> bool:
    """Whether it is safe to trace a call. Other ops save files, or load libraries."""
    op = node.target
    given = tree_leaves((node.args, node.kwargs))
    if isinstance(op, str) or any(map(callable, given)):
        return False
    if isinstance(op, torch._ops.HigherOrderOperator):  # noqa: SLF001
        return op.name() in _WITH_BODIES
    if isinstance(op, torch._ops.OpOverload):  # noqa: SLF001
        has_kernel = torch._C._dispatch_has_kernel(op.name())  # noqa: SLF001
        return has_kernel and op.namespace in ("aten", "prims") and "file" not in op.name()
    return op in serialize._SYM_OPS or op is operator.getitem  # noqa: SLF001


def _unsafe(reason: str, advice: str = "") -> Error:
    advice = advice or "if you trust it, give skerry.load the result of torch.export.load"
    return Error(f"reading it would run code, because {reason}: {advice}")


def _require_plain_samples(path: zipfile.Path) -> None:
    data = path.read_bytes() if path.exists() else b""
    try:
        if data:
            torch.load(io.BytesIO(data), map_location="meta", weights_only=True)
    except Exception:
        advice = "set the program's example_inputs to None before saving it"
        raise _unsafe("its example inputs are pickled objects", advice) from None


def _flat_call(signature: dict[str, Any]) -> dict[str, Any]:
    inputs = sum("user_input" in s or "constant_input" in s for s in signature["input_specs"])
    outputs = sum("user_output" in spec for spec in signature["output_specs"])
    taken, given = map(treespec_dumps, flat_specs(inputs, outputs))
    call = {"inputs": [], "outputs": [], "in_spec": taken, "out_spec": given}
    return {"fqn": "", "signature": call}


def _checked(value: Any, key: str) -> Any:
    """A part of the graph's JSON, moved to the CPU, in which no text can be taken for code."""
    if key == "metadata":
        return {name: value[name] for name in _KEPT_METADATA if name in value}
    if key in ("device", "as_device"):
        return {"type": "cpu", "index": None}
    if isinstance(value, dict):
        if key == "nodes":
            _require_known_op(value)
        inner = "expr_str" if key == "range_constraints" else ""
        return {_checked(name, inner): _checked(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_checked(item, key) for item in value]
    if isinstance(value, str) and key not in _FREE_TEXT:
        is_plain = key != "expr_str" and re.fullmatch(_FORMS.get(key, _PLAIN), value)
        if not is_plain and not (key == "expr_str" and _is_formula(value)):
            raise _unsafe(f"its graph has the text {clip(repr(value))}")
    return value


def _require_known_op(node: dict[str, Any]) -> None:
    """PyTorch's own error for an op of a library that is not imported is a dump of the node."""
    name = _checked(node["target"], "target").removeprefix("torch.ops.")
    library, _, op = name.partition(".")
    if name != node["target"] and not hasattr(getattr(torch.ops, library), op.partition(".")[0]):
        innermost = node["metadata"].get("nn_module_stack", "").rpartition(";")[2]
        layer = [*innermost.split(","), ""][1] or op
        advice = "it is a custom op: give run_decompositions a decomposition for it"
        raise Error(f"'{name}' in layer '{clip(layer)}' does not lower: {advice}")


def _is_formula(text: str) -> bool:
    """Whether `text` only builds a SymPy expression, such as `Mul(Integer(2), Symbol('s0'))`."""
    try:
        nodes = list(ast.walk(ast.parse(text, mode="eval")))
    except SyntaxError:
        return False
    for node in nodes:
        if isinstance(node, ast.Call):
            name = getattr(node.func, "id", "")
            kind = getattr(functions, name, None) or getattr(sympy, name, None)
            if not isinstance(kind, type) or not issubclass(kind, sympy.Basic):
                return False
        elif isinstance(node, ast.Constant):
            if not re.fullmatch(r"\w+|-?[\d.]+(e[-+]?\d+)?", str(node.value)):
                return False
        elif isinstance(node, ast.expr) and not isinstance(node, _ARITHMETIC):
            return False
    return True


def _tensors(config: zipfile.Path) -> dict[str, Any]:
    """Tied weights name one file, and share its memory."""
    tensors, flat = {}, {}
    for name, entry in json.loads(config.read_bytes())["config"].items():
        if entry["use_pickle"] or not entry["tensor_meta"]:
            raise _unsafe(f"'{clip(name)}' is a pickled object")
        meta, path = entry["tensor_meta"], entry["path_name"]
        dtype = serialize.deserialize_scalar_type(meta["dtype"])
        sizes, strides = ([n["as_int"] for n in meta[key]] for key in ("sizes", "strides"))
        if path not in flat:
            flat[path] = bytearray((config.parent / path).read_bytes())
        if 0 in sizes:
            tensor = torch.empty(sizes, dtype=dtype)
        elif not flat[path]:
            raise Error(f"it has no values for '{clip(name)}': export the model with its weights")
        else:
            start = meta["storage_offset"]["as_int"]
            tensor = torch.frombuffer(flat[path], dtype=dtype).as_strided(sizes, strides, start)
        is_parameter = entry["is_param"]
        tensors[_checked(name, "")] = torch.nn.Parameter(tensor, False) if is_parameter else tensor
    return tensors
