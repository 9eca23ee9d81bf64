"""What an op does, in a word that all dialects share. `record.primitive` is one of these, or "".

Patterns match by them, Python's operators build them, and the checker keys its rules by them.
"""

from typing import Literal

Arithmetic = Literal[
    "abs", "add", "and", "clamp", "convert", "divide", "maximum", "minimum", "multiply", "negate",
    "not", "or", "power", "relu", "rsqrt", "sign", "sqrt", "square", "subtract", "truth", "xor",
]  # fmt: skip
"""`truth` turns any tensor into the boolean that a conditional would take it for."""

Movement = Literal[
    "add_dependency", "broadcast", "constant_like", "copy", "get_element", "iota", "reshape",
    "transpose", "tuple",
]  # fmt: skip
"""`constant_like` fills the shape of its operand with its attribute `value`."""

State = Literal[
    "add_to", "assert", "custom_call", "held_shape", "infeed", "initializer", "load", "no_op",
    "shape_guard", "store", "subtract_from", "write_file",
]  # fmt: skip
"""`held_shape` asks for the shape of what a variable or a list holds."""

Structure = Literal[
    "cluster_metadata", "function_value", "fusion", "indirect_call", "partitioned_output",
    "replicated_input", "replicated_output",
]  # fmt: skip

Primitive = Literal["", Arithmetic, Movement, State, Structure]
