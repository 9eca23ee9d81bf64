"""The traits, primitives and shape operands of `tf` ops."""

from typing import Final

from skerry.dialects.trait_tables import TraitTable
from skerry.ir.records import (
    DIRECTIVE,
    ELEMENTWISE,
    MAY_FAIL,
    MOVES_DATA,
    NEVER_CONSTANT,
    READS_SHAPES,
    REDUCES,
    WORKS_ON_CONTENTS,
    OpRecord,
)

TABLE: Final = TraitTable(
    {
        ELEMENTWISE: "Abs Acos Acosh Add AddN AddV2 Asin Asinh Atan Atan2 Atanh BitwiseAnd "
        "BitwiseOr BitwiseXor Cast Ceil ClipByValue Cos Cosh Div DivNoNan Elu Equal Erf Erfc Exp "
        "Expm1 Floor FloorDiv FloorMod Greater GreaterEqual Identity Invert IsFinite IsInf IsNan "
        "LeakyRelu LeftShift Less LessEqual Log Log1p LogicalAnd LogicalNot LogicalOr Maximum "
        "Minimum Mod Mul MulNoNan Neg NotEqual OnesLike Pow RealDiv Reciprocal Relu Relu6 "
        "Relu6Grad ReluGrad RightShift Round Rsqrt RsqrtGrad SelectV2 Selu Sigmoid SigmoidGrad "
        "Sign Sin Sinh Softplus Softsign Sqrt SqrtGrad Square SquaredDifference StopGradient Sub "
        "Tan Tanh TanhGrad TruncateDiv TruncateMod ZerosLike",
        MOVES_DATA: "BroadcastTo Concat ConcatV2 DynamicStitch EnsureShape ExpandDims Fill Gather "
        "GatherNd GatherV2 Identity IdentityN MirrorPad Pack Pad PadV2 Reshape ReverseV2 Slice "
        "Split SplitV Squeeze StopGradient StridedSlice Tile Transpose Unpack",
        READS_SHAPES: "OnesLike Rank Shape ShapeN Size ZerosLike",
        REDUCES: "All Any ArgMax ArgMin BiasAddGrad Max Mean Min Prod Sum",
        MAY_FAIL: "Cholesky Div FloorDiv FloorMod Gather GatherNd GatherV2 MatrixInverse "
        "MatrixSolve Mod Pow ScatterNd SparseSoftmaxCrossEntropyWithLogits StringToNumber "
        "TensorScatterAdd TensorScatterUpdate TruncateDiv TruncateMod UnsortedSegmentSum",
        DIRECTIVE: "PreventGradient StopGradient XlaOptimizationBarrier XlaReducePrecision "
        "XlaSharding XlaSpmdFullToShardShape XlaSpmdShardToFullShape",
    },
    # Where two ops do the same, the first is for booleans, or divides integers.
    {
        "abs": "Abs",
        "add": "Add AddV2",
        "add_to": "AssignAddVariableOp",
        "and": "LogicalAnd BitwiseAnd",
        "assert": "Assert",
        "broadcast": "BroadcastTo",
        "clamp": "ClipByValue",
        "cluster_metadata": "TPUReplicateMetadata",
        "convert": "Cast",
        "copy": "Identity",
        "divide": "Div RealDiv",
        "held_shape": "TensorListElementShape VariableShape",
        "load": "ReadVariableOp",
        "maximum": "Maximum",
        "minimum": "Minimum",
        "multiply": "Mul",
        "negate": "Neg",
        "no_op": "NoOp",
        "not": "LogicalNot Invert",
        "or": "LogicalOr BitwiseOr",
        "partitioned_output": "TPUPartitionedOutput TPUPartitionedOutputV2",
        "power": "Pow",
        "relu": "Relu Relu6",
        "replicated_input": "TPUReplicatedInput",
        "replicated_output": "TPUReplicatedOutput",
        "reshape": "Reshape ExpandDims Squeeze",
        "rsqrt": "Rsqrt",
        "sign": "Sign",
        "sqrt": "Sqrt",
        "square": "Square",
        "store": "AssignVariableOp",
        "subtract": "Sub",
        "subtract_from": "AssignSubVariableOp",
        "transpose": "Transpose",
        "truth": "ToBool",
        "write_file": "MergeV2Checkpoints Save SaveSlices SaveV2 WriteFile",
        "xor": "BitwiseXor",
    },
)
_BY_PREFIX: Final = {
    NEVER_CONSTANT: ("tf.Placeholder", "tf.TPU", "tf.Xla"),
    WORKS_ON_CONTENTS: ("tf.ResourceApply", "tf.ResourceGather", "tf.ResourceScatter"),
}
_SHAPE_NAMES: Final = (
    "axis begin block_shape concat_dim crops depth dim dimension dims end filter_sizes input_shape "
    "input_sizes k ksize multiples num_segments orig_input_shape paddings perm reduction_indices "
    "shape size size_splits split_dim strides"
)
_SHAPE_INPUTS: Final = frozenset(_SHAPE_NAMES.split())
"""The names in TensorFlow's op registry of inputs that a compiler must know."""


def add_traits(record: OpRecord) -> None:
    TABLE.add_to(record)
    for trait, prefixes in _BY_PREFIX.items():
        if record.name.startswith(prefixes):
            record.traits |= trait
    positions, after_run = [], False
    for index, spec in enumerate(record.inputs):
        if spec.name in _SHAPE_INPUTS and not spec.size:
            positions.append(index - len(record.inputs) if after_run else index)
        after_run = after_run or bool(spec.size)
    record.shape_operands = tuple(positions)
