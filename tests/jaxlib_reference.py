"""The real MLIR's parse, verify and print. It runs in JAX's worker, for `support.jaxlib_opt`."""

from jaxlib.mlir import ir

from skerry.frameworks.jax.worker.bytecode import new_context


def reprint(text, generic, debug_info):
    with new_context():
        return ir.Module.parse(text).operation.get_asm(
            print_generic_op_form=generic, enable_debug_info=debug_info, use_local_scope=debug_info
        )
