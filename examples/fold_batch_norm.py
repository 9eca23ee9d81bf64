"""Fold BatchNorm into convolutions: `python fold_batch_norm.py SAVED_MODEL OUTPUT`."""

import sys

from unfuse_batch_norm import unfuse

import skerry

# BatchNorm is x * scale + shift, once TensorFlow's passes have made constants of the variables.
FREEZE = "tf-saved-model-optimize-global-tensors,tf-saved-model-freeze-global-tensors"


def fold_scale(multiply, builder):
    """(conv(x, filter) + bias) * scale is conv(x, filter * scale) + bias * scale."""
    value, scale = multiply.operands
    chain = [value.op]
    if value.op and value.op.name in ("tf.BiasAdd", "tf.AddV2"):
        chain.append(value.op.operands[0].op)
    if not all(chain) or chain[-1].name not in ("tf.Conv2D", "tf.DepthwiseConv2dNative"):
        return None
    for op in (multiply, *chain):
        is_shared = op is not multiply and len(op.result.uses) > 1
        is_constant = op.operands[1].op and op.operands[1].op.name == "tf.Const"
        if is_shared or not is_constant or op.attributes.get("data_format") == "NCHW":
            return None
    scale = scale.op.attributes["value"]
    if scale.shape[-1:] != (scale.size,) or scale.size != value.type.shape[-1]:
        return None
    for op in chain:
        old = op.operands[1].op.attributes["value"]
        new = old * scale.reshape(old.shape[2:] if "Depthwise" in op.name else -1)
        type = skerry.tensor_type(new.shape, value.type.element)
        op.set_operand(1, builder.before(op).create("tf.Const", [], [type], {"value": new}).result)
    return value


module = skerry.run(skerry.load(sys.argv[1]), f"inline,tf-standard-pipeline,{FREEZE},canonicalize")
skerry.apply_patterns(module, {"tf.FusedBatchNormV3": unfuse, "tf.Mul": fold_scale})
skerry.save(module, sys.argv[2], format="saved-model", rebuild=True)  # no checkpoint fits now
