"""Inferring builders, attributes by schema, and the typed functions."""

import copy
import inspect
import pickle
import runpy

import numpy as np
import pytest
from support import DUMPS, ROOT, jaxlib_opt, tensorflow_opt

import skerry
from skerry.build.op_functions import signature_for
from skerry.build.vocabularies import vocabulary_of
from skerry.build.vocabulary import Takes

TYPES = ["2x3xf32", "3x4xf32", "2x3xi32", "i1", "1x8x8x3xf32", "?x3xf32"]


def scratch():
    """A module, a builder in its function, and that function's arguments."""
    arguments = ", ".join(f"%a{n}: tensor<{type}>" for n, type in enumerate(TYPES))
    module = skerry.parse(f"""
      func.func @main({arguments}) {{ return }}
      func.func private @same(%x: tensor<2x3xf32>) -> tensor<2x3xf32> {{ return %x : tensor<2x3xf32> }}""")
    body = module.functions[0].body
    return module, skerry.Builder.before(body.terminator), body.arguments


CALLS = {
    "h.transpose(x, [1, 0])": "3x2xf32",
    "h.add(x, 1)": "2x3xf32",
    "h.select(h.compare(x, 0, 'GT'), 1.0, 0.0)": "2x3xf32",
    "h.reduce(x, 0, [1], body=lambda u, v: u + v)": "2xf32",
    "b.create('stablehlo.reshape', x, x.type).result": "2x3xf32",
    "h.subtract(0.5, x)": "2x3xf32",
    "h.multiply(x, np.arange(3.0))": "2x3xf32",
    "h.add(d, 1)": "?x3xf32",
    "h.and_(i, 255)": "2x3xi32",
    "h.compare(x, 0, 'GT')": "2x3xi1",
    "h.select(h.compare(x, 0, comparison_direction='LT'), 0, x)": "2x3xf32",
    "h.clamp(0, x, 6)": "2x3xf32",
    "h.reduce(x, 0, [1], body=h.add)": "2xf32",
    "h.reduce(x, -np.inf, [0], body=lambda b, u, v: b.stablehlo.maximum(u, v))": "3xf32",
    "h.reduce([x, i], [0, 0], [1], lambda u, m, v, n: [h.add(u, v), h.add(m, n)])[1]": "2xi32",
    "h.reduce_window(m, 0, [1, 2, 2, 1], h.add, window_strides=[1, 2, 2, 1])": "1x4x4x3xf32",
    "h.reshape(x, [-1, 1])": "6x1xf32",
    "h.broadcast_in_dim(x, [2, 5, 3], [0, 2])": "2x5x3xf32",
    "h.convert(x, 'bf16')": "2x3xbf16",
    "h.convert(x, np.int8)": "2x3xi8",
    "h.bitcast_convert(x, 'i8')": "2x3x4xi8",
    "h.iota([4, 2], 0, 'f32')": "4x2xf32",
    "h.constant(2, 'f16', [7])": "7xf16",
    "h.constant([[1.5, 2]])": "1x2xf32",
    "h.constant(np.arange(2))": "2xi64",
    "h.concatenate([x, x], 1)": "2x6xf32",
    "h.slice(x, [0, 1], [2, 3])": "2x2xf32",
    "h.pad(x, 0, [1, 0], [0, 2])": "3x5xf32",
    "h.dynamic_slice(x, [0, 1], [1, 2])": "1x2xf32",
    "h.dot_general(x, y, lhs_contracting_dimensions=[1], rhs_contracting_dimensions=[0])": "2x4xf32",
    "h.dot_general(x, y, DOT, 'f64', precision_config='HIGHEST')": "2x4xf64",
    "h.convolution(m, np.ones((3, 3, 3, 5)), '[b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]', padding=[[1, 1], [0, 0]])": "1x8x6x5xf32",
    "h.gather(y, [[2], [0]], slice_sizes=[1, 4], offset_dims=[1], collapsed_slice_dims=[0], start_index_map=[0], index_vector_dim=1)": "2x4xf32",
    "h.sort(x, lambda u, v: h.compare(u, v, 'LT'), 1)": "2x3xf32",
    "h.if_(p, lambda: x, lambda b: b.stablehlo.negate(x))": "2x3xf32",
    "h.case(1, [lambda: x, lambda: h.abs(x)])": "2x3xf32",
    "h.while_([0, x], lambda n, v: h.compare(n, 3, 'LT'), lambda n, v: (h.add(n, 1), v))[1]": "2x3xf32",
    "h.get_tuple_element(h.tuple([x, y]), 1)": "3x4xf32",
    "h.reduce_precision(x, 5, 10)": "2x3xf32",
    "h.custom_call([x], 'acme', has_side_effect=True, operand_layouts=[[1, 0]], result_layouts=[[0, 1]], result_types=y.type)": "3x4xf32",
    "h.composite(x, 'acme.same', 'same', composite_attributes={'n': 1}, version=2)": "2x3xf32",
    "b.chlo.erf(x)": "2x3xf32",
    "b.chlo.top_k(x, 2)[1]": "2x2xi32",
    "b.chlo.broadcast_compare(x, 1, 'EQ')": "2x3xi1",
    "b.mhlo.transpose(x, [1, 0])": "3x2xf32",
    "b.create('stablehlo.transpose', [x], attributes={'permutation': [1, 0]}).result": "3x2xf32",
    "b.create('stablehlo.compare', [x, x], attributes={'comparison_direction': 'GT'}).result": "2x3xi1",
    "b.create('func.call', [x], attributes={'callee': 'same'}).result": "2x3xf32",
}
TF_CALLS = {
    "b.tf.Relu(x)": "2x3xf32",
    "b.tf.AddV2(x, 1)": "2x3xf32",
    "b.tf.Greater(0, d)": "?x3xi1",
    "b.tf.MatMul(x, y, transpose_a=False)": "*xf32",
    "b.tf.Sum(x, [1], keep_dims=True)": "*xf32",
    "b.tf.Cast(x, 'int64')": "2x3xi64",
    "b.tf.Shape(x)": "*xi32",
    "b.tf.ConcatV2([x, x], 0)": "*xf32",
    "b.tf.Split(1, i, 3)[2]": "*xi32",
    "b.tf.IdentityN([x, i])[1]": "*xi32",
    "b.tf.Const([1, 2])": "2xi32",
    "b.tf.EnsureShape(x, [2, None])": "*xf32",
    "b.tf.Conv2D(m, np.ones((3, 3, 3, 5)), [1, 1, 1, 1], 'SAME')": "*xf32",
    "b.create('tf.Tanh', [x]).result": "2x3xf32",
}


def build(call, b, arguments):
    dot = {"lhs_contracting_dimensions": [1], "rhs_contracting_dimensions": [0]}
    names = dict(zip("xyipmd", arguments, strict=True))
    return eval(call, {"b": b, "h": b.stablehlo, "np": np, "DOT": dot, **names})


@pytest.mark.parametrize(("call", "type"), [*CALLS.items(), *TF_CALLS.items()])
def test_result_types_are_inferred(call, type):
    module, b, arguments = scratch()
    assert build(call, b, arguments).type.text == f"tensor<{type}>"
    skerry.verify(module)
    assert str(skerry.parse(str(module))) == str(module)


@pytest.mark.jax
def test_jaxlib_accepts_all_that_they_build():
    module, b, arguments = scratch()
    for call in CALLS:
        build(call, b, arguments)
    assert "stablehlo.convolution" in jaxlib_opt(str(module))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("h.mul(x, x)", "did you mean 'multiply'"),
        ("h.add(x, y)", "stablehlo.add"),
        ("h.add(i, 0.5)", "0.5 does not fit in i32"),
        ("h.add(x, 'one')", "not a number"),
        ("h.add(x, np.ones(5))", "broadcast"),
        ("h.transpose(x)", "needs 'permutation'"),
        ("h.transpose(x, 1)", "expected a list"),
        ("h.transpose(x, permutaton=[1, 0])", "did you mean 'permutation'"),
        ("h.slice(x, 0, 1)", "expected a list"),
        ("h.custom_call([x], 'acme', result_types='tensor<f32>')", "use parse_type"),
        ("x * 2", "with builder"),
        ("h.compare(x, 0, '>')", "expected one of EQ"),
        ("h.concatenate([x, x], 'rows')", "expected an integer"),
        ("h.reshape(x, [5])", "stablehlo.reshape"),
        ("h.dot_general(x, y, {'contracting': [1]})", "no field 'contracting'"),
        ("h.reduce(x, 0, [1], body=lambda u, v: h.add(u, y))", "stablehlo.add"),
        ("h.custom_call([x], 'acme')", "give result_types"),
        ("b.create('stablehlo.reshape', [x])", "give result_types"),
        ("b.create('stablehlo.negate', [1.0])", "must be a Value"),
        ("b.tf.AddV2(x, i)", "one element type"),
        ("b.tf.Cast(x)", "needs 'DstT'"),
    ],
)
def test_a_slip_is_an_error_and_leaves_nothing_behind(call, message):
    module, b, arguments = scratch()
    before = str(module)
    with pytest.raises(skerry.Error, match=message):
        build(call, b, arguments)
    assert str(module) == before
    assert not any(argument.is_used for argument in arguments)


@pytest.mark.tensorflow
def test_tensorflow_accepts_all_that_they_build():
    module, b, arguments = scratch()
    for call in TF_CALLS:
        build(call, b, arguments)
    assert "tf.Conv2D" in tensorflow_opt(str(module))


def test_operators_build_with_the_innermost_builder():
    module, outer, (x, _, i, *_) = scratch()
    with outer:
        first = np.ones(3) - x
        with skerry.Builder.before(first.op):
            inner = ~i & 1
        last = first**2
    skerry.verify(module, strict=True)
    assert (first.op.name, first.op.operands[1]) == ("stablehlo.subtract", x)
    assert (inner.op.name, inner.op.next) == ("stablehlo.and", first.op)
    assert (last.op.name, last.op.next.name) == ("stablehlo.power", "func.return")


def test_a_function_shows_its_parameters():
    b = scratch()[1]
    assert repr(b.stablehlo.transpose).startswith("stablehlo.transpose(operand, permutation, *")
    assert {"and_", "transpose"} <= set(dir(b.stablehlo))
    for functions in (b.stablehlo, b.chlo, b.tf):
        assert all(
            inspect.signature(getattr(functions, name))
            for name in dir(functions)
            if name[:2] != "__"
        )


def test_enums_and_structs_are_python_values_and_still_attributes():
    _, b, arguments = scratch()
    direction = build("h.compare(x, x, 'GT')", b, arguments).op.attributes["comparison_direction"]
    assert direction == "GT"
    assert direction.text == "#stablehlo<comparison_direction GT>"
    assert direction == skerry.parse_attribute(direction.text)
    assert isinstance(direction, skerry.Attribute)
    assert pickle.loads(pickle.dumps(direction)) == copy.deepcopy(direction) == "GT"

    dot = build("h.dot_general(x, y, DOT)", b, arguments).op
    numbers = dot.attributes["dot_dimension_numbers"]
    assert numbers.lhs_contracting_dimensions == numbers["lhs_contracting_dimensions"] == [1]
    with pytest.raises(AttributeError, match="replace"):
        numbers.lhs_contracting_dimensions = [0]
    dot.attributes["dot_dimension_numbers"] = numbers.replace(lhs_contracting_dimensions=[0])
    assert "contracting_dims = [0] x [0]" in str(dot)

    old = b.create("mhlo.dot_general", dot.operands, dot.result_types, dict(dot.attributes))
    assert old.attributes["dot_dimension_numbers"].text.startswith("#mhlo.dot<")


ODD = """"acme.op"() <{own = 1 : i8}> {unit, yes = true, small = 3 : i16, wide = 0.1 : f64,
  nan = 0x7FC00123 : f32, typed = "s" : i32, list = array<i32: 1>, none = array<i1>,
  nested = [{a, b = 2 : ui8}], index = dense<1> : tensor<4000000000xindex>,
  signed = dense<[1, 2]> : tensor<2xsi32>, words = dense<["a", "b"]> : tensor<2x!tf_type.string>,
  few = sparse<[[1]], [2.0]> : tensor<3xf32>, shape = #tf_type.shape<2x?>, vector = dense<1> : vector<2xi8>
} : () -> ()"""


@pytest.mark.parametrize("name", ["odd", *sorted(path.name for path in DUMPS.glob("*.mlir"))])
def test_copied_attributes_build_the_same_op(name):
    module = skerry.parse(ODD) if name == "odd" else skerry.load(DUMPS / name)
    b = skerry.Builder.at_end(skerry.Block())
    for op in {(op.name, op.attrs): op for op in module.walk()}.values():
        twin = b.create(op.name, (), (), dict(op.attributes))
        assert (twin.attrs.text, twin.attrs.properties) == (op.attrs.text, op.attrs.properties)


@pytest.mark.parametrize("dialect", ["stablehlo", "chlo", "tf"])
def test_each_function_takes_the_operands_and_attributes_of_its_op(dialect):
    for name in vocabulary_of(dialect).op_names(dialect):
        signature = signature_for(dialect, name)
        record, listed = signature.record, signature.parameters.values()
        takes = [parameter.takes for parameter in listed]
        if dialect != "tf" and record.operands is not None:
            assert takes.count(Takes.OPERAND) == record.operands, name
        required = {spec.name for spec in record.attributes.values() if spec.required}
        assert required <= {parameter.name for parameter in listed}, name


def test_the_stubs_are_current():
    script = runpy.run_path(str(ROOT / "scripts" / "generate_op_stubs.py"))
    assert script["PATH"].read_text() == script["stubs"](), "run scripts/generate_op_stubs.py"
