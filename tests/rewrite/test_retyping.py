"""Changing a function's argument types in one call."""

import pytest

import skerry

CHAIN = """
func.func @main(%x: tensor<4x3xf32>, %w: tensor<3x5xf32>, %z: tensor<f32>) -> tensor<4xi32> {
  %0 = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0]
    : (tensor<4x3xf32>, tensor<3x5xf32>) -> tensor<4x5xf32>
  %1 = call @twice(%0) : (tensor<4x5xf32>) -> tensor<4x5xf32>
  %2 = call @twice(%1) : (tensor<4x5xf32>) -> tensor<4x5xf32>
  %3 = stablehlo.reduce(%2 init: %z) applies stablehlo.add across dimensions = [1]
    : (tensor<4x5xf32>, tensor<f32>) -> tensor<4xf32>
  %4 = stablehlo.convert %3 : (tensor<4xf32>) -> tensor<4xi32>
  return %4 : tensor<4xi32>
}
func.func private @twice(%x: tensor<4x5xf32>) -> tensor<4x5xf32> {
  %0 = stablehlo.add %x, %x : tensor<4x5xf32>
  return %0 : tensor<4x5xf32>
}
"""
CONTROL = """
func.func @main(%x: tensor<4xf32>, %p: tensor<i1>) -> tensor<4xf32> {
  %0 = stablehlo.while(%v = %x) : tensor<4xf32> cond {
    stablehlo.return %p : tensor<i1>
  } do {
    %n = stablehlo.negate %v : tensor<4xf32>
    stablehlo.return %n : tensor<4xf32>
  }
  %1 = "stablehlo.if"(%p) ({
    %a = stablehlo.abs %0 : tensor<4xf32>
    stablehlo.return %a : tensor<4xf32>
  }, {
    stablehlo.return %x : tensor<4xf32>
  }) : (tensor<i1>) -> tensor<4xf32>
  return %1 : tensor<4xf32>
}
"""


def retyped(text, types, index=0):
    module = skerry.parse(text)
    skerry.set_argument_types(module.functions[index], types)
    skerry.verify(module, strict=True)
    return module


def same(module, text):
    return str(module).replace("@twice_0", "@twice") == str(skerry.parse(text))


def test_shapes_follow_through_ops_and_callees():
    assert same(retyped(CHAIN, {0: "tensor<9x3xf32>"}), CHAIN.replace("<4x", "<9x"))


def test_element_types_follow_into_the_body_of_a_reduction():
    module = retyped(CHAIN, ["tensor<4x3xbf16>", "tensor<3x5xbf16>", "tensor<bf16>"])
    assert same(module, CHAIN.replace("f32", "bf16"))


@pytest.mark.parametrize("type", ["tensor<?xf32>", "tensor<2x2xf16>"])
def test_types_follow_through_loops_and_branches(type):
    assert same(retyped(CONTROL, {0: type}), CONTROL.replace("tensor<4xf32>", type))


def test_a_callee_that_others_still_need_is_copied():
    other = """func.func @other(%x: tensor<4x5xf32>) {
      %0 = call @twice(%x) : (tensor<4x5xf32>) -> tensor<4x5xf32>
      return
    }"""
    module = retyped(CHAIN + other, {0: "tensor<9x3xf32>"})
    callees = [str(call.attributes["callee"]) for call in module.walk("func.call")]
    assert callees == ["@twice_0", "@twice_0", "@twice"]


def test_callers_convert():
    module = retyped(CHAIN, ["tensor<?x5xf16>"], index=1)
    main = module.functions[0]
    assert [op.name.partition(".")[2] for op in main.body.ops[1:4]] == [
        "convert",
        "call",
        "convert",
    ]
    assert str(main.body.ops[2].result.type) == "tensor<?x5xf16>"
    assert str(main.body.terminator.operands[0].type) == "tensor<4xi32>"


@pytest.mark.parametrize(
    ("text", "index", "types", "line", "message"),
    [
        (CHAIN, 0, {0: "tensor<4x2xf32>"}, 3, "contracts dimension 1 of 4x2"),
        (CHAIN, 1, ["tensor<7xf32>"], 5, "cannot convert tensor<4x5xf32> to tensor<7xf32>"),
        (CHAIN, 0, ["tensor<f32>"], 2, "has 3 arguments, but 1 types"),
        (
            CONTROL.replace(
                "stablehlo.abs %0 : tensor<4xf32>", '"my.op"(%0) : (tensor<4xf32>) -> tensor<4xf32>'
            ),
            0,
            {0: "tensor<5xf32>"},
            10,
            "'my.op' op has no rule",
        ),
        (
            CONTROL.replace("stablehlo.abs %0", "stablehlo.constant dense<1.0>"),
            0,
            {0: "tensor<5xf32>"},
            9,
            "branch 1",
        ),
    ],
)
def test_an_op_that_cannot_follow_is_named_and_nothing_changes(text, index, types, line, message):
    module = skerry.parse(text)
    with pytest.raises(skerry.Error, match=message) as raised:
        skerry.set_argument_types(module.functions[index], types)
    assert raised.value.diagnostics[0].line == line
    assert same(module, text)


ELEMENTWISE_TF = """func.func @main(%x: tensor<4x3xf32>, %y: tensor<3xf32>) -> tensor<4x3xi32> {
  %0 = "tf.AddV2"(%x, %y) : (tensor<4x3xf32>, tensor<3xf32>) -> tensor<4x3xf32>
  %1 = "tf.Cast"(%0) : (tensor<4x3xf32>) -> tensor<4x3xi32>
  return %1 : tensor<4x3xi32>
}"""


def test_elementwise_tf_ops_follow():
    module = retyped(ELEMENTWISE_TF, ["tensor<7x3xf16>", "tensor<3xf16>"])
    assert same(module, ELEMENTWISE_TF.replace("4x3", "7x3").replace("f32", "f16"))
    with pytest.raises(skerry.Error, match="cannot broadcast"):
        retyped(ELEMENTWISE_TF, {0: "tensor<4x5xf32>"})
    with pytest.raises(skerry.Error, match="has no rule"):
        retyped(ELEMENTWISE_TF.replace("%y) :", "%y) {T = f32} :"), ["tensor<4x3xf16>"] * 2)


def of_rows(body, result):
    return f"""func.func @main(%x: tensor<2x3xf32>, %z: tensor<f32>) -> tensor<{result}xf32> {{
      {body}
      return %r : tensor<{result}xf32>
    }}"""


ROWS = "tensor<2x3xf32>"
SUM = f"""%r = stablehlo.reduce(%x init: %z) applies stablehlo.add across dimensions = [0]
  : ({ROWS}, tensor<f32>) -> tensor<3xf32>"""
DEPENDENT = {
    "stablehlo.reduce": of_rows(SUM, "3"),
    "stablehlo.dot_general": of_rows(
        f"""%r = stablehlo.dot_general %x, %x, contracting_dims = [0] x [0]
          : ({ROWS}, {ROWS}) -> tensor<3x3xf32>""",
        "3x3",
    ),
    "stablehlo.slice": of_rows(
        f"%r = stablehlo.slice %x [1:2, 0:3] : ({ROWS}) -> tensor<1x3xf32>", "1x3"
    ),
    "stablehlo.concatenate": of_rows(
        f"%r = stablehlo.concatenate %x, %x, dim = 0 : ({ROWS}, {ROWS}) -> tensor<4x3xf32>", "4x3"
    ),
    "stablehlo.reverse": of_rows(f"%r = stablehlo.reverse %x, dims = [0] : {ROWS}", "2x3"),
    "stablehlo.iota": of_rows(
        f"%i = stablehlo.iota dim = 0 : {ROWS}\n %r = stablehlo.add %x, %i : {ROWS}", "2x3"
    ),
}


@pytest.mark.parametrize("name", DEPENDENT)
@pytest.mark.parametrize("is_called", [False, True])
def test_a_size_that_the_program_may_depend_on_stays(name, is_called):
    text = DEPENDENT[name]
    if is_called:
        result = text.partition("-> ")[2].partition(" ")[0]
        call = f"%r = call @inner(%x, %z) : ({ROWS}, tensor<f32>) -> {result}"
        text = of_rows(call, result[7:-5]) + text.replace("@main", "private @inner")
    module = skerry.parse(text)
    with pytest.raises(
        skerry.Error, match=f"'{name}' op does more with dimension 0 of argument #0"
    ):
        skerry.set_argument_types(module.functions[0], {0: "tensor<4x3xf32>"})
    assert same(module, text)


def test_a_summed_size_may_be_filled_in_but_not_opened():
    with pytest.raises(skerry.Error, match="does more with dimension 0"):
        retyped(of_rows(SUM, "3"), {0: "tensor<?x3xf32>"})
    assert same(retyped(of_rows(SUM, "3").replace("<2x", "<?x"), {0: ROWS}), of_rows(SUM, "3"))


def test_a_slice_takes_all_of_the_new_batch():
    text = of_rows(f"%r = stablehlo.slice %x [0:2, 0:1] : ({ROWS}) -> tensor<2x1xf32>", "2x1")
    assert same(
        retyped(text, {0: "tensor<5x3xf32>"}), text.replace("2x", "5x").replace("0:2", "0:5")
    )
    with pytest.raises(skerry.Error, match="needs a static size"):
        retyped(text, {0: "tensor<?x3xf32>"})


def test_a_batch_of_one_is_told_from_the_ones_that_are_broadcast():
    text = """func.func @main(%x: tensor<Nx3xf32>, %b: tensor<3xf32>) -> tensor<Nx3xf32> {
      %0 = stablehlo.reshape %b : (tensor<3xf32>) -> tensor<1x3xf32>
      %1 = stablehlo.broadcast_in_dim %0, dims = [0, 1] : (tensor<1x3xf32>) -> tensor<Nx3xf32>
      %2 = stablehlo.add %x, %1 : tensor<Nx3xf32>
      return %2 : tensor<Nx3xf32>
    }"""
    assert same(retyped(text.replace("N", "1"), {0: "tensor<6x3xf32>"}), text.replace("N", "6"))


def test_a_dependence_is_seen_through_loops_and_tuples():
    body = f"""%t = stablehlo.tuple %z, %x : tuple<tensor<f32>, {ROWS}>
      %e = stablehlo.get_tuple_element %t[1] : (tuple<tensor<f32>, {ROWS}>) -> {ROWS}
      %r = stablehlo.while(%v = %e) : {ROWS} cond {{
        %p = stablehlo.constant dense<false> : tensor<i1>
        stablehlo.return %p : tensor<i1>
      }} do {{
        %n = stablehlo.reverse %v, dims = [1] : {ROWS}
        stablehlo.return %n : {ROWS}
      }}"""
    text = of_rows(body, "2x3")
    assert same(retyped(text, {0: "tensor<5x3xf32>"}), text.replace("<2x", "<5x"))
    with pytest.raises(skerry.Error, match="reverse' op does more with dimension 1"):
        retyped(text, {0: "tensor<2x5xf32>"})


def test_a_callee_follows_only_the_call_that_has_the_batch():
    fill = f"""func.func private @fill(%z: tensor<f32>) -> {ROWS} {{
      %r = stablehlo.broadcast_in_dim %z, dims = [] : (tensor<f32>) -> {ROWS}
      return %r : {ROWS}
    }}"""
    call = f"call @fill(%z) : (tensor<f32>) -> {ROWS}"
    body = f"%a = {call}\n %b = {call}\n %r = stablehlo.add %x, %a : {ROWS}"
    module = retyped(of_rows(body, "2x3") + fill, {0: "tensor<5x3xf32>"})
    assert [call.result.type.shape for call in module.walk("func.call")] == [(5, 3), (2, 3)]


def test_a_size_is_followed_through_tensors_of_unknown_rank():
    text = """func.func @main(%x: tensor<4xf32>) -> tensor<*xf32> {
      %0 = "tf.Neg"(%x) : (tensor<4xf32>) -> tensor<*xf32>
      %1 = "tf.Relu"(%0) : (tensor<*xf32>) -> tensor<*xf32>
      return %1 : tensor<*xf32>
    }"""
    assert "(%arg0: tensor<7xf32>)" in str(retyped(text, ["tensor<7xf32>"]))
    with pytest.raises(skerry.Error, match="Softmax' op does more with dimension 0"):
        retyped(text.replace("Relu", "Softmax"), ["tensor<7xf32>"])


def test_arguments_that_share_a_size_change_together():
    with pytest.raises(skerry.Error, match=r"ties dimension 1 of argument #0 to .* argument #1"):
        retyped(ELEMENTWISE_TF, {0: "tensor<4x1xf32>"})


@pytest.mark.jax
@pytest.mark.parametrize("traced", [2, 4])
def test_another_batch_gives_the_numbers_of_jax(traced):
    import jax
    import jax.numpy as jnp
    import numpy as np

    def model(tokens, table, kernel):
        x = jnp.take(table, tokens, axis=0)
        x = x - x.mean(-1, keepdims=True)
        scores = jnp.where(jnp.tri(4, dtype=bool), jnp.einsum("bqd,bkd->bqk", x, x), -1e9)
        x = jax.nn.softmax(scores) @ x
        x = jax.lax.conv(x, kernel, (1,), "SAME")
        x = jnp.concatenate([jnp.cumsum(x, 1), jnp.sort(x)], -1).transpose(1, 0, 2)
        return jnp.pad(x[1:, :, ::2], ((1, 0), (0, 0), (0, 0)))

    random = np.random.default_rng(0)
    tokens = random.integers(0, 9, (7, 4), np.int32)
    weights = [random.normal(size=shape).astype("f") for shape in [(9, 6), (4, 4, 3)]]
    text = jax.jit(model).lower(tokens[:traced], *weights).as_text()
    (found,) = skerry.execute(retyped(text, {0: "tensor<7x4xi32>"}), tokens, *weights)
    np.testing.assert_allclose(found, model(tokens, *weights), rtol=1e-4, atol=1e-4)


def scaled(name, number, size, element="f32"):
    type, scalar = f"tensor<{size}x5x{element}>", f"tensor<{element}>"
    return f"""func.func @main(%x: {type}) -> {type} {{
      %c = stablehlo.constant dense<{float(number)}> : {scalar}
      %r = call @scale(%x, %c) : ({type}, {scalar}) -> {type}
      return %r : {type}
    }}
    func.func private @scale(%x: {type}, %c: {scalar}) -> {type} {{
      %b = stablehlo.broadcast_in_dim %c, dims = [] : ({scalar}) -> {type}
      %r = stablehlo.{name} %x, %b : {type}
      return %r : {type}
    }}"""


@pytest.mark.parametrize(
    ("name", "number", "size", "element"),
    [
        *[("divide", size, size, "f32") for size in (1, 2, 4)],
        ("divide", 20, 4, "f32"),
        ("multiply", 3, 3, "f32"),
        ("multiply", -1 / 3, 3, "f32"),
        ("multiply", 1 / 3, 3, "bf16"),
        ("multiply", 6**-0.5, 6, "f32"),
        ("divide", 3, 9, "f32"),
    ],
)
def test_scaling_by_the_old_size_needs_the_callers_word(name, number, size, element):
    text, types = scaled(name, number, size, element), [f"tensor<8x5x{element}>"]
    module = skerry.parse(text)
    with pytest.raises(skerry.Error, match=f"{name}' op scales by the constant"):
        skerry.set_argument_types(module.functions[0], types)
    assert same(module, text)
    skerry.set_argument_types(module.functions[0], types, allow_coincidence=True)
    assert same(module, scaled(name, number, 8, element))


@pytest.mark.parametrize(
    ("name", "number", "size"),
    [
        ("multiply", 0.5, 2),
        ("multiply", 1, 1),
        ("divide", 5, 4),
        ("divide", 5, 1),
        ("add", 4, 4),
        ("divide", 2**0.5, 2),
        ("divide", 5**0.5, 5),
    ],
)
def test_other_constants_do_not_hold_a_size(name, number, size):
    assert same(retyped(scaled(name, number, size), ["tensor<8x5xf32>"]), scaled(name, number, 8))


@pytest.mark.jax
@pytest.mark.parametrize("shape", [(2,), (4,), (4, 3)])
def test_a_size_that_tracing_left_in_a_constant_stays(shape):
    import jax
    import jax.numpy as jnp

    for function in (
        lambda x: x / len(x),
        lambda x: x / x.size,
        lambda x: x.astype(int) // len(x),
        jax.grad(lambda x: jnp.mean(x**2)),
        jax.grad(lambda x: 7 * jnp.mean(jax.nn.relu(x))),
    ):
        text = jax.jit(function).lower(jnp.ones(shape)).as_text()
        with pytest.raises(skerry.Error, match="scales by the constant"):
            retyped(text, [f"tensor<{'x'.join(map(str, (8, *shape[1:])))}xf32>"])


def tf_function(*lines):
    """Each line is an op's name, operands, attributes and result shape, in which B is the batch."""
    types = {"%x": "tensor<Bx6x6x3xf32>", "%k": "tensor<1x1x3x3xf32>", "%v": "tensor<3xf32>"}
    types |= {"%w": "tensor<3x5xf32>"}
    head, body = ", ".join(f"{name}: {type}" for name, type in types.items()), []
    for number, (name, operands, attributes, shape) in enumerate(lines):
        given = ", ".join(types[operand] for operand in operands.split(", ") if operand)
        result = types[f"%{number}"] = f"tensor<{shape}>"
        count, rest = (":5", ", tensor<*xf32>" * 4) if "BatchNorm" in name else ("", "")
        body.append(
            f'%{number}{count} = "tf.{name}"({operands}) {{{attributes}}} '
            f": ({given}) -> ({result}{rest})"
        )
    ops = "\n".join(body)
    return f"func.func @main({head}) -> {result} {{\n{ops}\nreturn %{number} : {result} }}"


def integers(*values):
    type = f"{len(values)}xi32"
    return "Const", "", f"value = dense<{list(values)}> : tensor<{type}>", type


WINDOW = 'strides = [1, 1, 1, 1], padding = "SAME"'
CONVNET = tf_function(
    ("Conv2D", "%x, %k", WINDOW, "Bx6x6x3xf32"),
    ("BiasAdd", "%0, %v", "", "Bx6x6x3xf32"),
    ("FusedBatchNorm", "%1, %v, %v, %v, %v", "is_training = false", "Bx6x6x3xf32"),
    ("MaxPool", "%2", f"ksize = [1, 2, 2, 1], {WINDOW}", "Bx6x6x3xf32"),
    ("BatchMatMulV2", "%3, %3", "adj_x = true", "Bx6x3x3xf32"),
    integers(0, 2, 1, 3),
    ("Transpose", "%4, %5", "", "Bx3x6x3xf32"),
    integers(-1, 18, 3),
    ("Reshape", "%6, %7", "", "Bx18x3xf32"),
    integers(-2),
    ("Mean", "%8, %9", "", "Bx3xf32"),
    ("MatMul", "%10, %w", "transpose_a = false", "Bx5xf32"),
    ("MatMul", "%w, %11", "transpose_b = true", "3xBxf32"),
)


def with_batch(text, size):
    return text.replace("Bx", f"{size}x")


@pytest.mark.parametrize(("old", "new"), [(4, 8), (4, "?"), (1, 8), (4, 1)])
def test_a_batch_follows_through_the_layers_of_tensorflow(old, new):
    module = retyped(with_batch(CONVNET, old), {0: f"tensor<{new}x6x6x3xf32>"})
    assert same(module, with_batch(CONVNET, new))


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("FusedBatchNorm", "is_training = false", ""),
        ("MaxPool", "ksize = [1,", "ksize = [2,"),
        ("Reshape", "[-1, 18, 3]", "[3, 18, 3]"),
        ("MatMul", "transpose_a = false", "transpose_a = true"),
    ],
)
def test_a_tf_op_that_works_along_the_batch_is_named(name, old, new):
    with pytest.raises(skerry.Error, match=f"'tf.{name}' op"):
        retyped(with_batch(CONVNET.replace(old, new), 3), {0: "tensor<?x6x6x3xf32>"})


def test_a_batch_is_not_lost_in_a_result_of_unknown_rank():
    lines = [("Conv2D", "%x, %k", WINDOW, "*xf32"), integers(0), ("Sum", "%0, %1", "", "*xf32")]
    types = {0: "tensor<8x6x6x3xf32>"}
    assert "<8x6" in str(retyped(with_batch(tf_function(lines[0]), 4), types))
    with pytest.raises(skerry.Error, match="Sum' op does more"):
        retyped(with_batch(tf_function(*lines), 4), types)


def test_what_a_tf_op_makes_from_a_constant_keeps_its_size():
    text = tf_function(
        ("Const", "", "value = dense<1.0> : tensor<4x6x6x3xf32>", "4x6x6x3xf32"),
        ("Conv2D", "%0, %k", WINDOW, "4x6x6x3xf32"),
        ("AddV2", "%x, %1", "", "4x6x6x3xf32"),
    )
    with pytest.raises(skerry.Error, match="cannot broadcast"):
        retyped(with_batch(text, 4), {0: "tensor<8x6x6x3xf32>"})


@pytest.mark.tensorflow
@pytest.mark.parametrize("batch", [8, "?"])
def test_another_batch_gives_the_numbers_of_tensorflow(batch):
    import numpy as np
    import tensorflow as tf

    random = np.random.default_rng(0)
    shapes = [(9, 3), (3, 3, 3, 3), (6, 5), (5,)]
    table, kernel, weights, bias = [random.normal(size=shape).astype("f") for shape in shapes]
    bias = tf.Variable(bias)

    def model(tokens):
        x = tf.nn.conv2d(tf.gather(table, tokens), kernel, 1, "SAME")
        x = tf.pad(tf.nn.relu(tf.nn.bias_add(x, table[0])), [[0, 0], [1, 1], [1, 1], [0, 0]])
        x = tf.nn.avg_pool2d(x, 2, 2, "VALID")
        x = tf.compat.v1.nn.fused_batch_norm(x, *table[1:5] ** 2, is_training=False)[0]
        x = tf.reduce_mean(tf.concat([x, x], -1), [1, 2])
        x = tf.matmul(tf.squeeze(tf.expand_dims(x, 1), [1]), weights) + bias
        return tf.nn.softmax(tf.reshape(x, [-1, 1, 5]))

    def resized(function):
        spec = tf.TensorSpec((4, 6, 6), tf.int32)
        module = skerry.load(tf.function(function, autograph=False).get_concrete_function(spec))
        skerry.set_argument_types(module.functions[0], {0: f"tensor<{batch}x6x6xi32>"})
        return module

    tokens = random.integers(0, 9, (8, 6, 6), np.int32)
    np.testing.assert_allclose(skerry.execute(resized(model), tokens)[0], model(tokens), atol=1e-4)
    with pytest.raises(skerry.Error, match="Sum' op does more"):
        resized(lambda tokens: tf.reduce_sum(model(tokens), -3))
    with pytest.raises(skerry.Error, match="scales by the constant 4"):
        resized(lambda tokens: model(tokens) / tokens.shape[0])
