"""Constants, conditions, composites and costs in `--partition`."""

import warnings

import pytest
from support import ROOT, count

import skerry
from skerry.passes.partition.op_policy import ListPolicy

MODELS = ROOT / "tests" / "models"
NPU = MODELS / "npu_ops.txt"
T = "tensor<32xf32>"
RAMP = f"dense<{[float(n) for n in range(32)]}> : {T}"


def partitioned(text, supported=(), unsupported=(), **options):
    module = skerry.parse(text)
    before = module.clone()
    summary = skerry.partition(module, ListPolicy(supported, unsupported), **options)
    assert skerry.check(before, module)
    return module, summary


def names(function):
    return [op.name.partition(".")[2] for op in function.body.ops[:-1]]


CONSTANTS = f"""func.func @main(%x: {T}) -> {T} {{
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  %ones = stablehlo.broadcast_in_dim %one, dims = [] : (tensor<f32>) -> {T}
  %w = stablehlo.constant {RAMP}
  %a = stablehlo.add %x, %ones : {T}
  %b = stablehlo.power %a, %ones : {T}
  %c = stablehlo.add %b, %ones : {T}
  %d = stablehlo.add %c, %w : {T}
  return %d : {T}
}}"""


def test_constants_and_their_broadcasts_are_copied_to_both_sides():
    module, summary = partitioned(CONSTANTS, unsupported=["power"])
    assert names(module.functions[0]) == ["call", "constant", "broadcast_in_dim", "power", "call"]
    assert [(part.bytes_in, part.bytes_out) for part in summary] == [(128, 128)] * 2
    assert summary.left_out == {"stablehlo.power": 1}


def test_weights_may_be_arguments():
    _, summary = partitioned(CONSTANTS, unsupported=["power"], weights="arguments")
    assert [len(part.call.operands) for part in summary] == [1, 2]
    assert count(summary.partitions[1].function, "*.constant") == 1


def test_an_unsupported_broadcast_stays_on_the_host_and_cuts_nothing():
    _, summary = partitioned(CONSTANTS, unsupported=["broadcast_in_dim"])
    assert [names(part.function) for part in summary] == [
        ["add", "power", "add", "constant", "add"]
    ]


def test_a_shape_goes_with_its_user_whatever_the_list_says(tmp_path):
    (tmp_path / "ops.toml").write_text('dtypes = ["f32"]\nops = ["Reshape"]')
    text = f"""func.func @main(%x: tensor<4x8xf32>) -> {T} {{
      %shape = "tf.Const"() {{value = dense<32> : tensor<1xi32>}} : () -> tensor<1xi32>
      %0 = "tf.Reshape"(%x, %shape) : (tensor<4x8xf32>, tensor<1xi32>) -> {T}
      return %0 : {T} }}"""
    _, summary = partitioned(text, tmp_path / "ops.toml")
    assert [names(part.function) for part in summary] == [["Const", "Reshape"]]


def test_long_arithmetic_on_a_shape_is_copied_too():
    shape = "tensor<1xi32>"
    doublings = [
        f'%s{n + 1} = "tf.AddV2"(%s{n}, %s{n}) : ({shape}, {shape}) -> {shape}' for n in range(5)
    ]
    text = f"""func.func @main(%x: tensor<4x8xf32>) -> {T} {{
      %s0 = "tf.Const"() {{value = dense<1> : {shape}}} : () -> {shape}
      {" ".join(doublings)}
      %0 = "tf.Tanh"(%x) : (tensor<4x8xf32>) -> tensor<4x8xf32>
      %1 = "tf.Reshape"(%0, %s5) : (tensor<4x8xf32>, {shape}) -> {T}
      %2 = "tf.Tanh"(%1) : ({T}) -> {T}
      %3 = "tf.Reshape"(%2, %s5) : ({T}, {shape}) -> {T}
      return %3 : {T} }}"""
    _, summary = partitioned(text, unsupported=["Tanh"])
    assert [(part.bytes_in, part.bytes_out) for part in summary] == [(128, 128)] * 2


LOOP = f"""func.func @main(%x: {T}, %go: tensor<i1>) -> {T} {{
  %w = stablehlo.constant {RAMP}
  %r:3 = stablehlo.while(%sum = %w, %same = %w, %y = %x) : {T}, {T}, {T}
  cond {{ stablehlo.return %go : tensor<i1> }} do {{
    %0 = stablehlo.multiply %y, %same : {T}
    %1 = stablehlo.add %sum, %0 : {T}
    stablehlo.return %1, %same, %y : {T}, {T}, {T} }}
  return %r#0 : {T} }}"""


def test_a_weight_that_a_loop_only_carries_is_embedded():
    _, (part,) = partitioned(LOOP, unsupported=["while"])
    assert (names(part.function), len(part.call.operands)) == (["constant", "multiply", "add"], 2)
    assert str(partitioned(LOOP, ["sine"])[0]) == str(skerry.parse(LOOP))


def test_a_call_that_only_gives_a_table_makes_no_partition():
    text = f"""func.func @main() -> {T} {{
      %0 = call @table() : () -> {T}
      %1 = stablehlo.custom_call @f(%0) : ({T}) -> {T}
      return %1 : {T} }}
    func.func private @table() -> {T} {{
      %w = stablehlo.constant {RAMP}
      return %w : {T} }}"""
    assert not partitioned(text, unsupported=["custom_call"])[1]


@pytest.mark.parametrize("model", ["gpt", "cnn", "decode", "shmap"])
def test_no_constant_crosses_a_cut_of_a_model(model):
    module = skerry.load(MODELS / f"{model}.mlir")
    summary = skerry.partition(module, ListPolicy(NPU))
    assert summary
    for part in summary:
        crossing = [*part.call.operands, *part.function.body.terminator.operands]
        assert "stablehlo.constant" not in {value.op.name for value in crossing if value.op}
        assert part.call.operands
    inside = {part.call.parent.name for part in summary}
    assert {"decode": "stablehlo.while", "shmap": "sdy.manual_computation"}.get(
        model, "func.func"
    ) in inside


VARIED = f"""func.func @main(%x: {T}, %u: tensor<2x2xui64>, %d: tensor<?xf32>) {{
  %f = stablehlo.add %x, %x : {T}
  %wide = stablehlo.add %u, %u : tensor<2x2xui64>
  %dynamic = stablehlo.add %d, %d : tensor<?xf32>
  %lt = stablehlo.compare LT, %x, %x : ({T}, {T}) -> tensor<32xi1>
  %eq = stablehlo.compare EQ, %x, %x : ({T}, {T}) -> tensor<32xi1>
  %t = stablehlo.transpose %u, dims = [1, 0] : (tensor<2x2xui64>) -> tensor<2x2xui64>
  %mine = stablehlo.custom_call @mine(%x) : ({T}) -> {T}
  %other = stablehlo.custom_call @other(%x) : ({T}) -> {T}
  return
}}"""


@pytest.mark.parametrize(
    ("toml", "taken"),
    [
        ('ops = ["add"]\ndtypes = ["f32"]', "%f %dynamic"),
        ('ops = ["add"]\nstatic_shapes = true', "%f %wide"),
        ('ops = ["add"]\nmax_rank = 1', "%f %dynamic"),
        ('ranks = [1]\n[[op]]\nname = "add"\nranks = [2]', "%wide"),
        ('[[op]]\nname = "compare"\nattributes.comparison_direction = ["LT", "GT"]', "%lt"),
        ('[[op]]\nname = "transpose"\nattributes.permutation = [1, 0]', "%t"),
        ('[[op]]\nname = "transpose"\nattributes.permutation = [[0, 1]]', ""),
        ('[[op]]\nname = "compare"\nattributes.compare_type = "absent"', "%lt %eq"),
        ('[[op]]\nname = "custom_call"\ntargets = ["mine"]', "%mine"),
        ('composites = ["*"]', ""),
    ],
)
def test_conditions(toml, taken, tmp_path):
    (tmp_path / "ops.toml").write_text(toml)
    policy = ListPolicy(tmp_path / "ops.toml")
    ops = skerry.parse(VARIED).functions[0].body.ops[:-1]
    assert [op.result.name for op in ops if policy(op)] == taken.split()


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ("ops = [", "not valid TOML"),
        ('dtype = ["f32"]', "did you mean 'dtypes'"),
        ('dtypes = ["float"]', "no element type"),
        ('[[op]]\nranks = "4"', r"'ranks' in \[\[op\]\] number 1 .* a list of integers"),
        ("[[op]]\nranks = [4]", "needs a 'name'"),
        ("version = 2", "must be 1"),
        ('dtypes = ["tensor<f32>"]', "no element type"),
        ("max_rank = -1", "an integer from 0"),
        ('[[op]]\nname = "add"\nops = ["abs"]', "belongs above the first"),
    ],
)
def test_bad_toml(toml, message, tmp_path):
    (tmp_path / "ops.toml").write_text(toml)
    with pytest.raises(skerry.Error, match=message):
        ListPolicy(tmp_path / "ops.toml")


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('dtypes = ["f32"]', "names none"),
        ('[[op]]\nname = "transpose"\nattributes.permutaton = [1, 0]', "mean 'permutation'"),
        ('[[op]]\nname = "add"\ntargets = ["mine"]', "those are for custom calls"),
    ],
)
def test_conditions_that_nothing_can_meet_get_a_warning(toml, message, tmp_path):
    (tmp_path / "ops.toml").write_text(toml)
    with pytest.warns(skerry.PassWarning, match=message):
        partitioned(VARIED, tmp_path / "ops.toml")


@pytest.mark.parametrize(("name", "text"), [("a.txt", "add # é\n"), ("a.toml", 'ops = ["add"]\n')])
def test_lists_as_windows_saves_them(name, text, tmp_path):
    (tmp_path / name).write_text(text, "utf-8-sig", newline="\r\n")
    assert len(partitioned(CONSTANTS, tmp_path / name)[1]) == 2
    (tmp_path / name).write_text(text, "utf-16")
    assert len(partitioned(CONSTANTS, tmp_path / name)[1]) == 2
    (tmp_path / name).write_bytes(b"binary\0")
    with pytest.raises(skerry.Error, match="binary data"):
        ListPolicy(tmp_path / name)


def test_only_names_that_no_dialect_has_get_a_warning():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        partitioned(CONSTANTS, ["add", "multipy", "stablehlo.Tanh", "Conv2D", "chlo.*", "fft"])
    assert [str(warning.message).rpartition("; ")[2] for warning in caught] == [
        "did you mean 'multiply'?",
        "did you mean 'stablehlo.tanh'?",
    ]


COMPOSITES = f"""func.func @main(%x: {T}) -> {T} {{
  %0 = stablehlo.composite "acme.outer" %x {{decomposition = @outer}} : ({T}) -> {T}
  return %0 : {T} }}
func.func private @outer(%x: {T}) -> {T} {{
  %0 = stablehlo.composite "acme.inner" %x {{decomposition = @inner}} : ({T}) -> {T}
  %1 = stablehlo.add %0, %x : {T}
  return %1 : {T} }}
func.func private @inner(%x: {T}) -> {T} {{
  %0 = stablehlo.sine %x : {T}
  return %0 : {T} }}"""


@pytest.mark.parametrize(
    ("supported", "unsupported", "host", "device"),
    [
        (["acme.outer"], [], ["call"], ["composite"]),
        (["acme.inner", "add"], [], ["call"], ["composite", "add"]),
        (["add"], [], ["sine", "call"], ["add"]),
        ([], [], ["call"], ["composite"]),
        ([], ["sine"], ["sine", "call"], ["add"]),
    ],
)
def test_composites_go_in_whole_or_are_opened(supported, unsupported, host, device):
    module = skerry.parse(COMPOSITES)
    (part,) = skerry.partition(module, ListPolicy(supported, unsupported))
    assert (names(module.functions[0]), names(part.function)) == (host, device)


def test_a_glob_among_the_composites_takes_them_whole(tmp_path):
    (tmp_path / "ops.toml").write_text('composites = ["*"]')
    (part,) = skerry.partition(skerry.parse(COMPOSITES), ListPolicy(tmp_path / "ops.toml"))
    assert names(part.function) == ["composite"]


def test_light_partitions_are_dropped():
    module = skerry.load(MODELS / "gpt.mlir")
    everything = skerry.partition(module.clone(), ListPolicy(NPU))
    heavy = [p for p in everything if p.cost.flops >= 2 * (p.bytes_in + p.bytes_out)]
    kept = skerry.partition(module, ListPolicy(NPU), min_intensity=2)
    assert 0 < len(kept) < len(everything)
    assert [part.cost.flops for part in kept] == [part.cost.flops for part in heavy]


def test_the_ranking_foretells_what_a_new_kernel_saves():
    module = skerry.load(MODELS / "gpt.mlir")
    now = skerry.partition(module.clone(), ListPolicy(NPU))
    assert now.missing[0].name == "chlo.square"
    assert "GPT/Block_0/" in str(now)
    for op in now.missing:
        then = skerry.partition(module.clone(), ListPolicy([NPU, op.name]))
        assert len(now) - len(then) == op.partitions, op.name


def test_the_host_does_not_carry_a_weight_that_a_part_holds():
    module, _ = partitioned(LOOP.replace("%sum = %w", "%sum = %x"), unsupported=["while"])
    assert names(module.functions[0]) == ["while"]


IDLE = f"""func.func @main(%x: {T}) -> {T} {{
  %0 = "tf.Neg"(%x) : ({T}) -> {T}
  %1 = "tf.Sin"(%0) : ({T}) -> {T}
  %2 = "tf.OP"(%1) : ({T}) -> {T}
  return RESULT : {T} }}"""


@pytest.mark.parametrize(
    ("op", "result", "parts"), [("Abs", "%2", 2), ("Abs", "%1", 1), ("Identity", "%2", 1)]
)
def test_no_partition_is_dead_or_only_an_identity(op, result, parts):
    _, summary = partitioned(IDLE.replace("OP", op).replace("RESULT", result), unsupported=["Sin"])
    assert len(summary) == parts
