#!/usr/bin/env python3
"""Write the table of facts on `tf` ops from the installed TensorFlow wheel.

    python scripts/generate_tf_facts.py > src/skerry/dialects/tf/facts.tsv
    python scripts/generate_tf_facts.py xla > src/skerry/dialects/tf/xla_ops.tsv

The wheel's MLIR headers give each op of the dialect its counts, traits, properties and result
names, and say whether it declares effects. Its op registry gives arguments and attributes, and
says which ops are stateful. Neither says what a declared effect is: the two tables below
do, and an op that they do not match has unknown effects.

The second table has the ops that XLA compiles: those with a kernel for its CPU back end, and those
of `BRIDGE_OPS`.
"""

import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.framework.op_def_pb2 import OpDef, OpList
from tensorflow.core.framework.types_pb2 import DT_RESOURCE
from tensorflow.python.client import pywrap_tf_session
from tensorflow.python.framework.kernels import get_all_registered_kernels

from skerry.ir.attributes import IntegerAttr, StringAttr, float_attr
from skerry.ir.strings import from_bytes
from skerry.ir.types import F32

PACKAGE = Path(tf.__file__).parent
HEADERS = PACKAGE / "include/tensorflow/compiler/mlir/tensorflow/ir"
COLUMNS = (
    *("name", "effects", "state", "inputs", "outputs", "attributes"),
    *("operands", "results", "traits", "properties", "result names"),
)
KINDS = {"func": "symbol"}
TRAITS = {"IsCommutative": "commutative", "ConstantLike": "constant", "IsTerminator": "terminator"}

# Their effects are those of their bodies and callees.
STRUCTURAL = r"(Stateless)?(If|Case|While)(Region)?|(Stateful)?PartitionedCall|LegacyCall"

# Ops whose effects fall on their handles: the kind of state, its ops, and those that only read.
HANDLE_EFFECTS = (
    (
        "Variable",
        r".*Variable(Op|Shape)|Var\w+Op|MlirLocalVarOp|Resource.*|Stateful.*|TPUReshardVariables",
        r"ReadVariableOp|ResourceGather(Nd)?|VarIsInitializedOp|VariableShape",
    ),
    ("Stack", r"Stack.*", ""),
    ("TensorArray", r"TensorArray.*", r"TensorArray(Concat|Gather|Read|Size)V3"),
    ("Summary", r".*Summary.*|ImportEvent", ""),
    ("LookupTable", r".*Table.*", r"LookupTable(Export|Find|Size)V2"),
    ("DatasetSeedGenerator", r".*SeedGenerator|Shuffle.*Dataset.*", ""),
    ("DatasetMemoryCache", r".*MemoryCache|CacheDatasetV2", ""),
    ("DatasetIterator", r".*Iterator.*", r".*ToStringHandle|SerializeIterator"),
)

# Ops whose effects fall on state that no handle names. The first match counts.
OTHER_EFFECTS = (
    (r"Random.*", "write RandomGenerator"),
    (r"_?XlaHostCompute(Mlir)?", "write Send,write Recv,write XlaHostCompute"),
    (r"LoadTPUEmbedding.*", "read TPUEmbedding,write TPUEmbedding table_name"),
    (r"RetrieveTPUEmbedding.*", "read TPUEmbedding,read TPUEmbedding table_name,write MustExecute"),
    (r".*TPUEmbedding.*", "write TPUEmbedding"),
    (r"_?(Host|Xla)?Send((To|From)Host(V2)?)?", "write Send"),
    (r"_?(Host|Xla)?Recv((At|From)Host(V2)?)?", "write Recv"),
    (r"Collective.*V2", "write CollectiveReduceOrdering,write MustExecute"),
    (r"NcclAllReduce", "write NcclAllReduceOrdering device"),
    (r"GlobalIterId", "read GlobalIterId"),
    (r"GeneratorDataset(Region)?", "write Generator"),
    (r"TPUExecute(AndUpdateVariables)?", "write TPUExecute,write Variable 0:"),
    (r"XlaLaunch|_XlaRun", "write XlaLaunch,write Variable 0:"),
    (r"WriteTrainingPredictions", "write WriteTrainingPredictions"),
    (r"RecordEventMetricForTensor", "write RecordEventMetricForTensor"),
    (r"CheckNumerics|TPUCompileSucceededAssert", "read Anything,write MustExecute"),
    (r"_?TPUCompil.*|_XlaCompileMlir.*|.*MustExecuteTrait_", "write MustExecute"),
)

# The dialect or the registry calls these pure.
NOT_PURE = (
    (r"AllToAll|CrossReplicaSum|XlaAllReduce|XlaReduceScatter", "write Collective"),
    (r"ReadFile|ImmutableConst", "read File"),
    (r"Fractional(Avg|Max)Pool", "write RandomGenerator"),
    (r"EnsureShape", "read Anything"),
)

# Ops whose kernel keeps something from one run to the next, besides a generator or a resource.
OWN_STATE = r"Placeholder(V2|WithDefault)?|RecordInput|TemporaryVariable|DummySeedGenerator"

# The registry calls these stateless, but they keep state, read files, talk to other devices or
# services, or write in place.
HIDDEN_STATE = (
    r"TensorArray.*|Batch|Unbatch(Grad)?|CustomAggregator|DTensor(All|Reduce).*|RegisterDataset.*"
    r"|Debug(NanCount|NumericSummary.*)|MatchingFiles|GenerateVocabRemapping|RiscRandomUniform"
    r"|_ParallelConcatUpdate"
)

# These have no kernel in a wheel without TPUs, or the bridge rewrites them before XLA sees them.
BRIDGE_OPS = (
    r"(If|Case|While)Region|Yield|LegacyCall|AllToAll|CrossReplicaSum|CollectivePermute"
    r"|InfeedDequeue(Tuple)?|OutfeedEnqueue(Tuple)?|_?XlaHostCompute(Mlir)?|XlaSendToHost"
    r"|XlaRecvFromHost|(Xla)?(RecvTPUEmbedding|SendTPUEmbedding).*|XlaSparse(Core|Dense).*"
    r"|TopK(Unique|WithUnique)|KthOrderStatistic|MakeUnique|TPUAnnotateTensorsWithDynamicShape"
    r"|TensorListScatterIntoExistingList"
)
ELEMENTWISE = r"::Cwise(Unary|Binary)|::SameOperandsAndResult(Type|Shape)"


def registry() -> dict[str, OpDef]:
    """The registered ops, but for TensorFlow's test ops: `tf.A` should stay an unknown op."""
    listed = OpList.FromString(pywrap_tf_session.TF_GetBuffer(pywrap_tf_session.TF_GetAllOpList()))
    wrappers = (PACKAGE / "python/framework/test_ops.py").read_text()
    test_ops = set(re.findall(r'_apply_op_helper\(\s*"([^"]+)"', wrappers))
    return {op.name: op for op in listed.op if op.name not in test_ops}


def dialect_ops() -> Iterator[tuple[str, str, str, str]]:
    """Each op's name, its base classes, its class body, and that of its adaptor."""
    for header in ("tf_all_ops.h.inc", "host_runtime/tfrt_ops.h.inc"):
        found = re.findall(
            r"(?ms)^class (\w+)([^\n;]*)\{\n(.*?)^\};", (HEADERS / header).read_text()
        )
        bodies = {name: body for name, _, body in found}
        for name, bases, body in found:
            if bases.startswith(" : public ::mlir::Op<"):
                (op_name,) = re.findall(r'StringLiteral\("tf\.(\w+)"\)', body)
                yield op_name, bases, body, bodies[name + "GenericAdaptorBase"]


def count(bases: str, what: str) -> str:
    if f"::Zero{what}s" in bases:
        return "0"
    if f"::One{what}," in bases:
        return "1"
    return "".join(re.findall(rf"::N{what}s<(\d+)>", bases))


def result_names(body: str, definition: OpDef | None) -> list[str]:
    """The name of each group of results, with a `*` after those of any size."""
    if "getAsmResultNames" not in body:
        return []
    outputs = [output.name for output in definition.output_arg] if definition else []
    registered = {name.replace("_", "").lower(): name for name in outputs}
    names = []
    for type, getter in re.findall(r"(\S+) get(\w+)\(\) \{\n.*getODSResults\(\d+\)", body):
        name = registered.get(getter.lower()) or re.sub(r"\B([A-Z])", r"_\1", getter).lower()
        names.append(name + ("*" if type.endswith("result_range") else ""))
    return names


def handle_span(definition: OpDef | None) -> str:
    """The operands from the first handle to the last, as a slice, or ""."""
    inputs = list(definition.input_arg) if definition else []
    handles = [index for index, input in enumerate(inputs) if input.type == DT_RESOURCE]
    if not handles:
        return ""
    if any(input.number_attr or input.type_list_attr for input in inputs[: handles[-1] + 1]):
        return "0:"
    return f"{handles[0]}:{handles[-1] + 1}"


def declared_effects(name: str, definition: OpDef | None) -> str:
    span = handle_span(definition)
    makes_handle = definition is None or any(
        output.type == DT_RESOURCE for output in definition.output_arg
    )
    for kind, ops, readers in HANDLE_EFFECTS:
        if re.fullmatch(ops, name) and (span or makes_handle):
            action = "read" if re.fullmatch(readers, name) else "write"
            if re.match(r"Delete|.*Close", name):
                action = "free"
            effects = [f"{action} {kind} {span}"] if span else []
            return ",".join(effects + ([f"allocate {kind}"] if makes_handle else []))
    return next((effects for ops, effects in OTHER_EFFECTS if re.fullmatch(ops, name)), "unknown")


def dialect_effects(name: str, bases: str, definition: OpDef | None) -> str:
    if "AlwaysSpeculatableImplTrait" in bases or re.fullmatch(STRUCTURAL, name):
        return "pure"
    return declared_effects(name, definition) if "MemoryEffectOpInterface" in bases else "unknown"


def registry_effects(definition: OpDef) -> str:
    """Ops on reference variables and queues, among others, have state without saying so."""
    has_state = (
        definition.is_stateful
        or not definition.output_arg
        or re.fullmatch(HIDDEN_STATE, definition.name)
        or any(input.is_ref or input.type == DT_RESOURCE for input in definition.input_arg)
    )
    return "unknown" if has_state else "pure"


def corrected(name: str, effects: str, definition: OpDef | None) -> str:
    """`effects`, unless they call an op pure that is not."""
    if effects != "pure" or re.fullmatch(STRUCTURAL, name):
        return effects
    is_stateful = definition is not None and definition.is_stateful
    fallback = f"write {name}" if is_stateful else "pure"
    return next((stated for ops, stated in NOT_PURE if re.fullmatch(ops, name)), fallback)


def owned_state(name: str, effects: str, definition: OpDef | None) -> str:
    """When the op owns state: "always", if "seeded", if its resource is "unnamed", or never."""
    attributes = {attribute.name for attribute in definition.attr} if definition else set()
    if re.fullmatch(OWN_STATE, name):
        return "always"
    if effects != "pure" and "shared_name" in attributes:
        return "unnamed"
    return "seeded" if effects != "pure" and "seed" in attributes else ""


def arguments(definitions: Iterable[OpDef.ArgDef]) -> str:
    """Each as `name:TYPE`, with `COUNT*` before the type of a run and `&` before a reference."""
    spelled = []
    for argument in definitions:
        type = argument.type_attr or argument.type_list_attr or tf.as_dtype(argument.type).name
        count = f"{argument.number_attr}*" if argument.number_attr else ""
        spelled.append(f"{argument.name}:{count}{'&' * argument.is_ref}{type}")
    return ",".join(spelled)


def element_type(dtype: int) -> str:
    name = tf.as_dtype(dtype).name
    if name.startswith("complex"):
        return f"complex<f{int(name[7:]) // 2}>"
    found = re.fullmatch(r"(u?i|b?f)(?:nt|loat)(\d+)", name)
    return found[1] + found[2] if found else "i1" if name == "bool" else f"!tf_type.{name}"


def shape(proto: Any) -> str:
    sizes = "*" if proto.unknown_rank else "x".join(str(size.size) for size in proto.dim)
    return f"#tf_type.shape<{sizes.replace('-1', '?')}>"


DEFAULT_SPELLINGS = {
    "b": lambda value: str(value).lower(),
    "i": lambda value: IntegerAttr(value).text,
    "f": lambda value: float_attr(value, F32).text,
    "s": lambda value: StringAttr(from_bytes(value)).text.replace(";", "\\3B"),
    "type": element_type,
    "shape": shape,
}


def default_text(value: Any) -> str | None:
    """The default of an attribute as MLIR prints it. Functions and tensors have none there."""
    field = value.WhichOneof("value")
    if field != "list":
        spell = DEFAULT_SPELLINGS.get(field)
        return spell(getattr(value, field)) if spell else None
    fields = [(DEFAULT_SPELLINGS[field.name], items) for field, items in value.list.ListFields()]
    texts = [spell(item).removesuffix(" : i64") for spell, items in fields for item in items]
    return f"[{', '.join(texts)}]"


def attributes(definition: OpDef, computed: set[str]) -> str:
    """Each as `name:kind`, then `~` if derived, `?` if optional, or `=` and its default.

    `computed` are the names, without underscores, that the dialect works out from types.
    """
    values = [*definition.input_arg, *definition.output_arg]
    derived = {
        n for each in values for n in (each.type_attr, each.type_list_attr, each.number_attr)
    }
    spelled = []
    for attribute in definition.attr:
        base = attribute.type.removeprefix("list(").removesuffix(")")
        kind = KINDS.get(base, base) + "s" * (base != attribute.type)
        suffix = ""
        if attribute.name in derived or attribute.name.replace("_", "").lower() in computed:
            suffix = "~"
        elif attribute.HasField("default_value"):
            default = default_text(attribute.default_value)
            suffix = "?" if default is None else f"={default}"
        spelled.append(f"{attribute.name}:{kind}{suffix}")
    return ";".join(spelled)


def shared_columns(
    name: str, effects: str, definition: OpDef | None, computed: set[str]
) -> tuple[str, ...]:
    effects = corrected(name, effects, definition)
    described = definition or OpDef()
    return (
        *(name, effects, owned_state(name, effects, definition)),
        *(arguments(described.input_arg), arguments(described.output_arg)),
        attributes(described, computed),
    )


def rows() -> list[tuple[str, ...]]:
    definitions = registry()
    table = {
        name: shared_columns(name, registry_effects(op), op, set())
        for name, op in definitions.items()
    }
    for name, bases, body, adaptor in dialect_ops():
        definition = definitions.get(name)
        properties = re.findall(r"using (\w+)Ty = ", adaptor)
        getters = {getter.lower() for getter in re.findall(r" get(\w+)\(\);", body)}
        computed = getters - {stored.replace("_", "").lower() for stored in properties}
        table[name] = (
            *shared_columns(name, dialect_effects(name, bases, definition), definition, computed),
            count(bases, "Operand") or "*",
            count(bases, "Result") or "*",
            ",".join(trait for marker, trait in TRAITS.items() if f"::{marker}" in bases),
            ",".join(properties),
            "cst" if name == "Const" else ",".join(result_names(body, definition)),
        )
    return sorted(table.values())


def xla_rows() -> list[tuple[str, ...]]:
    # XLA registers its kernels when it first compiles.
    tf.function(tf.negative, jit_compile=True)(tf.constant(1.0))
    kernels = get_all_registered_kernels().kernel
    names = {kernel.op for kernel in kernels if kernel.device_type == "XLA_CPU_JIT"}
    bases = {name: bases for name, bases, _, _ in dialect_ops()}
    names |= {name for name in [*registry(), *bases] if re.fullmatch(BRIDGE_OPS, name)}
    return [
        (name, "elementwise" if re.search(ELEMENTWISE, bases.get(name, "")) else "")
        for name in sorted(names)
    ]


def main() -> None:
    columns, table = (("name", "kind"), xla_rows) if sys.argv[1:] == ["xla"] else (COLUMNS, rows)
    release = ".".join(tf.__version__.split(".")[:2])
    lines = [f"# Made by scripts/generate_tf_facts.py from TensorFlow {release}. Do not edit."]
    lines.append("# " + "\t".join(columns))
    lines += ["\t".join(row).rstrip("\t") for row in table()]
    sys.stdout.write("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
