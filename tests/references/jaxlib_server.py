"""Answers each line of JSON with the real MLIR's parse, verify and print."""

import json
import sys

from jax._src.interpreters import mlir
from jaxlib.mlir import ir

for line in sys.stdin:
    request = json.loads(line)
    with mlir.make_ir_context() as context:
        context.allow_unregistered_dialects = True
        try:
            operation = ir.Module.parse(request["text"]).operation
            options = {"enable_debug_info": request["debug_info"]}
            options["use_local_scope"] = request["debug_info"]
            reply = {"text": operation.get_asm(print_generic_op_form=request["generic"], **options)}
        except ir.MLIRError as error:
            reply = {"error": str(error)[:2000]}
    print(json.dumps(reply), flush=True)
