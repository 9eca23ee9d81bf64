"""A pass may make the change that its contract allows, and no other."""

import pytest
from support import command, dump

import skerry
from skerry.pipeline import registry
from skerry.pipeline.borrowed import BorrowedStep
from skerry.pipeline.parsing import steps_for

MARK, LIFT = "tf-mark-ops-for-outside-compilation", "tensorflow:tf-resource-op-lifting"
READ = '%r = "tf.ReadVariableOp"(%v) : (!v) -> !f'
PRINT = '"tf.PrintV2"(%s) : (!s) -> ()'
HOST = '{_xla_outside_compilation = "0"}'


def program(inside, outside=""):
    return skerry.parse(f"""
    !f = tensor<f32>
    !s = tensor<!tf_type.string>
    !v = tensor<!tf_type.resource<tensor<f32>>>
    func.func @main(%x: !f, %s: !s, %v: !v) -> !f {{
      {outside}
      %0 = "tf_device.cluster"() ({{
        {inside}
        tf_device.return %r : !f
      }}) : () -> !f
      return %0 : !f
    }}""")


def verdict_on(name, before, after):
    (step,) = steps_for(name) if ":" not in name else [BorrowedStep(name, ["tensorflow"], "", 0)]
    return skerry.check(before, after, contract=step.contract)


def status(name, before, after):
    return verdict_on(name, before, after).status


def sine(attributes=""):
    return program(f'%r = "tf.Sin"(%x) {attributes} : (!f) -> !f')


def test_marking_may_add_marks_and_do_nothing_else():
    assert status(MARK, sine(), sine(HOST)) == "equivalent"
    assert status(MARK, sine(HOST), sine()) == "different"
    assert status(MARK, sine(), sine('{_xla_outside_compilation = "0", other}')) == "different"


def test_inferring_devices_may_add_one_and_not_change_one():
    name, first, second = (
        "tensorflow:tf-resource-device-inference",
        '{device = "a"}',
        '{device = "b"}',
    )
    assert status(name, sine(), sine(first)) == "equivalent"
    assert status(name, sine(first), sine(second)) == "different"


def set_device(module):
    next(module.walk("tf.Sin")).attributes["device"] = "/device:GPU:7"


@pytest.fixture
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_registered", {})


def test_a_pass_gains_nothing_by_the_name_of_another(own_registry):
    skerry.register_pass("tf-resource-device-inference")(set_device)
    with pytest.raises(skerry.Error, match="changed what the program does"):
        skerry.run(sine(), "tf-resource-device-inference", check=True)


def test_a_users_pass_is_held_to_its_own_contract(own_registry):
    skerry.register_pass("place", contract=skerry.Contract(adds="device"))(set_device)
    assert "GPU:7" in str(skerry.run(sine(), "place", check=True))
    assert "GPU:7" in str(skerry.run(sine(), set_device, check=True))
    with pytest.raises(
        skerry.Error, match="by its contract, the pass may add the attributes device"
    ):
        skerry.run(sine('{device = "a"}'), "place", check=True)


def test_the_verdict_repeats_the_contract():
    contract = skerry.Contract(changes=["hint"])
    verdict = skerry.check(sine("{hint = 1}"), sine("{hint = 2}"), contract=contract)
    assert verdict.basis == "proved"
    assert verdict.to_json()["contract"] == ["may set or remove the attributes hint"]
    assert skerry.check(sine(), sine()).contract == []


def test_an_added_attribute_of_an_argument_may_not_be_changed():
    def with_mark(mark):
        return skerry.parse(f"func.func @f(%x: i32 {mark}) -> i32 {{ return %x : i32 }}")

    contract = skerry.Contract(adds=["a.mark"])
    assert skerry.check(with_mark(""), with_mark("{a.mark = 1}"), contract=contract)
    assert not skerry.check(with_mark("{a.mark = 2}"), with_mark("{a.mark = 1}"), contract=contract)


def test_lifting_may_move_a_read_past_a_print_and_not_lose_the_print():
    before = program(f"{PRINT}\n{READ}")
    assert verdict_on(LIFT, before, program(PRINT, READ)).basis == "proved"
    assert status("cse", before, program(PRINT, READ)) == "different"
    assert status(LIFT, before, program("", READ)) == "different"


@pytest.mark.tensorflow
def test_lifting_may_not_move_a_read_past_a_write():
    write = '"tf.AssignVariableOp"(%v, %x) : (!v, !f) -> ()'
    assert status(LIFT, program(f"{write}\n{READ}"), program(write, READ)) == "different"


@pytest.mark.tensorflow
@pytest.mark.filterwarnings("error::skerry.PassWarning")
def test_each_step_is_accepted_on_a_sessions_graph_that_cannot_run():
    skerry.run(skerry.parse(dump("tpu_v1.imported.mlir")), "tpu-bridge-v1", check=True)


@pytest.mark.tensorflow
def test_folding_the_text_of_a_print_is_tested():
    text = '%t = "tf.StringFormat"() {template = "start"} : () -> !s'
    module = program(f"{text}\n{PRINT.replace('%s', '%t')}\n{READ}")
    assert "StringFormat" not in str(skerry.run(module, "tensorflow:canonicalize", check=True))


@pytest.mark.tensorflow
def test_lowering_is_not_judged_on_inputs_that_make_a_nan():
    """TensorFlow's kernel of `Max` drops a NaN, and XLA passes it on."""
    text = """!f = tensor<4xf32>
    func.func @main(%x: !f) -> tensor<f32> {
      %0 = "tf_device.cluster_func"(%x) {func = @f} : (!f) -> tensor<f32>
      return %0 : tensor<f32>
    }
    func.func private @f(%x: !f) -> tensor<f32> {
      %axis = "tf.Const"() {value = dense<0> : tensor<i32>} : () -> tensor<i32>
      %0 = "tf.Log"(%x) : (!f) -> !f
      %1 = "tf.Relu"(%0) : (!f) -> !f
      %2 = "tf.Max"(%1, %axis) : (!f, tensor<i32>) -> tensor<f32>
      return %2 : tensor<f32>
    }"""
    assert "XlaCallModule" in str(skerry.run(skerry.parse(text), "lower-clusters", check=True))


def test_the_help_of_a_pass_shows_its_contract():
    assert (
        "it may add the attributes _xla_outside_compilation"
        in command(f"--{MARK}", "--help").stdout
    )
    assert "contract" not in command("--cse", "--help").stdout


def placed(first, second):
    return skerry.parse(f"""!f = tensor<f32>
    func.func @main(%x: !f, %y: !f) -> (!f, !f) {{
      %0 = "tf.Neg"(%x) {{device = "{first}"}} : (!f) -> !f
      %1 = "tf.Neg"(%y) {{device = "{second}"}} : (!f) -> !f
      return %0, %1 : !f, !f
    }}""")


def swap_devices(module):
    first, second = (op.attributes for op in module.walk("tf.Neg"))
    first["device"], second["device"] = second["device"], first["device"]


@pytest.mark.parametrize("other", ["GPU:0", ""])
@pytest.mark.parametrize("clause", [{"adds": "device"}, {"moves_variable_accesses": True}])
def test_moving_an_attribute_to_another_op_is_not_allowed(own_registry, clause, other):
    contract = skerry.Contract(**clause)
    skerry.register_pass("swap", contract=contract)(swap_devices)
    with pytest.raises(skerry.Error, match="changed what the program does"):
        skerry.run(placed("CPU:0", other), "swap", check=True)
    verdict = skerry.check(placed("CPU:0", other), placed(other, "CPU:0"), contract=contract)
    assert verdict.status == "different"


def drop_exp(module):
    op = next(module.walk("tf.Exp"))
    op.replace_with(op.operands[0])


def test_a_pass_on_a_nested_module_is_judged_from_the_outer_one(own_registry):
    skerry.register_pass("drop-exp")(drop_exp)
    module = skerry.parse("""!f = tensor<f32>
    func.func @main(%x: !f) -> !f {
      %0 = "tf.PartitionedCall"(%x) {f = @inner::@f} : (!f) -> !f
      return %0 : !f
    }
    module @inner {
      func.func @g(%x: !f) -> !f {
        %unused = func.call @f(%x) : (!f) -> !f
        return %x : !f
      }
      func.func nested @f(%x: !f) -> !f {
        %0 = "tf.Exp"(%x) : (!f) -> !f
        return %0 : !f
      }
    }""")
    with pytest.raises(skerry.Error, match="changed what the program does"):
        skerry.run(module, "builtin.module(builtin.module(drop-exp))", check=True)


def test_a_lowering_that_returns_a_variable_of_the_graph_is_not_called_different():
    before = skerry.parse("""
    !f = tensor<f32>
    !v = tensor<!tf_type.resource<tensor<f32>>>
    func.func @main(%x: !f) -> !f {
      %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !v
      "tf.AssignVariableOp"(%v, %x) : (!v, !f) -> ()
      return %x : !f
    }""")
    after = skerry.parse("""
    func.func @main(%x: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
      return %x, %x : tensor<f32>, tensor<f32>
    }""")
    verdict = verdict_on("to-stablehlo", before, after)
    assert verdict.status == "undecided"
    assert "variable under no name" in verdict.summary
