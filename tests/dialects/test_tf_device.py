import pytest
from support import opt, tensorflow_opt

import skerry

T, ANY = "tensor<f32>", "tensor<*xf32>"


def in_function(ops):
    lines = "".join(f"    {line}\n" for line in ops.splitlines())
    return f"module {{\n  func.func @f(%arg0: {T}, %arg1: {T}) {{\n{lines}    return\n  }}\n}}\n"


def replicate(attributes, inputs=(), arguments="", returned="", results=""):
    label = f"^bb0({arguments}):\n" if arguments else ""
    return (
        f'"tf_device.replicate"({", ".join(inputs)}) <{{{attributes}}}> ({{\n{label}'
        f"  tf_device.return{returned}\n}}) : ({', '.join([T] * len(inputs))}) -> ({results})"
    )


def sizes(replicated, packed, n=2):
    return f"n = {n} : i32, operandSegmentSizes = array<i32: {replicated}, {packed}>"


AS_TENSORFLOW_PRINTS = [
    f"%0:2 = tf_device.replicate([%arg0, %arg1] as %arg2: {T}, %arg0 as %arg3: {T}) "
    f'{{devices = {{CORE = ["a", "b"]}}, n = 2 : i32}} {{\n  tf_device.return %arg3 : {T}\n}}',
    "tf_device.replicate {n = 8 : i32} {\n  tf_device.return\n}",
    '"tf_device.launch"() <{device = "CPU"}> ({\n  tf_device.return\n}) : () -> ()',
    '"tf_device.cluster"() <{policy = "p"}> ({\n  tf_device.return {a}\n}) {b} : () -> ()',
    '"tf_device.launch_func"() <{device = "CPU", func = @elsewhere}> : () -> ()',
    f'"tf_device.cluster_func"(%arg0, %arg1) <{{func = @f}}> : ({T}, {T}) -> ()',
    f'%0 = tf_device.remote_run "host" @remote(%arg0) {{a}} : ({T}) -> {T}',
    f'tf_device.send %arg0 "key" "host" : {T}',
    f'%0 = tf_device.receive "key" "host" : {T}',
]


@pytest.mark.parametrize("ops", AS_TENSORFLOW_PRINTS)
def test_text_comes_back(ops):
    assert opt(in_function(ops)) == in_function(ops)


@pytest.mark.tensorflow
def test_tensorflow_agrees():
    for ops in AS_TENSORFLOW_PRINTS:
        assert tensorflow_opt(in_function(ops)) == in_function(ops)


def test_a_replicate_whose_types_differ_from_its_body_keeps_them():
    text = in_function(replicate(sizes(0, 1), ["%arg0"], f"%arg2: {ANY}"))
    assert opt(text) == text


def test_packed_inputs_come_last():
    inputs = f"%arg0 as %packed: {T}, [%arg0, %arg1] as %each: {T}"
    body = f"tf_device.return %packed : {T}"
    text = opt(in_function(f"tf_device.replicate({inputs}) {{n = 2 : i32}} {{ {body} }}"))
    assert f"([%arg0, %arg1] as %arg2: {T}, %arg0 as %arg3: {T})" in text
    assert "tf_device.return %arg3" in text


@pytest.mark.parametrize("old", ["dense<[2, 0]> : vector<2xi32>", "array<i32: 2, 0>"])
def test_old_segment_sizes(old):
    ops = replicate(f"n = 2 : i32, operand_segment_sizes = {old}", ["%arg0", "%arg1"], f"%a: {T}")
    assert f"replicate([%arg0, %arg1] as %arg2: {T}) {{n = 2 : i32}}" in opt(in_function(ops))


RETURN_ONE = f" %arg0 : {T}"
INVALID = [
    ("tf_device.replicate {n = 1 : i32} {}", "at least 2"),
    (f"tf_device.replicate([%arg0] as %a: {T}) {{n = 2 : i32}} {{}}", "to be 'n'"),
    (replicate(sizes(0, 0, n=0)), "at least 2"),
    (replicate(sizes(2, 0)), "must split 0 operands"),
    (replicate(sizes(1, 0), ["%arg0"]), "evenly divisible"),
    (replicate(sizes(0, 1), ["%arg0"]), "a block argument for each"),
    (replicate(sizes(0, 1), ["%arg0"], "%a: tensor<i8>"), "block argument 0"),
    (replicate(sizes(0, 0), returned=RETURN_ONE, results=T), "number of results"),
    (replicate(sizes(0, 0), returned=RETURN_ONE, results=f"{T}, tensor<2xf32>"), "result 1"),
    (replicate(f'devices = {{CORE = ["a"]}}, {sizes(0, 0)}'), "number of devices"),
    (replicate(f"devices = {{CORE = [1, 2]}}, {sizes(0, 0)}"), "device names"),
    ('"tf_device.launch"() ({ tf_device.return }) : () -> ()', "requires attribute 'device'"),
    ('"tf_device.cluster"() ({ "x.end"() : () -> () }) : () -> ()', "return expected"),
    ('"tf_device.parallel_execute"() : () -> ()', "at least one region"),
    (f'"tf_device.parallel_execute"() ({{ tf_device.return }}) : () -> {T}', "output types"),
    ('"tf_device.cluster_func"() {func = @missing} : () -> ()', "valid function"),
]


@pytest.mark.parametrize(("ops", "message"), INVALID)
def test_invalid(ops, message):
    with pytest.raises(skerry.Error, match=message):
        skerry.verify(skerry.parse(in_function(ops)))
