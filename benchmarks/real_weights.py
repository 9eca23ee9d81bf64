"""A ResNet-50 with its weights as constants, and the same with its batch norms folded."""

import numpy as np

import skerry
from skerry.ir.arrays import from_array

STAGES = ((3, 64), (4, 128), (6, 256), (3, 512))
LAYOUT = "[b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1]"


def tensor(*shape):
    return f"tensor<{''.join(f'{size}x' for size in shape)}f32>"


class Network:
    """Writes the text of a network. If it is `folded`, the layer `wrong` has one wrong bias."""

    def __init__(self, folded, wrong=None):
        self.folded, self.wrong = folded, wrong
        self.random = np.random.default_rng(0)
        self.lines, self.layers = [], 0

    def op(self, text):
        self.lines.append(f'%{len(self.lines)} = {text} loc("layer{self.layers}")')
        return f"%{len(self.lines) - 1}"

    def constant(self, array):
        return self.op(f"stablehlo.constant {from_array(np.float32(array)).text}")

    def spread(self, value, shape, given=None):
        given = shape[1:2] if given is None else given
        types = f"({tensor(*given)}) -> {tensor(*shape)}"
        return self.op(f"stablehlo.broadcast_in_dim {value}, dims = {[1] * len(given)} : {types}")

    def apply(self, name, shape, *operands):
        return self.op(f"stablehlo.{name} {', '.join(operands)} : {tensor(*shape)}")

    def relu(self, x, shape):
        return self.apply("maximum", shape, x, self.spread(self.constant(0), shape, ()))

    def layer(self, x, shape, channels, size, stride=1):
        """A convolution and its batch norm."""
        self.layers += 1
        kernel = (channels, shape[1], size, size)
        weights = self.random.standard_normal(kernel, np.float32) / (shape[1] * size**2) ** 0.5
        mean, shift = np.float32(self.random.normal(0, 0.2, (2, channels)))
        gain, variance = np.float32(self.random.uniform(0.5, 1.5, (2, channels)))
        scale = gain / np.sqrt(variance + np.float32(1e-5))
        own = self.constant(weights * scale[:, None, None, None] if self.folded else weights)
        out = (shape[0], channels, *[-(-side // stride) for side in shape[2:]])
        window = f"stride = {[stride] * 2}, pad = {[[size // 2] * 2] * 2}"
        x = self.op(
            f"stablehlo.convolution({x}, {own}) dim_numbers = {LAYOUT}, window = {{{window}}} "
            "{batch_group_count = 1 : i64, feature_group_count = 1 : i64} "
            f": ({tensor(*shape)}, {tensor(*kernel)}) -> {tensor(*out)}"
        )
        if self.folded:
            bias = shift - mean * scale
            bias[17 % channels] += 0.05 * (self.layers == self.wrong)
            return self.apply("add", out, x, self.spread(self.constant(bias), out)), out
        epsilon = self.spread(self.constant(1e-5), [channels], ())
        total = self.apply("add", [channels], self.constant(variance), epsilon)
        for name, value in (
            ("subtract", self.constant(mean)),
            ("multiply", self.apply("rsqrt", [channels], total)),
            ("multiply", self.constant(gain)),
            ("add", self.constant(shift)),
        ):
            x = self.apply(name, out, x, self.spread(value, out))
        return x, out

    def block(self, x, shape, width, stride):
        y, inner = self.layer(x, shape, width, 1)
        y, inner = self.layer(self.relu(y, inner), inner, width, 3, stride)
        y, inner = self.layer(self.relu(y, inner), inner, 4 * width, 1)
        if inner != shape:
            x, _ = self.layer(x, shape, 4 * width, 1, stride)
        return self.relu(self.apply("add", inner, y, x), inner), inner

    def pool(self, x, shape):
        out, scalar = (*shape[:2], shape[2] // 2, shape[3] // 2), tensor()
        return self.op(
            f'"stablehlo.reduce_window"({x}, {self.constant(-np.inf)}) ({{\n'
            f"^bb0(%a: {scalar}, %b: {scalar}):\n%m = stablehlo.maximum %a, %b : {scalar}\n"
            f"stablehlo.return %m : {scalar}\n}}) {{window_dimensions = array<i64: 1, 1, 3, 3>, "
            "window_strides = array<i64: 1, 1, 2, 2>, "
            "padding = dense<[[0, 0], [0, 0], [1, 1], [1, 1]]> : tensor<4x2xi64>} "
            f": ({tensor(*shape)}, {scalar}) -> {tensor(*out)}"
        ), out

    def module(self, given, x, shape):
        head = f"func.func @main(%x: {tensor(*given)}) -> {tensor(*shape)} {{"
        return skerry.parse("\n".join([head, *self.lines, f"return {x} : {tensor(*shape)}", "}"]))


def resnet50(folded, wrong=None):
    """All 53 convolutions, without the classifier. The weights are random."""
    net, given = Network(folded, wrong), (1, 3, 224, 224)
    x, shape = net.layer("%x", given, 64, 7, 2)
    x, shape = net.pool(net.relu(x, shape), shape)
    for stage, (blocks, width) in enumerate(STAGES):
        for block in range(blocks):
            x, shape = net.block(x, shape, width, 1 + (stage > 0 and block == 0))
    return net.module(given, x, shape)
