#!/usr/bin/env python3
"""Write the table of facts on `tf` ops from the installed TensorFlow wheel.

    python scripts/generate_tf_facts.py > src/skerry/dialects/tf/facts.tsv

The wheel's MLIR headers give each op of the dialect its counts, traits, properties and result
names, and say whether it declares effects. Its op registry says which inputs are handles, and which
ops outside the dialect are stateful. Neither says what a declared effect is: the two tables below
do, and an op that they do not match has unknown effects.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

import tensorflow as tf
from tensorflow.core.framework.op_def_pb2 import OpDef, OpList
from tensorflow.core.framework.types_pb2 import DT_RESOURCE
from tensorflow.python.client import pywrap_tf_session

PACKAGE = Path(tf.__file__).parent
HEADERS = PACKAGE / "include/tensorflow/compiler/mlir/tensorflow/ir"
COLUMNS = ("name", "effects", "operands", "results", "traits", "properties", "result names")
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
    (r"CheckNumerics|_?TPUCompil.*|_XlaCompileMlir.*|.*MustExecuteTrait_", "write MustExecute"),
)

# The registry calls these stateless, but they keep state, read files, talk to other devices or
# services, or write in place.
HIDDEN_STATE = (
    r"TensorArray.*|Batch|Unbatch(Grad)?|CustomAggregator|DTensor(All|Reduce).*|RegisterDataset.*"
    r"|Debug(NanCount|NumericSummary.*)|MatchingFiles|GenerateVocabRemapping|RiscRandomUniform"
    r"|_ParallelConcatUpdate"
)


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


def rows() -> list[tuple[str, ...]]:
    definitions = registry()
    table = {name: (name, registry_effects(op)) for name, op in definitions.items()}
    for name, bases, body, adaptor in dialect_ops():
        definition = definitions.get(name)
        table[name] = (
            name,
            dialect_effects(name, bases, definition),
            count(bases, "Operand") or "*",
            count(bases, "Result") or "*",
            ",".join(trait for marker, trait in TRAITS.items() if f"::{marker}" in bases),
            ",".join(re.findall(r"using (\w+)Ty = ", adaptor)),
            "cst" if name == "Const" else ",".join(result_names(body, definition)),
        )
    return sorted(table.values())


def main() -> None:
    release = ".".join(tf.__version__.split(".")[:2])
    lines = [f"# Made by scripts/generate_tf_facts.py from TensorFlow {release}. Do not edit."]
    lines.append("# " + "\t".join(COLUMNS))
    lines += ["\t".join(row).rstrip("\t") for row in rows()]
    sys.stdout.write("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
