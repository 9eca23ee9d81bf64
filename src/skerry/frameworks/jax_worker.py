"""A script that turns bytecode into text or text into bytecode, from standard input to output.

It exits 1 with the reason as its output if it cannot, and 3 if JAX is not installed.
"""

from __future__ import annotations

import io
import sys
from typing import Any


def convert(data: bytes, task: str, version: str = "") -> bytes:
    from jax._src.interpreters.mlir import make_ir_context
    from jaxlib.mlir import ir
    from jaxlib.mlir.dialects import stablehlo

    with make_ir_context() as context:
        context.allow_unregistered_dialects = True
        module: Any = ir.Module.parse(data)
        if task == "decode":
            if any(op.operation.name.startswith("vhlo.") for op in module.body):
                module = stablehlo.deserialize_portable_artifact(context, data)
            options = {"print_generic_op_form": True, "enable_debug_info": True}
            return bytes(module.operation.get_asm(binary=True, **options))
        if task == "artifact":
            target = version or stablehlo.get_current_version()
            return bytes(stablehlo.serialize_portable_artifact(module, target, b'"sdy.' in data))
        output = io.BytesIO()
        module.operation.write_bytecode(output)
        return output.getvalue()


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(convert(sys.stdin.buffer.read(), *sys.argv[1:]))
    except ImportError:
        sys.exit(3)
    except Exception as error:
        sys.stdout.buffer.write(str(error).encode(errors="replace"))
        sys.exit(1)
