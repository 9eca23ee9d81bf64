"""Rules: what a pattern matches, what it must leave alone, and what it says about that."""

import math

import pytest
from support import ROOT, count

import skerry
from skerry import Rule, apply_patterns, as_composite

F = "tensor<4x4xf32>"


def program(build):
    """A function of two matrices that returns what `build(b, x, y)` does."""
    module = skerry.parse(f"func.func @main(%x: {F}, %y: {F}) {{ return }}")
    function = module.functions[0]
    end = function.body.terminator
    results = build(skerry.Builder.before(end), *function.body.arguments)
    end.set_operands(results if isinstance(results, (list, tuple)) else [results])
    types = ", ".join(type.text for type in end.operand_types)
    function.attributes["function_type"] = skerry.parse_type(f"({F}, {F}) -> ({types})")
    skerry.verify(module)
    return module


def last_op(module):
    return module.functions[0].body.terminator.operands[0].op


def names(module):
    return [op.name.partition(".")[2] for op in module.functions[0].body.ops[:-1]]


def gelu(b, x):
    return 0.5 * x * (1 + b.chlo.erf(x / math.sqrt(2)))


def kernel(b, x):
    return b.stablehlo.custom_call([x], "gelu", result_types=x.type)


def written_gelu(b, x, other=None, half=0.5, is_swapped=False):
    h = b.stablehlo
    root = h.broadcast_in_dim(h.convert(h.constant(math.sqrt(2), "bf16"), "f32"), [4, 4], [])
    cdf = h.add(b.chlo.erf(h.divide(other or x, root)), 1)
    factors = [h.multiply(x, half), cdf]
    return h.multiply(*(factors[::-1] if is_swapped else factors)), cdf


@pytest.mark.parametrize("is_swapped", [False, True])
def test_operands_match_either_way_and_constants_through_broadcasts_and_converts(is_swapped):
    module = program(lambda b, x, y: written_gelu(b, x, is_swapped=is_swapped)[0])
    assert apply_patterns(module, Rule(gelu, kernel)) == 1
    assert names(module) == ["custom_call"]


@pytest.mark.parametrize(
    ("build", "reason"),
    [
        (lambda b, x, y: written_gelu(b, x, half=0.5000001)[0], "expected the constant 0.5"),
        (lambda b, x, y: written_gelu(b, x, y)[0], "'x' would be both argument 0 and argument 1"),
        (lambda b, x, y: written_gelu(b, x), "is also needed by <func.return"),
        (lambda b, x, y: b.stablehlo.add(x, y), "expected an op that does 'multiply'"),
    ],
)
def test_a_rule_says_why_it_does_not_match(build, reason):
    module, rule = program(build), Rule(gelu, kernel)
    assert apply_patterns(module, rule) == 0
    assert reason in rule.explain(last_op(module))


def test_inner_values_that_are_needed_elsewhere_stay_if_the_rule_may_copy():
    module = program(lambda b, x, y: written_gelu(b, x))
    rule = Rule(gelu, kernel, copy=True)
    assert rule.explain(last_op(module)).startswith("gelu matches at")
    assert apply_patterns(module, rule) == 1
    assert (count(module, "chlo.erf"), count(module, "stablehlo.multiply")) == (1, 0)


def test_a_maximum_commutes_in_every_dialect():
    for write in (lambda b: b.tf.Maximum, lambda b: b.chlo.broadcast_maximum):
        module = program(lambda b, x, y, write=write: write(b)(0, x))
        rule = Rule(lambda b, x, write=write: write(b)(x, 0), lambda b, x: x)
        assert apply_patterns(module, rule) == 1


def test_subtraction_does_not_commute():
    module = program(lambda b, x, y: b.stablehlo.subtract(0, x))
    assert apply_patterns(module, Rule(lambda b, x: x - 0, lambda b, x: x)) == 0


def test_a_shared_node_matches_one_value_or_its_twin():
    def pattern(b, x):
        e = b.stablehlo.exponential(x)
        return e / (1 + e)

    def build(b, x, y):
        h = b.stablehlo
        e, twin, other = h.exponential(x), h.exponential(x), h.exponential(y)
        return h.divide(e, h.add(1, twin)), h.divide(h.exponential(x), h.add(1, other))

    module = program(build)
    assert apply_patterns(module, Rule(pattern, lambda b, x: b.stablehlo.logistic(x))) == 1


def test_variables_take_attributes_fields_numbers_and_runs():
    def pattern(b, pieces, y, axis, summed, factor):
        joined = b.stablehlo.concatenate(pieces, axis)
        dims = {"lhs_contracting_dimensions": summed, "rhs_contracting_dimensions": [0]}
        return b.stablehlo.dot_general(joined, y, **dims) * b.constant(factor)

    def build(b, x, y):
        joined = b.stablehlo.concatenate([x, y, x], 0)
        dims = {"lhs_contracting_dimensions": [1], "rhs_contracting_dimensions": [0]}
        return b.stablehlo.multiply(3, b.stablehlo.dot_general(joined, y, dims))

    seen = []

    def condition(pieces, axis, summed, factor, match):
        seen.append((len(pieces), axis, summed, factor, len(match.ops)))

    assert apply_patterns(program(build), Rule(pattern, lambda b: None, condition)) == 0
    assert seen == [(3, 0, [1], 3.0, 3)]


def test_a_failed_condition_tries_the_other_order():
    module = program(lambda b, x, y: b.stablehlo.add(x, y))
    rule = Rule(lambda b, u, v: u + v, lambda b, u: u, lambda b, u: u.index == 1)
    assert apply_patterns(module, rule) == 1
    assert module.functions[0].body.terminator.operands[0].index == 1


def test_the_body_of_a_reduction_is_matched():
    def build(b, x, y):
        h = b.stablehlo
        return [h.reduce(x, 0, [1], body) for body in (h.add, h.maximum)]

    module = program(build)
    rule = Rule(lambda b, x: b.stablehlo.reduce(x, 0, [1], body=lambda u, v: v + u), lambda b: 7)
    assert apply_patterns(module, rule) == 1
    assert count(module, "stablehlo.maximum") == 1
    assert last_op(module).attributes["value"].tolist() == [7] * 4


def test_one_result_of_several():
    rule = Rule(
        lambda b, x: b.chlo.top_k(x, 1)[0],
        lambda b, x: b.stablehlo.reshape(
            b.stablehlo.reduce(x, -math.inf, [1], b.stablehlo.maximum), [4, 1]
        ),
    )
    assert apply_patterns(program(lambda b, x, y: b.chlo.top_k(x, 1)[0]), rule) == 1
    assert apply_patterns(program(lambda b, x, y: b.chlo.top_k(x, 1)), rule) == 0


def test_a_deep_match_that_a_later_rewrite_completes_is_found():
    def build(b, x, y):
        h = b.stablehlo
        return h.abs(h.sine(h.cosine(h.tanh(h.negate(x)))))

    deep = Rule(
        lambda b, x: b.stablehlo.abs(b.stablehlo.sine(b.stablehlo.cosine(b.stablehlo.floor(x)))),
        lambda b, x: x,
    )
    first = Rule(lambda b, x: b.stablehlo.tanh(-x), lambda b, x: b.stablehlo.floor(x))
    module = program(build)
    assert apply_patterns(module, [deep, first], users_first=True) == 2
    assert names(module) == []


def dense(first="", second='device = "CPU"', relu='device = "CPU"'):
    return skerry.parse(f"""func.func @main(%x: {F}, %b: tensor<4xf32>) -> {F} {{
      %0 = "tf.MatMul"(%x, %x) {{T = f32, device = "CPU", transpose_b = false{first}}} : ({F}, {F}) -> {F}
      %1 = "tf.AddV2"(%b, %0) {{{second}}} : (tensor<4xf32>, {F}) -> {F}
      %2 = "tf.Relu"(%1) {{{relu}}} : ({F}) -> {F}
      return %2 : {F}
    }}""")


FUSE_DENSE = Rule(
    lambda b, x, w, bias: b.tf.Relu(b.tf.MatMul(x, w) + bias),
    lambda b, x, w, bias: b.tf._FusedMatMul(x, w, [bias], fused_ops=["BiasAdd", "Relu"]),
)


def test_tf_ops_match_and_the_new_op_keeps_their_device_and_type():
    module = dense()
    assert apply_patterns(module, FUSE_DENSE) == 1
    skerry.verify(module)
    fused = last_op(module)
    assert (names(module), fused.attributes["device"], fused.result.type.text) == (
        ["_FusedMatMul"],
        "CPU",
        F,
    )


@pytest.mark.parametrize(
    ("module", "reason"),
    [
        (dense(", transpose_a = true"), "sets 'transpose_a'"),
        (dense(', _XlaSharding = "x"'), "'_XlaSharding' of <tf.MatMul"),
        (dense(second='device = "GPU"'), "placed elsewhere"),
    ],
)
def test_nothing_is_lost(module, reason):
    assert apply_patterns(module, FUSE_DENSE) == 0
    assert reason in FUSE_DENSE.explain(last_op(module))


def test_an_inner_op_with_effects_is_not_moved():
    module = program(
        lambda b, x, y: b.stablehlo.negate(b.create("acme.next", [x], [x.type]).result)
    )
    rule = Rule(lambda b, x: -b.create("acme.next", [x]), lambda b, x: x)
    assert "may have effects" in rule.explain(last_op(module))


@pytest.mark.parametrize(
    ("replacement", "message"),
    [
        (
            lambda b, x: b.stablehlo.reshape(x, [16]),
            r"rule 'gelu': the replacement gives tensor<16xf32> for",
        ),
        (lambda b, x: [x, x], "gives 2 values for 1"),
        (lambda b, x: b.stablehlo.transpose(b.stablehlo.abs(x), [0]), "stablehlo.transpose"),
        (lambda b, z: z, "has no 'z'"),
        (lambda x: x, "must take a builder before 'x'"),
        (lambda b, match: -match.root.result, "uses the value that it is to replace"),
        (lambda b: True, "gives True"),
        ("acme.gelu", "needs a function or as_composite"),
    ],
)
def test_a_wrong_replacement_is_an_error_and_changes_nothing(replacement, message):
    module = program(lambda b, x, y: written_gelu(b, x)[0])
    before = str(module)
    with pytest.raises(skerry.Error, match=message):
        apply_patterns(module, Rule(gelu, replacement))
    assert str(module) == before


def test_a_replacement_that_raises_leaves_nothing_behind():
    module = program(lambda b, x, y: written_gelu(b, x)[0])
    before = str(module)
    with pytest.raises(ZeroDivisionError):
        apply_patterns(module, Rule(gelu, lambda b, x: -x * (1 / 0)))
    assert str(module) == before


@pytest.mark.parametrize("pattern", [lambda b, x: x == 0, lambda b, x: x > 0])
def test_a_comparison_in_a_pattern_is_refused(pattern):
    with pytest.raises(skerry.Error, match="names the op that compares"):
        Rule(lambda b, x: b.stablehlo.select(pattern(b, x), x, 0), kernel)


def test_operators_in_a_replacement_build_ops_of_the_matched_dialect():
    module = program(lambda b, x, y: written_gelu(b, x)[0])
    apply_patterns(module, Rule(gelu, lambda b, x: x / (1 + b.stablehlo.exponential(-x))))
    assert names(module) == ["negate", "exponential", "constant", "add", "divide"]
    assert last_op(module).operands[0] is module.functions[0].body.arguments[0]
    module = dense()
    apply_patterns(module, Rule(lambda b, x: b.tf.Relu(x), lambda b, x: (x + b.tf.Abs(x)) / 2))
    skerry.verify(module)
    assert names(module)[2:] == ["Abs", "AddV2", "Const", "RealDiv"]
    assert last_op(module).attributes["device"] == "CPU"


def test_operators_in_a_body_build_ops_of_its_dialect():
    b = skerry.Builder.before(last_op(dense()))
    total = b.stablehlo.reduce(b.origin.operands[0], 0, [0], lambda u, v: u + v)
    assert total.op.body.first.name == "stablehlo.add"


def test_a_parameter_with_a_default_still_gets_its_variable():
    module = program(lambda b, x, y: b.stablehlo.subtract(x, y))
    rule = Rule(lambda op, x, y: x - y, lambda op, x, y=None, k=2: y or x, lambda op, y=None: y)
    assert apply_patterns(module, rule) == 1
    assert module.functions[0].body.terminator.operands[0].index == 1


def test_equal_matches_share_a_decomposition_even_across_runs():
    def build(b, x, y):
        return written_gelu(b, written_gelu(b, x)[0])[0], written_gelu(b, y, is_swapped=True)[0]

    module = program(build)
    first = module.functions[0].body.terminator.operands[0].op
    rule = Rule(gelu, as_composite("acme.gelu", lambda x: {"rank": len(x.type.shape)}, version=2))
    only_first = Rule(gelu, as_composite("acme.gelu"), lambda match: match.root is first)
    assert apply_patterns(module, only_first) == 1
    module = skerry.parse(str(module))
    assert apply_patterns(module, rule) == 2
    assert apply_patterns(module, rule) == 0
    skerry.verify(module)
    composites = [dict(op.attributes) for op in module.walk("stablehlo.composite")]
    assert [each["decomposition"].name for each in composites] == [
        "acme.gelu",
        "acme.gelu",
        "acme.gelu_0",
    ]
    assert (composites[0]["composite_attributes"], composites[0]["version"]) == ({"rank": 2}, 2)
    assert names(module) == ["composite"] * 3


def test_the_example_is_short():
    assert len((ROOT / "examples" / "fuse_gelu.py").read_text().splitlines()) < 15
