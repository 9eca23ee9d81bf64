"""JAX's functions, exports and HLO, in and out. JAX's own results are the reference."""

import collections
import os
import subprocess
import sys

import numpy as np
import pytest
from support import DUMPS, count

import skerry
from skerry.cli.opt import main
from skerry.rewrite.edits import change_signature

pytestmark = pytest.mark.jax
jax = pytest.importorskip("jax")
export = pytest.importorskip("jax.export")

WEIGHTS = np.random.default_rng(0).normal(size=(24, 24)).astype(np.float32)
X = np.linspace(-1, 1, 24, dtype=np.float32)
State = collections.namedtuple("State", "weights step")
export.register_namedtuple_serialization(State, serialized_name="tests.State")


@jax.jit
def model(parameters, unused, key, *, scale):
    noise = jax.random.normal(key, (24,)) * scale
    return {"y": parameters["x"] @ WEIGHTS + noise, "keys": jax.random.split(key)}


def call_model(function):
    return function({"x": X}, X, jax.random.key(7), scale=0.5)


def assert_same(ours, theirs):
    def leaves(tree):
        return [
            jax.random.key_data(leaf) if "key" in str(leaf.dtype) else leaf
            for leaf in jax.tree.leaves(tree)
        ]

    for mine, wanted in zip(leaves(ours), leaves(theirs), strict=True):
        assert mine.dtype == wanted.dtype
        np.testing.assert_allclose(mine, wanted, rtol=1e-5, atol=1e-5)


@pytest.fixture
def exported_again(tmp_path):
    def save_and_read(module):
        skerry.save(module, tmp_path / "out", format="jax-export")
        return export.deserialize(bytearray((tmp_path / "out").read_bytes()))

    return save_and_read


SOURCES = {
    "lowered": lambda: call_model(model.lower),
    "exported": lambda: call_model(export.export(model)),
    "serialized": lambda: call_model(export.export(model, platforms=["tpu", "cpu"])).serialize(),
}


@pytest.mark.parametrize("source", SOURCES)
def test_closures_dropped_arguments_keys_and_platforms(source, exported_again):
    module = skerry.run(skerry.load(SOURCES[source]()), "inline,canonicalize")
    function = skerry.to_callable(module.clone())
    assert_same(call_model(function), call_model(model))
    assert_same(function(X, X, jax.random.key(7), 0.5), call_model(model))
    with pytest.raises(skerry.Error, match=r"takes \(args, kwargs\) like .*'scale'"):
        function({"x": X}, X, jax.random.key(7), size=0.5)
    again = exported_again(module)
    assert jax.tree.structure(call_model(again.call)) == jax.tree.structure(call_model(model))
    assert_same(call_model(again.call), call_model(model))


def test_every_argument_of_main_can_still_be_given():
    function = jax.jit(lambda x, unused: x @ WEIGHTS)
    module = skerry.load(function.lower(2 * WEIGHTS, WEIGHTS))
    run = skerry.to_callable(module)
    hoisted = [WEIGHTS] * ("jax.const" in str(module))
    assert_same(run(*hoisted, 2 * WEIGHTS), function(2 * WEIGHTS, X))
    assert_same(run(2 * WEIGHTS, WEIGHTS), function(2 * WEIGHTS, X))
    by_platform = jax.jit(lambda x: jax.lax.platform_dependent(x, cpu=lambda x: -x, tpu=abs))
    run = skerry.to_callable(skerry.load(export.export(by_platform, platforms=["tpu", "cpu"])(X)))
    assert_same([run(X), run(1, X), run(0, X)], [-X, -X, abs(X)])


def test_symbolic_shapes(exported_again):
    function = jax.jit(lambda x, y: (x.reshape(-1) * x.shape[0], x.sum(1) + y))
    shapes = export.symbolic_args_specs((WEIGHTS, X), ("b, 24", "b"))
    module = skerry.load(export.export(function, platforms=["cuda", "cpu"])(*shapes).serialize())
    run = skerry.to_callable(skerry.run(module, "cse"))
    for size in (1, 5):
        assert_same(run(WEIGHTS[:size], X[:size]), function(WEIGHTS[:size], X[:size]))
    with pytest.raises(skerry.Error, match=r"have the shapes \(\), \(2, 24\), \(3,\)"):
        run(WEIGHTS[:2], X[:3])
    assert_same(exported_again(module).call(WEIGHTS[:3], X[:3]), function(WEIGHTS[:3], X[:3]))
    with pytest.raises(skerry.Error, match="dynamic sizes"):
        exported_again(skerry.parse(str(module)))


@pytest.mark.parametrize(
    ("element", "value"),
    [
        ("i32", 1.5),
        ("i32", np.nan),
        ("i32", 2**40),
        ("ui8", -1),
        ("i1", 0.5),
        ("f32", 1j),
        ("f32", "1"),
    ],
)
def test_no_argument_is_truncated_in_silence(element, value):
    type = f"tensor<{element}>"
    text = f"func.func @main(%x: {type}) -> {type} {{ return %x : {type} }}"
    run = skerry.to_callable(skerry.parse(text))
    assert run(1.0) == run(1) == (1,)
    with pytest.raises(skerry.Error, match=f"takes a {type}, but was given"):
        run(value)


def test_python_callbacks_run_or_are_refused(exported_again):
    seen = []

    def function(x):
        jax.debug.callback(lambda x: seen.append(float(x)), x.max(), ordered=True)
        return jax.pure_callback(np.negative, x, x)

    module = skerry.load(jax.jit(function).lower(X))
    assert_same(skerry.to_callable(module)(X), -X)
    assert seen == [1.0]
    with pytest.raises(skerry.Error, match="calls a Python function"):
        skerry.to_callable(skerry.parse(str(module)))
    with pytest.raises(skerry.Error, match="calls a Python function"):
        exported_again(module)


def test_a_sharded_function_runs_on_virtual_devices():
    mesh = jax.sharding.AbstractMesh((2, 2), ("a", "b"))
    spec = jax.sharding.PartitionSpec
    summed = jax.shard_map(
        lambda x: jax.lax.psum(x, "a"),
        mesh=mesh,
        in_specs=spec("a", "b"),
        out_specs=spec(None, "b"),
    )
    sharding = jax.sharding.NamedSharding(mesh, spec("a", "b"))
    argument = jax.ShapeDtypeStruct(WEIGHTS.shape, WEIGHTS.dtype, sharding=sharding)
    module = skerry.load(export.export(jax.jit(summed))(argument))
    assert_same(skerry.to_callable(module)(WEIGHTS), WEIGHTS[:12] + WEIGHTS[12:])


def test_the_command_keeps_classes_that_it_does_not_have(tmp_path):
    step = jax.jit(lambda state: State(state.weights * 2, state.step + 1))
    state = State(X, np.int32(3))
    (tmp_path / "in").write_bytes(export.export(step)(state).serialize(vjp_order=1))
    assert_same(skerry.to_callable(skerry.load(tmp_path / "in"))(state), step(state))
    skerry.save(skerry.load(tmp_path / "in"), tmp_path / "out", format="jax-export")
    assert (
        main([str(tmp_path / "out"), "--cse", "--emit-jax-export", "-o", f"{tmp_path}/last"]) == 0
    )
    result = export.deserialize(bytearray((tmp_path / "last").read_bytes())).call(state)
    assert isinstance(result, State)
    assert_same(result, step(state))


@pytest.mark.parametrize("is_live", [False, True])
def test_a_stored_gradient_stays_while_it_is_true(is_live, tmp_path):
    cube = jax.jit(lambda x: (x * x) * x + (x * x))
    data = export.export(cube)(np.float32(0)).serialize(vjp_order=2)
    module = skerry.run(skerry.load(export.deserialize(data) if is_live else data), "cse")

    def saved():
        skerry.save(module, tmp_path / "out", format="jax-export")
        return export.deserialize(bytearray((tmp_path / "out").read_bytes()))

    assert jax.grad(jax.grad(saved().call))(np.float32(2)) == 14
    total = next(module.walk("stablehlo.add"))
    total.replace_with(total.operands[0])
    with pytest.warns(skerry.PassWarning, match="stored gradient"):
        assert not saved().has_vjp()


def test_an_export_is_not_replaced_by_one_without_its_gradient(tmp_path):
    data = export.export(jax.jit(lambda x: x * x + x))(np.float32(0)).serialize(vjp_order=1)
    (path := tmp_path / "f.jax").write_bytes(data)
    module = skerry.load(path)
    total = next(module.walk("stablehlo.add"))
    total.replace_with(total.operands[0])
    with pytest.raises(skerry.Error, match="which alone has the stored gradient"):
        skerry.save(module, path, format="jax-export")
    assert path.read_bytes() == data


def test_any_static_stablehlo_can_be_exported(exported_again):
    text = "func.func @f(%x: tensor<24xf32>) -> tensor<24xf32> { %0 = chlo.sinh %x : tensor<24xf32> -> tensor<24xf32>\n return %0 : tensor<24xf32> }"
    assert_same(exported_again(skerry.parse(text)).call(X), np.sinh(X))


def test_an_export_follows_a_pass_that_changes_types(exported_again):
    module = skerry.load(
        export.export(jax.jit(lambda x: -x))(
            jax.ShapeDtypeStruct(export.symbolic_shape("n"), X.dtype)
        )
    )
    skerry.run(module, "stablehlo-refine-arguments{types=tensor<24xf32>},stablehlo-refine-shapes")
    again = exported_again(module)
    assert again.in_avals[0].shape == (24,)
    assert_same(again.call(X), -X)


def test_damaged_exports_are_errors():
    data = bytes(export.export(jax.jit(lambda x: -x))(X).serialize())
    for damaged in (data[:200], data[: data.index(b"ML\xefR") + 40]):
        with pytest.raises(skerry.Error, match="JAX export"):
            skerry.load(damaged)


def test_xlas_dumps_load_and_run(tmp_path):
    def function(x):
        return jax.lax.fori_loop(0, 3, lambda _, y: jax.numpy.tanh(y * x + 1), x), x.sum()

    options = {"xla_dump_to": str(tmp_path), "xla_dump_hlo_as_text": True}
    lowered = jax.jit(function).lower(X)
    lowered.compile(options | {"xla_dump_hlo_as_proto": True})
    dumps = [*tmp_path.glob("*optimizations.txt"), *tmp_path.glob("*optimizations.hlo.pb")]
    assert len(dumps) == 4
    computation = lowered.compiler_ir("hlo")
    for source in (*dumps, computation, computation.as_serialized_hlo_module_proto()):
        module = skerry.load(source)
        assert count(module, "stablehlo.while") == 1
        assert_same(skerry.to_callable(module)(X), function(X))
    with pytest.raises(skerry.Error, match=r"(?s)cannot read the HLO .* 2:"):
        skerry.load(b"HloModule m\nENTRY e { x = f32[] nonsense() }")


def test_optimized_hlo_runs_with_its_fusions_and_bitcasts():
    @jax.jit
    def function(x):
        image = jax.lax.conv(x.reshape(1, 2, 3, 4), x[:16].reshape(2, 2, 2, 2), (1, 1), "SAME")
        return image, jax.numpy.sort(-x), (x.reshape(2, 3, 4) + 1).transpose(1, 2, 0).reshape(6, 4)

    module = skerry.load(function.lower(X).compile().as_text().encode())
    assert count(module, "mhlo.fusion")
    assert count(module, "mhlo.bitcast")
    assert_same(skerry.execute(module, X), function(X))
    assert_same(skerry.to_callable(module)(X), function(X))


def test_tensorflows_ops_are_not_exported(exported_again):
    with pytest.raises(skerry.Error, match="lower them first"):
        exported_again(skerry.load(DUMPS / "saved_model.mlir"))


def test_an_artifact_may_have_shardy_in_attributes_alone(tmp_path):
    sharding = '{sdy.sharding = #sdy.sharding<mesh<["a"=2]>, [{"a"}]>}'
    text = f"func.func @main(%x: tensor<4xf32> {sharding}) -> tensor<4xf32> {{ return %x : tensor<4xf32> }}"
    skerry.save(skerry.parse(text), tmp_path / "out", format="portable-artifact")
    assert str(skerry.load(tmp_path / "out")) == str(skerry.parse(text))


def test_an_export_keeps_the_shardings_of_a_lowered_and_of_text(exported_again):
    mesh, spec = jax.sharding.AbstractMesh((2, 2), ("a", "b")), jax.sharding.PartitionSpec
    rows, columns = (
        jax.sharding.NamedSharding(mesh, s) for s in (spec("a", None), spec(None, "b"))
    )
    function = jax.jit(lambda unused, x: x @ WEIGHTS, out_shardings=columns)
    arguments = X, jax.ShapeDtypeStruct(WEIGHTS.shape, WEIGHTS.dtype, sharding=rows)
    module = skerry.load(function.trace(*arguments).lower(lowering_platforms=("cpu",)))
    ours, theirs = exported_again(module), export.export(function)(*arguments)
    assert ours.nr_devices == 4
    assert ours.in_shardings_jax(mesh) == theirs.in_shardings_jax(mesh) == (None, rows)
    assert ours.out_shardings_jax(mesh) == (columns,)
    from_text = exported_again(skerry.parse(str(module)))
    assert from_text.in_shardings_jax(mesh)[-1] == rows
    assert from_text.out_shardings_jax(mesh) == (columns,)


@pytest.mark.parametrize("format", ["text", "bytecode", "portable-artifact", "jax-export"])
def test_a_saved_file_has_the_arrays_that_a_function_closed_over(format, tmp_path):
    module = skerry.load(jax.jit(lambda x: x @ WEIGHTS).lower(X))
    before = str(module)
    skerry.save(module, tmp_path / "out", format=format)
    assert_same(skerry.to_callable(skerry.load(tmp_path / "out"))(X), X @ WEIGHTS)
    assert str(module) == before


@pytest.mark.parametrize("platforms", [("cpu",), ("tpu", "cpu")])
def test_an_export_with_a_new_signature_keeps_arrays_and_platforms(platforms, exported_again):
    function = jax.jit(lambda x: jax.lax.platform_dependent(x @ WEIGHTS, cpu=lambda y: -y, tpu=abs))
    module = skerry.load(function.trace(X).lower(lowering_platforms=platforms))
    entry = module.functions[0]
    entry.body.add_arguments([entry.body.arguments[-1].type])
    change_signature(entry, add_inputs=[entry.body.arguments[-1].type])
    with pytest.warns(skerry.PassWarning, match="takes flat arrays"):
        again = exported_again(module)
    assert (again.platforms, again.disabled_safety_checks) == (platforms, ())
    assert_same(again.call(X, X), -X @ WEIGHTS)


RESOURCE = """func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %w = stablehlo.constant dense_resource<weight> : tensor<2xf32>
  %n = stablehlo.negate %w : tensor<2xf32>
  %0 = stablehlo.multiply %x, %n : tensor<2xf32>
  return %0 : tensor<2xf32>
}
{-# dialect_resources: { builtin: { weight: "0x040000000000004000004040" } } #-}"""


@pytest.mark.parametrize("format", ["text", "bytecode", "portable-artifact", "jax-export"])
def test_weights_in_resources_are_saved_and_run(format, tmp_path):
    skerry.save(skerry.parse(RESOURCE), tmp_path / "out", format=format)
    assert skerry.to_callable(skerry.load(tmp_path / "out"))([1, 2])[0].tolist() == [-2, -6]


@pytest.mark.filterwarnings("error")
def test_weights_in_resources_are_folded():
    assert "dense<[-2.0" in str(skerry.run(skerry.parse(RESOURCE), "fold-constants"))


def test_a_resource_without_all_its_values_is_refused(exported_again):
    for use in (skerry.to_callable, exported_again):
        with pytest.raises(skerry.Error, match=r":2:.* was elided"):
            use(skerry.parse(RESOURCE.partition("{-#")[0]))
        with pytest.raises(skerry.Error, match="bytes"):
            use(skerry.parse(RESOURCE.replace("00004040", "")))


def test_one_composite_of_open_shape_runs_at_two_shapes():
    t = "tensor<?xf32>"
    run = skerry.to_callable(
        skerry.parse(f"""func.func @main(%x: {t}, %y: {t}) -> ({t}, {t}) {{
          %0 = stablehlo.composite "acme.soft" %x {{decomposition = @soft}} : ({t}) -> {t}
          %1 = stablehlo.composite "acme.soft" %y {{decomposition = @soft}} : ({t}) -> {t}
          return %0, %1 : {t}, {t}
        }}
        func.func private @soft(%x: {t}) -> {t} {{
          %0 = stablehlo.tanh %x : {t}
          return %0 : {t}
        }}""")
    )
    assert_same(run(X, X[:5]), (np.tanh(X), np.tanh(X[:5])))


def test_jaxs_sparse_kernels_run():
    """This is the call to which JAX lowers a BCSR matrix times a dense one."""
    product = jax.ffi.ffi_call("cpu_csr_sparse_dense_ffi", jax.ShapeDtypeStruct((2, 2), X.dtype))
    arrays = np.float32([2, 3]), np.int32([0, 1, 2]), np.int32([1, 0]), WEIGHTS[:2, :2]
    module = skerry.load(jax.jit(product).lower(*arrays))
    wanted = np.float32([[0, 2], [3, 0]]) @ WEIGHTS[:2, :2]
    assert_same(skerry.execute(module, *arrays), wanted)
    assert_same(skerry.to_callable(module)(*arrays), wanted)


@pytest.mark.parametrize(
    "settings",
    [
        {
            "JAX_TRANSFER_GUARD": "disallow_explicit",
            "JAX_PLATFORM_NAME": "gpu",
            "XLA_FLAGS": "--xla_cpu_enable_fast_math=true --xla_cpu_enable_fast_min_max=true",
        },
        {"JAX_PLATFORMS": "cuda"},
    ],
)
def test_the_users_settings_change_no_result(settings, tmp_path):
    function = jax.jit(lambda x: (jax.numpy.maximum(x, 1), jax.numpy.linalg.cholesky(x[1:, 1:])))
    skerry.save(skerry.load(function.lower(WEIGHTS[:2, :2])), tmp_path / "in.mlir")
    code = """import numpy as np, skerry
module, x = skerry.load("in.mlir"), np.float32([[np.nan, 0], [0, 4]])
for most, root in skerry.execute(module, x), skerry.to_callable(module)(x):
    np.testing.assert_equal((most, root), ([[np.nan, 1], [1, 4]], [[2]]))"""
    environment = os.environ | settings | {"PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", code], env=environment, cwd=tmp_path, check=True)
