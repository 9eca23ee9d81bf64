"""Following values and effects between host and device, and faults planted in an extraction."""

import re

import pytest

import skerry

EXTRACT = "tf-extract-head-tail-outside-compilation,tf-extract-outside-compilation"
MARKED = """
!f = tensor<f32>
!b = tensor<i1>
!s = tensor<!tf_type.string>
!v = tensor<!tf_type.resource<tensor<f32>>>
func.func @main(%x: !f, %p: !b, %v: !v, %w: !v) -> !f {
  %0 = "tf_device.cluster"() ({
    %head = "tf.Sqrt"(%x) HOST : (!f) -> !f
    %a = "tf.Neg"(%head) : (!f) -> !f
    %b = "tf.Abs"(%a) : (!f) -> !f
    %c = "tf.Sub"(%a, %b) HOST : (!f, !f) -> !f
    %q = "tf.Less"(%c, %x) : (!f, !f) -> !b
    %d = "tf.IfRegion"(%q) ({
      %t = "tf.Sin"(%b) HOST : (!f) -> !f
      %s = "tf.AsString"(%t) HOST : (!f) -> !s
      "tf.PrintV2"(%s) {end = "first", _xla_outside_compilation = "0"} : (!s) -> ()
      "tf.PrintV2"(%s) {end = "second", _xla_outside_compilation = "0"} : (!s) -> ()
      "tf.Yield"(%t) : (!f) -> ()
    }, {
      "tf.Yield"(%c) : (!f) -> ()
    }) {is_stateless = false} : (!b) -> !f
    %e = "tf.WhileRegion"(%d) ({
    ^bb0(%i: !f):
      %more = "tf.Greater"(%x, %i) : (!f, !f) -> !b
      "tf.Yield"(%more) : (!b) -> ()
    }, {
    ^bb0(%i: !f):
      "tf.AssignSubVariableOp"(%v, %i) HOST : (!v, !f) -> ()
      "tf.AssignAddVariableOp"(%v, %x) : (!v, !f) -> ()
      %next = "tf.Exp"(%i) : (!f) -> !f
      "tf.Yield"(%next) : (!f) -> ()
    }) {is_stateless = false} : (!f) -> !f
    %tail = "tf.Cos"(%e) HOST : (!f) -> !f
    tf_device.return %tail : !f
  }) : () -> !f
  return %0 : !f
}""".replace("HOST", '{_xla_outside_compilation = "0"}')


def split(text=MARKED, passes=EXTRACT):
    return skerry.run(skerry.parse(text), passes)


def the(module, name, number=0):
    return list(module.walk(name))[number]


def argument(module, number):
    return module.functions[0].body.arguments[number]


def verdict_on(module, text=MARKED):
    """Between files, where no op is known by its place."""
    return skerry.check(skerry.parse(text), skerry.parse(str(module)))


@pytest.mark.parametrize("passes", [EXTRACT, f"{EXTRACT},tf-device-cluster-outlining"])
def test_an_extraction_is_proved(passes):
    verdict = verdict_on(split(passes=passes))
    assert (verdict.status, verdict.basis) == ("equivalent", "proved")
    assert skerry.check(split(passes=passes), skerry.parse(MARKED))


def test_channels_may_be_renamed():
    text = str(split())
    assert verdict_on(skerry.parse(text.replace("_channel_", "_line_")), text).basis == "proved"


def swap_the_sent_values(module):
    exchange = the(module, "tf._XlaHostComputeMlir")
    exchange.set_operands(exchange.operands[::-1])


def send_back_an_input(module):
    the(module, "tf._XlaSendFromHost").set_operand(0, the(module, "tf.Sub").operands[0])


def swap_the_prints(module):
    the(module, "tf.PrintV2", 1).move_before(the(module, "tf.PrintV2"))


def swap_the_hosts_branches(module):
    mirror = the(module, "tf.IfRegion")
    for region in mirror.take_regions()[::-1]:
        mirror.add_region(region)


def receive_before_the_reply_is_sent(module):
    the(module, "tf._XlaSendFromHost").move_after(the(module, "tf._XlaRecvAtHost", 1))


def reply_before_the_write(module):
    write = the(module, "tf.AssignSubVariableOp")
    write.move_before(write.block.terminator)


def let_a_trip_overtake_the_last(module):
    """The host's write is over when the device's begins, but may begin before the last one ends."""
    write = the(module, "tf.AssignSubVariableOp")
    write.set_operand(1, argument(module, 0))
    write.move_before(the(module, "tf.WhileRegion").regions[0].entry.ops[0])


def set_attribute(name, key, value, number=0):
    return lambda module: the(module, name, number).attributes.update({key: value})


def set_operand(name, index, source):
    return lambda module: the(module, name).set_operand(index, argument(module, source))


FAULTS = [
    (swap_the_sent_values, "result 0 differs"),
    (send_back_an_input, "result 0 differs"),
    (swap_the_prints, "an effect differs"),
    (lambda module: the(module, "tf.PrintV2").erase(), "an effect is lost"),
    (lambda module: the(module, "tf._XlaSendFromHost").erase(), "the device waits"),
    (lambda module: the(module, "tf.XlaSendToHost").erase(), "does not decide as the device"),
    (swap_the_hosts_branches, "the device waits"),
    (receive_before_the_reply_is_sent, "the device waits"),
    (reply_before_the_write, "no longer waits for 'tf.Assign"),
    (let_a_trip_overtake_the_last, "no longer waits for 'tf.Assign"),
    (set_operand("tf.IfRegion", 0, 1), "does not decide as the device"),
    (set_operand("tf.XlaSendToHost", 0, 1), "does not decide as the device"),
    (set_operand("tf.AssignSubVariableOp", 0, 3), "differs"),
    (set_attribute("tf._XlaSendFromHost", "key", "other"), "the device waits"),
    (set_attribute("tf._XlaRecvAtHost", "device_ordinal", 1), "another device"),
    (set_attribute("tf.IfRegion", "is_stateless", True), "marked stateless"),
    (set_attribute("tf_device.launch", "device", "/device:GPU:0", 0), "GPU"),
    (set_attribute("tf_device.launch", "device", "/device:CPU:1", 1), "do not run on"),
    (set_attribute("tf_device.cluster", "step_marker_location", "elsewhere"), "step_marker"),
]


def test_an_argument_in_the_place_of_a_loops_result_is_not_accepted():
    module = split()
    set_operand("tf.Cos", 0, 0)(module)
    verdict = verdict_on(module)
    assert verdict.status == "undecided"
    assert "the formulas differ" in str(verdict)


@pytest.mark.parametrize(("plant", "message"), FAULTS, ids=range(len(FAULTS)))
def test_a_planted_fault_is_found(plant, message):
    module = split()
    plant(module)
    verdict = verdict_on(module)
    assert verdict.status == "different", verdict
    assert message in str(verdict)


def test_check_stops_a_faulty_extraction_that_no_run_would_show(monkeypatch):
    from skerry.passes.tf.host import extract_host_ops

    monkeypatch.setattr(extract_host_ops, "sharing_state", lambda cluster, effects: set())
    with pytest.raises(skerry.Error, match="no longer waits for"):
        skerry.run(skerry.parse(MARKED), EXTRACT, check=True)


def test_an_op_may_not_change_sides():
    unmarked = re.sub(r'("tf.Sub"\(.*?\)) \{.*?\}', r"\1", MARKED)
    assert "'tf.Sub' ran on the host and now on the device" in str(verdict_on(split(unmarked)))
    assert "'tf.Sub' ran on the device and now on the host" in str(verdict_on(split(), unmarked))


def test_what_is_not_understood_is_undecided():
    module = split()
    the(module, "tf._XlaRecvAtHost").attributes["colour"] = "red"
    assert str(verdict_on(module)).startswith("undecided: 'tf._XlaRecvAtHost' has the unknown")
