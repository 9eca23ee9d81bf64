"""Rewrites that change arithmetic, and TensorFlow's own passes, raise no false alarm."""

import numpy as np
import pytest
from support import dump

import skerry

pytestmark = pytest.mark.tensorflow

IMAGE, FILTER, VECTOR = "tensor<1x4x4x2xf32>", "tensor<1x1x2x2xf32>", "tensor<2xf32>"
HANDLE = f"tensor<!tf_type.resource<{VECTOR}>>"


def network(fold=None):
    """Layers of convolution and BatchNorm between unknown ops. `fold` is the sign of the mean."""
    rng, lines = np.random.default_rng(0), []

    def op(name, operands, types, result=IMAGE, attributes=""):
        operands, types = ", ".join(operands), ", ".join(types)
        lines.append(
            f'%{len(lines)} = "{name}"({operands}) {{{attributes}}} : ({types}) -> {result}'
        )
        return f"%{len(lines) - 1}"

    def constant(array):
        type = FILTER if array.ndim == 4 else VECTOR
        data = array.astype(np.float32).tobytes().hex()
        return op("tf.Const", [], [], type, f'value = dense<"0x{data}"> : {type}')

    x = "%x"
    for layer in range(3):
        filter, (mean, scale) = rng.normal(size=(1, 1, 2, 2)), rng.normal(size=(2, 2))
        weights = constant(filter * scale if fold else filter)
        x = op(
            "tf.Conv2D",
            [x, weights],
            [IMAGE, FILTER],
            IMAGE,
            'padding = "SAME", strides = [1, 1, 1, 1]',
        )
        if fold:
            sign = fold if layer == 1 else -1
            x = op("tf.AddV2", [x, constant(sign * mean * scale)], [IMAGE, VECTOR])
        else:
            x = op("tf.Sub", [x, constant(mean)], [IMAGE, VECTOR])
            x = op("tf.Mul", [x, constant(scale)], [IMAGE, VECTOR])
        x = op("vendor.secret" if layer else "tf.Relu", [x], [IMAGE])
    body = "\n".join(lines)
    return skerry.parse(
        f"func.func @main(%x: {IMAGE}) -> {IMAGE} {{\n{body}\nreturn {x} : {IMAGE}\n}}"
    )


def test_a_batch_norm_fold_is_accepted_and_a_wrong_sign_is_caught():
    verdict = skerry.check(network(), network(fold=-1))
    assert (verdict.basis, verdict.coverage["subgraphs_by_algebra"]) == ("algebra", 3), verdict
    wrong = skerry.check(network(), network(fold=1))
    assert wrong.status == "different"
    assert 8 <= wrong.difference.before.line <= 14, wrong


def test_a_decomposed_optimizer_is_tested():
    scalar = "tensor<f32>"
    before = skerry.parse(f"""func.func @main(%v: {HANDLE}, %m: {HANDLE}, %rate: {scalar}, %g: {VECTOR}, %keep: {scalar}) {{
      "tf_device.cluster"() ({{
        "tf.ResourceApplyKerasMomentum"(%v, %m, %rate, %g, %keep) {{_class = ["loc:@v"]}} : ({HANDLE}, {HANDLE}, {scalar}, {VECTOR}, {scalar}) -> ()
        tf_device.return
      }}) : () -> ()
      return
    }}""")
    after = skerry.run(before.clone(), "tensorflow:tf-device-decompose-resource-ops")
    verdict = skerry.check(before, after)
    assert verdict.basis == "tested", verdict


@pytest.mark.parametrize("name", ["tpu_towers.cluster.mlir", "lstm_grad.regions.mlir"])
def test_passes_of_tensorflow_are_accepted(name):
    module = skerry.parse(dump(name))
    for step in (
        "tf-shape-inference",
        "canonicalize",
        "tf-device-decompose-resource-ops",
        "tf-resource-op-lifting",
    ):
        before = module.clone()
        verdict = skerry.check(before, skerry.run(module, f"tensorflow:{step}"))
        assert verdict, f"{step}: {verdict}"


SHAPE = "tensor<1xi32>"
LIST = f"tensor<!tf_type.variant<{VECTOR}>>"
COLOCATED = '_class = ["loc:@v"]'
FOLDED_BY_TYPE = {
    "a variable's shape": f'%s = "tf.VariableShape"(%v) : ({HANDLE}) -> {SHAPE}',
    "the shape in a list": f'%s = "tf.TensorListElementShape"(%l) : ({LIST}) -> {SHAPE}',
    "a colocated constant": (
        f'%c = "tf.Const"() {{{COLOCATED}, value = dense<-2> : {SHAPE}}} : () -> {SHAPE}\n'
        f'%s = "tf.Neg"(%c) {{{COLOCATED}}} : ({SHAPE}) -> {SHAPE}'
    ),
}


@pytest.mark.parametrize("name", FOLDED_BY_TYPE)
def test_a_shape_may_be_folded_but_only_to_its_value(name):
    def returning(lines):
        header = f"func.func @main(%v: {HANDLE}, %l: {LIST}) -> {SHAPE}"
        return skerry.parse(f"{header} {{\n{lines}\nreturn %s : {SHAPE}\n}}")

    for size, status in ((2, "equivalent"), (3, "different")):
        folded = f'%s = "tf.Const"() {{value = dense<{size}> : {SHAPE}}} : () -> {SHAPE}'
        assert skerry.check(returning(FOLDED_BY_TYPE[name]), returning(folded)).status == status
