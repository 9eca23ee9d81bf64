"""Drop Identity ops from a TensorFlow graph.

skerry-opt tests/dumps/lstm_grad.executor.mlir --load examples/drop_identities.py --drop-identities
"""

import skerry


@skerry.register_pass("drop-identities")
def drop_identities(module: skerry.Module, *, keep_placed: bool = True) -> None:
    """Forward the operand of each tf.Identity. With `keep-placed`, one on a device stays."""
    for op in module.walk("tf.Identity"):
        source = op.operands[0]
        if source.type is not op.result.type or (keep_placed and op.attributes.get("device")):
            continue
        island = op.parent
        if island.name != "tf_executor.island" or len(island.body.ops) > 2:
            op.replace_with(source)
        elif len(island.results) == 2 and island.body.terminator.operands == op.results:
            output, control = island.results
            # An Identity with control edges is there to order things, so it stays.
            if not island.operands and not control.is_used:
                output.replace_uses_with(source)
                island.erase()
