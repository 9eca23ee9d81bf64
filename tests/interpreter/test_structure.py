"""Control flow, variables and channels. A runner does the arithmetic, so no framework is needed."""

import weakref

import numpy as np
import pytest

import skerry

F, I, B = "tensor<f32>", "tensor<i32>", "tensor<i1>"  # noqa: E741
HANDLE = f"tensor<!tf_type.resource<{F}>>"
NUMPY = {"tf.AddV2": np.add, "tf.Mul": np.multiply, "tf.Neg": np.negative, "tf.Less": np.less}


def in_numpy(op, operands):
    return NUMPY[op.name](*operands) if op.name in NUMPY else None


def run(text, *arguments, **options):
    results = skerry.execute(skerry.parse(text), *arguments, runner=in_numpy, **options)
    return [result.tolist() for result in results]


CASE = f"""func.func @main(%i: {I}, %x: {F}) -> {F} {{
  %r = "tf.Case"(%i, %x) {{branches = [@same, @negated], is_stateless = true}} : ({I}, {F}) -> {F}
  return %r : {F}
}}
func.func private @same(%x: {F}) -> {F} {{ return %x : {F} }}
func.func private @negated(%x: {F}) -> {F} {{
  %y = "tf.Neg"(%x) : ({F}) -> {F}
  return %y : {F}
}}"""


@pytest.mark.parametrize(("index", "expected"), [(0, 3), (1, -3), (-1, -3), (7, -3)])
def test_an_index_out_of_range_takes_the_last_branch(index, expected):
    assert run(CASE, index, 3.0) == [expected]


def test_on_op_sees_values_inside_callees():
    seen = []
    run(CASE, 1, 3.0, on_op=lambda op, ins, outs: seen.append((op.name, ins[-1], outs[0])))
    assert seen == [("tf.Neg", 3, -3), ("tf.Case", 3, -3)]


def test_a_runner_takes_over_a_call_and_is_held_to_its_type():
    def answering(value):
        return lambda op, operands: value if op.name == "tf.Case" else None

    assert skerry.execute(skerry.parse(CASE), 1, 3.0, runner=answering(42)) == (42,)
    with pytest.raises(
        skerry.Error, match=r"gives a tensor<f32>, but the runner gave float64\[2\]"
    ):
        skerry.execute(skerry.parse(CASE), 1, 3.0, runner=answering(np.ones(2)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((1,), r"takes 2 arguments, but was given 1: argument 1 \(x\) is missing"),
        ((1, np.ones(2, "f")), r"float32\[\] as argument 1 \(x\), but was given float32\[2\]"),
        ((1, np.float64(1)), r"argument 1 \(x\), but was given float64\[\]"),
        ((1.5, 1.0), r"int32\[\] as argument 0 \(i\)"),
    ],
)
def test_a_wrong_argument_is_named(arguments, message):
    with pytest.raises(skerry.Error, match=message):
        run(CASE, *arguments)


def test_blocks_and_switches():
    text = f"""func.func @main(%i: index, %p: i1, %x: {F}) -> {F} {{
      %y = scf.index_switch %i -> {F}
      case 5 {{
        %n = "tf.Neg"(%x) : ({F}) -> {F}
        scf.yield %n : {F}
      }}
      default {{ scf.yield %x : {F} }}
      cf.cond_br %p, ^end(%y : {F}), ^twice
    ^twice:
      %z = "tf.AddV2"(%y, %y) : ({F}, {F}) -> {F}
      cf.br ^end(%z : {F})
    ^end(%r: {F}):
      return %r : {F}
    }}"""
    assert [run(text, i, p, 3.0)[0] for i in (5, 0) for p in (True, False)] == [-3, -6, 3, 6]


def test_values_are_freed_after_their_last_use():
    chain = "".join(f'%v{n + 1} = "tf.Neg"(%v{n}) : ({F}) -> {F}\n' for n in range(50))
    made, alive = [], []

    def negate(op, operands):
        alive.append(sum(reference() is not None for reference in made))
        result = np.array(-operands[0])
        made.append(weakref.ref(result))
        return result

    module = skerry.parse(f"func.func @main(%v0: {F}) -> {F} {{ {chain} return %v50 : {F} }}")
    assert skerry.execute(module, 1.0, runner=negate) == (1,)
    assert max(alive) == 1


def test_a_version_1_loop_with_an_invariant_and_a_conditional():
    """if p: while x < limit: x += x"""
    text = f"""func.func @main(%p: {B}, %x: {F}, %limit: {F}) -> {F} {{
      %r = tf_executor.graph {{
        %back, %token, %c0 = tf_executor.NextIteration.Source : {F}
        %no, %yes, %c1 = tf_executor.Switch %x, %p : {F}
        %first, %c2 = tf_executor.Enter %yes frame "loop" : {F}
        %bound, %c3 = tf_executor.Enter %limit frame "loop" constant : {F}
        %v, %which, %c4 = tf_executor.Merge %first, %back : {F}
        %less, %c5 = tf_executor.island wraps "tf.Less"(%v, %bound) : ({F}, {F}) -> {B}
        %more, %c6 = tf_executor.LoopCond %less : {B}
        %done, %going, %c7 = tf_executor.Switch %v, %more : {F}
        %twice, %c8 = tf_executor.island wraps "tf.AddV2"(%going, %going) : ({F}, {F}) -> {F}
        tf_executor.NextIteration.Sink[%token] %twice : {F}
        %out, %c9 = tf_executor.Exit %done : {F}
        %either, %side, %c10 = tf_executor.Merge %no, %out : {F}
        tf_executor.fetch %either : {F}
      }}
      return %r : {F}
    }}"""
    assert [run(text, *given)[0] for given in ((True, 3, 20), (True, 3, 1), (False, 3, 20))] == [
        24,
        3,
        3,
    ]
    with pytest.raises(skerry.Error, match="fetches a value that is dead"):
        run(text.replace("fetch %either", "fetch %out"), False, 3, 20)


def host_and_device(key):
    return f"""func.func @main(%a: {F}, %b: {F}) -> ({F}, {F}) {{
      %r:2 = tf_device.replicate([%a, %b] as %x: {F}) {{n = 2 : i32}} {{
        %y = "tf_device.parallel_execute"() ({{
          %k = "tf._XlaCompileMlirPlaceholderProgramKey"() : () -> tensor<3x!tf_type.string>
          %h = "tf._XlaRecvAtHost"(%k) {{device_ordinal = 0, key = "{key}"}} : (tensor<3x!tf_type.string>) -> {F}
          %n = "tf.Neg"(%h) : ({F}) -> {F}
          "tf._XlaSendFromHost"(%n, %k) {{device_ordinal = 0, key = "back"}} : ({F}, tensor<3x!tf_type.string>) -> ()
          tf_device.return
        }}, {{
          %d = "tf._XlaHostComputeMlir"(%x) {{send_key = "out", recv_key = "back"}} : ({F}) -> {F}
          %g = "tf.Const"() {{value = dense<[[0, 1]]> : tensor<1x2xi32>}} : () -> tensor<1x2xi32>
          %s = "tf.CrossReplicaSum"(%d, %g) : ({F}, tensor<1x2xi32>) -> {F}
          %m = "tf.Mul"(%s, %x) : ({F}, {F}) -> {F}
          tf_device.return %m : {F}
        }}) : () -> {F}
        tf_device.return %y : {F}
      }}
      return %r#0, %r#1 : {F}, {F}
    }}"""


def test_replicas_talk_to_their_hosts_and_to_each_other():
    assert run(host_and_device("out"), 2, 3) == [-10, -15]


@pytest.mark.filterwarnings("error")
def test_opposite_infinities_of_replicas_sum_to_nan_without_a_warning():
    assert np.isnan(run(host_and_device("out"), np.inf, -np.inf)).all()


def test_a_deadlock_names_the_waiting_ops():
    with pytest.raises(skerry.Error) as caught:
        run(host_and_device("typo"), 2, 3)
    assert [(d.line, d.message) for d in caught.value.diagnostics] == [
        (5, "deadlock: 'tf._XlaRecvAtHost' waits for a send with the key 'typo'"),
        (10, "deadlock: 'tf._XlaHostComputeMlir' waits for a send with the key 'back'"),
    ]


def test_an_island_that_waits_lets_a_later_one_run():
    text = f"""func.func @main(%x: {F}) -> {F} {{
      %r = tf_executor.graph {{
        %y, %c = tf_executor.island wraps "tf.XlaRecvFromHost"() {{key = "k", shape = #tf_type.shape<>}} : () -> {F}
        %d = tf_executor.island wraps "tf.XlaSendToHost"(%x) {{key = "k"}} : ({F}) -> ()
        tf_executor.fetch %y, %d : {F}, !tf_executor.control
      }}
      return %r : {F}
    }}"""
    assert run(text, 7) == [7]


def test_one_array_given_twice_is_one_variable():
    text = f"""func.func @main(%a: {HANDLE}, %b: {HANDLE}, %x: {F}) -> {F} {{
      "tf.AssignVariableOp"(%a, %x) : ({HANDLE}, {F}) -> ()
      %y = "tf.ReadVariableOp"(%b) : ({HANDLE}) -> {F}
      return %y : {F}
    }}"""
    first, second = np.zeros((), "f"), np.zeros((), "f")
    assert run(text, first, second, 5) == [0]
    assert (first, second) == (5, 0)
    assert run(text, second, second, 6) == [6]


def test_a_result_keeps_the_value_that_a_variable_had():
    text = f"""func.func @main(%a: {HANDLE}, %x: {F}) -> {F} {{
      %y = "tf.ReadVariableOp"(%a) : ({HANDLE}) -> {F}
      "tf.AssignVariableOp"(%a, %x) : ({HANDLE}, {F}) -> ()
      return %y : {F}
    }}"""
    assert run(text, np.ones((), "f"), 5) == [1]


@pytest.mark.parametrize(
    ("op", "reason"),
    [
        (f"stablehlo.constant dense_resource<__elided__> : {F}", "elided"),
        (f'"vendor.magic"() : () -> {F}', "neither XLA nor TensorFlow has it"),
        (f"stablehlo.custom_call @xla_ffi_python_cpu_callback() : () -> {F}", "calls Python"),
        (f'"tf.InfeedDequeue"() : () -> {F}', "nothing is at its other end"),
        (f"call @main() : () -> {F}", "nest too deeply"),
    ],
)
def test_what_cannot_run_is_an_error_with_a_line(op, reason):
    module = skerry.parse(f"func.func @main() -> {F} {{\n%r = {op}\nreturn %r : {F} }}")
    with pytest.raises(skerry.Error, match=reason) as caught:
        skerry.execute(module)
    assert caught.value.diagnostics[0].line == (1 if "call @main" in op else 2)


@pytest.mark.parametrize(
    ("check", "holds"),
    [
        (f"check.expect_eq_const %x, dense<1.0> : {F}", True),
        (f"check.expect_eq %x, %near : {F}", False),
        (f"check.expect_almost_eq %x, %near : {F}", True),
        (f"check.expect_almost_eq_const %x, dense<1.01> : {F}", False),
        (f"check.expect_close %x, %near, max_ulp_difference = 1 : {F}, {F}", False),
        (f"check.expect_close %x, %near, max_ulp_difference = 2 : {F}, {F}", True),
        (f"stablehlo.custom_call @check.expect_close(%x, %near) : ({F}, {F}) -> ()", True),
        (f"stablehlo.custom_call @check.expect_eq(%x, %near) : ({F}, {F}) -> ()", False),
    ],
)
def test_checks(check, holds):
    text = f"""func.func @main(%x: {F}) {{
      %near = stablehlo.constant dense<0x3F800002> : {F}
      {check}
      return
    }}"""
    if holds:
        assert run(text, 1) == []
    else:
        with pytest.raises(skerry.Error, match="failed: 1 of 1 elements"):
            run(text, 1)


def keyed_reduction(groups, size="%size", final="Id"):
    return f"""func.func @main(%a: {F}, %b: {F}, %c: {F}, %d: {F}) -> ({F}, {F}, {F}, {F}) {{
      %r:4 = tf_device.replicate([%a, %b, %c, %d] as %x: {F}) {{n = 4 : i32}} {{
        %g = "tf.Const"() {{value = dense<{groups}> : tensor<2x2xi32>}} : () -> tensor<2x2xi32>
        %three = "tf.Const"() {{value = dense<3> : {I}}} : () -> {I}
        %size, %key = "tf.CollectiveAssignGroupV2"(%g, %three, %three) : (tensor<2x2xi32>, {I}, {I}) -> ({I}, {I})
        %s = "tf.CollectiveReduceV2"(%x, {size}, %key, %three) {{merge_op = "Add", final_op = "{final}"}} : ({F}, {I}, {I}, {I}) -> {F}
        tf_device.return %s : {F}
      }}
      return %r#0, %r#1, %r#2, %r#3 : {F}, {F}, {F}, {F}
    }}"""


def test_replicas_with_one_key_reduce_together():
    groups, inputs = [[0, 2], [3, 1]], (1, 10, 3, 30)
    assert run(keyed_reduction(groups), *inputs) == [4, 40, 4, 40]
    assert run(keyed_reduction(groups, final="Div"), *inputs) == [2, 20, 2, 20]
    with pytest.raises(skerry.Error, match="has a group of 3, but 2 replicas are in it"):
        run(keyed_reduction(groups, size="%three"), *inputs)
    with pytest.raises(skerry.Error, match="has no group for replica 3"):
        run(keyed_reduction([[0, 2], [1, 1]]), *inputs)


@pytest.mark.parametrize("answer", [[1.5, 2], [1, 300], [1j, 2], ["a", "b"], [[1], [1, 2]]])
def test_an_answer_that_the_result_cannot_hold_is_refused(answer):
    module = skerry.parse("""func.func @main() -> tensor<2xi8> {
      %0 = "my.op"() : () -> tensor<2xi8>
      return %0 : tensor<2xi8> }""")
    assert skerry.execute(module, runner=lambda op, _: [[1.0, 2.0]])[0].tolist() == [1, 2]
    with pytest.raises(skerry.Error, match="gives a tensor<2xi8>, but the runner gave"):
        skerry.execute(module, runner=lambda op, _: [answer])
