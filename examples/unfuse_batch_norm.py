"""A pattern that spells out FusedBatchNormV3 as x * scale + shift, for fold_batch_norm.py."""


def unfuse(norm, builder):
    """Keras 2 and `fused_batch_norm` use this op. Keras 3 multiplies and adds already."""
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
