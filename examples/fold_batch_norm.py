"""Fold BatchNorm into convolutions: `python fold_batch_norm.py SAVED_MODEL OUTPUT`."""

import sys

import skerry

CONVOLUTIONS = ("tf.Conv2D", "tf.DepthwiseConv2dNative")
# BatchNorm is x * scale + shift, once TensorFlow's passes have made constants of the variables.
FREEZE = "tf-saved-model-optimize-global-tensors,tf-saved-model-freeze-global-tensors"


def unfuse(norm, builder):
    """Keras 2 and `fused_batch_norm` have one op for it."""
    x, *parameters = norm.operands
    is_constant = all(value.op and value.op.name == "tf.Const" for value in parameters)
    is_inference = not norm.attributes.get("is_training", True)
    is_plain = norm.attributes.get("data_format", "NHWC") == "NHWC" and x.type.element.text == "f32"
    if not (is_constant and is_inference and is_plain) or any(r.uses for r in norm.results[1:]):
        return None
    gamma, beta, mean, variance = (value.op.attributes["value"] for value in parameters)
    scale = gamma / (variance + norm.attributes.get("epsilon", 1e-4)) ** 0.5
    for name, array in (("tf.Mul", scale), ("tf.AddV2", beta - mean * scale)):
        constant = builder.create("tf.Const", [], [parameters[0].type], {"value": array})
        x = builder.create(name, [x, constant.result], [norm.results[0].type]).result
    return [x, *parameters[2:], *parameters[2:], parameters[3]]  # nothing uses the statistics


def fold_scale(multiply, builder):
    """(conv(x, filter) + bias) * scale is conv(x, filter * scale) + bias * scale."""
    value, scale = multiply.operands
    chain = [value.op]
    if value.op and value.op.name in ("tf.BiasAdd", "tf.AddV2"):
        chain.append(value.op.operands[0].op)
    if not all(chain) or chain[-1].name not in CONVOLUTIONS:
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
skerry.save(module, sys.argv[2], format="saved-model")
