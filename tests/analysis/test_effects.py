import random
from itertools import combinations

import pytest

import skerry
from skerry.analysis.dependences import DependenceGraph
from skerry.analysis.effects import Effects

HANDLE = "tensor<!tf_type.resource<tensor<f32>>>"
CALL = 'config = "", config_proto = "", executor_type = ""'
ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"


def program(body, functions="", attributes=""):
    """`!h` is a handle and `!t` a tensor. The tests mark ops with `first` and `second`."""
    return skerry.parse(f"""
        !h = {HANDLE}
        !t = tensor<f32>
        func.func @main(%p: tensor<i1>, %x: !t, %v: !h {attributes}, %w: !h {attributes}) {{
          {body}
          return
        }}
        {functions}""")


def marked(module, mark):
    (op,) = [op for op in module.walk() if mark in op.attrs]
    return op


def conflict(body, functions="", attributes=""):
    module = program(body, functions, attributes)
    return Effects(module).conflict(marked(module, "first"), marked(module, "second"))


def read(handle, mark=""):
    return f'"tf.ReadVariableOp"({handle}) {{{mark}}} : (!h) -> !t\n'


def write(handle, mark=""):
    return f'"tf.AssignVariableOp"({handle}, %x) {{{mark}}} : (!h, !t) -> ()\n'


def variable(result, name, device=""):
    attributes = f'container = "", shared_name = "{name}", device = "{device}"'
    return f'{result} = "tf.VarHandleOp"() {{{attributes}}} : () -> !h\n'


def test_accesses_conflict_if_they_share_a_variable_and_one_writes():
    assert conflict(write("%v", "first") + read("%v", "second"))
    assert conflict(read("%v", "first") + write("%v", "second"))
    assert not conflict(read("%v", "first") + read("%v", "second"))
    assert not conflict(write("%v", "first") + write("%w", "second"))


def test_entry_arguments_alias_if_their_unique_ids_are_equal():
    body = write("%v", "first") + read("%w", "second")
    assert conflict(body, attributes="{tf._resource_arg_unique_id = 3}")


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (("a", ""), ("a", ""), True),
        (("a", ""), ("b", ""), False),
        (("a", ""), ("a", "/device:CPU:0"), True),
        (("a", "/device:CPU:1"), ("a", "/device:CPU:0"), False),
        (("a", "/cpu:0"), ("a", "/job:localhost/replica:0/task:0/device:CPU:0"), True),
        (("a", "/job:a/device:CPU:0"), ("a", "/job:b/device:CPU:0"), False),
        ((ANONYMOUS, ""), (ANONYMOUS, ""), False),
    ],
)
def test_named_variables(first, second, expected):
    handles = variable("%a", *first) + variable("%b", *second) + variable("%unplaced", "a")
    assert conflict(handles + write("%a", "first") + read("%b", "second")) is expected


PICK_FIRST = """
    func.func private @first(%a: !h, %b: !h) -> !h { return %a : !h }
    func.func private @again(%a: !h, %b: !h) -> !h {
      %r = func.call @first(%b, %a) : (!h, !h) -> !h
      return %r : !h
    }
    func.func private @more(%a: !h, %b: !h) -> tensor<i1> {
      %c = "tf.Const"() {value = dense<true> : tensor<i1>} : () -> tensor<i1>
      return %c : tensor<i1>
    }
    func.func private @keep(%a: !h, %b: !h) -> (!h, !h) { return %a, %b : !h, !h }
    func.func private @swap(%a: !h, %b: !h) -> (!h, !h) { return %b, %a : !h, !h }
    func.func private @outside(!h) -> !h
"""


def if_region(then, otherwise):
    return f"""%h = "tf.IfRegion"(%p) ({{ "tf.Yield"({then}) : (!h) -> () }},
        {{ "tf.Yield"({otherwise}) : (!h) -> () }}) {{is_stateless = true}} : (tensor<i1>) -> !h"""


def while_region(yielded, inside=""):
    return f"""%h, %other = "tf.WhileRegion"(%v, %w) ({{
        ^bb0(%a: !h, %b: !h): "tf.Yield"(%p) : (tensor<i1>) -> ()
      }}, {{
        ^bb0(%a: !h, %b: !h): {inside} "tf.Yield"({yielded}) : (!h, !h) -> ()
      }}) {{is_stateless = false}} : (!h, !h) -> (!h, !h)"""


def while_functions(body):
    return f"""%h, %other = "tf.While"(%v, %w) {{cond = @more, body = {body}, is_stateless = false}}
        : (!h, !h) -> (!h, !h)"""


@pytest.mark.parametrize(
    ("definition", "aliases"),
    [
        ('%h = "tf.Identity"(%v) : (!h) -> !h', "v"),
        ('%other, %h = "tf.IdentityN"(%v, %w) : (!h, !h) -> (!h, !h)', "w"),
        ('%h = "tf_device.cluster"() ({ tf_device.return %w : !h }) : () -> !h', "w"),
        (if_region("%v", "%v"), "v"),
        (if_region("%v", "%w"), "vw"),
        (while_region("%a, %b"), "v"),
        (while_region("%b, %a"), "vw"),
        (while_functions("@keep"), "v"),
        (while_functions("@swap"), "vw"),
        ("%h = func.call @first(%v, %w) : (!h, !h) -> !h", "v"),
        ("%h = func.call @again(%v, %w) : (!h, !h) -> !h", "w"),
        ("%h = func.call @outside(%v) : (!h) -> !h", "vw"),
        ('%h = "some.handle"() : () -> !h', "vw"),
        (
            """%h = "tf.If"(%p, %v, %w) {then_branch = @first, else_branch = @again,
            is_stateless = true} : (tensor<i1>, !h, !h) -> !h""",
            "vw",
        ),
    ],
)
def test_handles_are_traced(definition, aliases):
    for name in "vw":
        body = f"{definition}\n{read('%h', 'first')}{write('%' + name, 'second')}"
        assert conflict(body, PICK_FIRST) is (name in aliases)


def test_loop_arguments_are_the_handles_that_they_carry():
    assert conflict(while_region("%a, %b", write("%a", "first") + read("%v", "second")))
    assert not conflict(while_region("%a, %b", write("%a", "first") + read("%b", "second")))
    assert conflict(while_region("%a, %a", write("%a", "first") + read("%b", "second")))


def test_replicated_arguments_are_the_handles_of_all_replicas():
    def replicate(handle):
        return f"""tf_device.replicate([%v, %v] as %a: !h, %w as %b: !h) {{n = 2 : i32}} {{
            {write("%a", "first")} {read(handle, "second")} }}"""

    assert conflict(replicate("%v"))
    assert not conflict(replicate("%b"))


STEP = f"""
    func.func private @outer(%x: !t, %a: !h, %b: !h) {{
      func.call @step(%x, %a, %b) : (!t, !h, !h) -> ()
      return
    }}
    func.func private @step(%x: !t, %a: !h, %b: !h) {{
      {write("%a", "first")} {read("%b", "second")} return
    }}"""


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        (["%v, %w"], False),
        (["%v, %w", "%w, %v"], False),
        (["%v, %w", "%v, %v"], True),
        (["%n, %m"], True),
        (["%n, %v"], False),
        (["%any, %v"], True),
    ],
)
def test_arguments_alias_where_a_caller_passes_aliases(calls, expected):
    body = variable("%n", "n") + variable("%m", "n") + '%any = "some.handle"() : () -> !h\n'
    body += "\n".join(f"func.call @outer(%x, {each}) : (!t, !h, !h) -> ()" for each in calls)
    assert conflict(body, STEP) is expected


def test_an_argument_aliases_the_variable_that_a_caller_passes():
    callee = f"""func.func private @f(%x: !t, %a: !h) {{
        {variable("%n", "n")} {write("%a", "first")} {read("%n", "second")} return }}"""
    call = "func.call @f(%x, %h) : (!t, !h) -> ()"
    assert conflict(variable("%h", "n") + call, callee)
    assert not conflict(variable("%h", "other") + call, callee)


def test_each_call_touches_only_what_it_passes():
    callee = f"func.func private @set(%x: !t, %a: !h) {{ {write('%a')} return }}"

    def calls(second):
        return f"""
          "tf.PartitionedCall"(%x, %v) {{f = @set, {CALL}, first}} : (!t, !h) -> ()
          "tf.PartitionedCall"(%x, {second}) {{f = @set, {CALL}, second}} : (!t, !h) -> ()"""

    assert conflict(calls("%v"), callee)
    assert not conflict(calls("%w"), callee)


def test_recursive_functions_are_summarized_to_a_fixed_point():
    rotate = f"""
        func.func private @even(%x: !t, %a: !h, %b: !h) {{
          func.call @odd(%x, %b, %a) : (!t, !h, !h) -> ()
          return
        }}
        func.func private @odd(%x: !t, %a: !h, %b: !h) {{
          func.call @even(%x, %a, %b) : (!t, !h, !h) -> ()
          {write("%a")} return
        }}"""
    call = variable("%n", "n") + "func.call @even(%x, %v, %w) {first} : (!t, !h, !h) -> ()\n"
    found = [conflict(call + read(handle, "second"), rotate) for handle in ("%v", "%w", "%n")]
    assert found == [True, True, False]


def test_the_condition_of_a_loop_counts():
    functions = f"""
        func.func private @body(%x: !t) -> !t {{ return %x : !t }}
        func.func private @cond(%x: !t) -> !t {{
          {variable("%n", "n")} {write("%n")} return %x : !t }}"""
    loop = '"tf.While"(%x) {cond = @cond, body = @body, is_stateless = true, first} : (!t) -> !t\n'
    assert conflict(variable("%n", "n") + loop + read("%n", "second"), functions)
    assert not conflict(loop + read("%v", "second"), functions)


def stateless_if(inside, flag="true"):
    return f""""tf.IfRegion"(%p) ({{ {inside} \n "tf.Yield"() : () -> () }},
        {{ "tf.Yield"() : () -> () }}) {{is_stateless = {flag}, first}} : (tensor<i1>) -> ()"""


FUNCTIONS = """
    func.func private @bodiless()
    func.func private @empty() { return }
    func.func private @forever() { func.call @forever() : () -> ()
      return }
    func.func private @prints(%x: !t) -> !t {
      "some.print"(%x) : (!t) -> ()
      return %x : !t }
"""
ASSERT = '"tf.Assert"(%p, %x) : (tensor<i1>, !t) -> ()'
UNFAMILIAR = '"some.op"() : () -> ()'


@pytest.mark.parametrize(
    ("op", "verdict"),
    [
        ('"tf.Neg"(%x) {first} : (!t) -> !t', "pure"),
        ("func.call @empty() {first} : () -> ()", "pure"),
        ("func.call @forever() {first} : () -> ()", "pure"),
        ("%f = func.constant {first} @bodiless : () -> ()", "pure"),
        (f'"tf.StatefulPartitionedCall"() {{f = @empty, {CALL}, first}} : () -> ()', "pure"),
        ("stablehlo.custom_call @f(%x) {first} : (!t) -> !t", "pure"),
        (stateless_if(UNFAMILIAR), "pure"),
        (stateless_if("func.call @prints(%x) : (!t) -> !t"), "pure"),
        (read("%v", "first"), "removable"),
        ('"tf.VarHandleOp"() {container = "", shared_name = "a", first} : () -> !h', "removable"),
        (write("%v", "first"), "needed"),
        ('"tf.CheckNumerics"(%x) {message = "", first} : (!t) -> !t', "needed"),
        (stateless_if(UNFAMILIAR, "false"), "unknown"),
        (stateless_if(ASSERT), "unknown"),
        (stateless_if("func.call @bodiless() : () -> ()"), "unknown"),
        ("stablehlo.custom_call @f(%x) {has_side_effect = true, first} : (!t) -> !t", "unknown"),
        (
            "stablehlo.custom_call @f(%x) {called_computations = [@prints], first} : (!t) -> !t",
            "unknown",
        ),
    ],
)
def test_verdicts(op, verdict):
    module = program(op, FUNCTIONS)
    effects, op = Effects(module), marked(module, "first")
    assert effects.is_pure(op) is (verdict == "pure")
    assert effects.is_removable(op) is (verdict in ("pure", "removable"))
    assert effects.accesses(op).unknown is (verdict == "unknown")


def test_an_unfamiliar_op_is_itself_pure_inside_a_stateless_op():
    module = program(stateless_if('"some.op"() {second} : () -> ()'))
    assert Effects(module).is_pure(marked(module, "second"))


def test_transfers_and_random_ops_keep_their_order_but_pass_variables():
    send = '"tf.XlaSendToHost"(%x) {key = "a", first} : (!t) -> ()\n'
    receive = '"tf.XlaRecvFromHost"() {key = "b", shape = #tf_type.shape<>, second} : () -> !t'
    shape = '%s = "tf.Const"() {value = dense<> : tensor<0xi32>} : () -> tensor<0xi32>\n'
    draw = '"tf.RandomUniform"(%s) {MARK} : (tensor<0xi32>) -> !t\n'
    assert conflict(send + receive)
    assert conflict(shape + draw.replace("MARK", "first") + draw.replace("MARK", "second"))
    assert not conflict(send + write("%v", "second"))
    assert not conflict(shape + draw.replace("MARK", "first") + write("%v", "second"))


def test_a_pure_op_reads_the_variable_behind_a_reference():
    assert conflict("""
        %r = "tf.VariableV2"() {container = "", shared_name = "r", shape = #tf_type.shape<>}
          : () -> tensor<!tf_type.f32ref>
        "tf.Identity"(%r) {first} : (tensor<!tf_type.f32ref>) -> !t
        "tf.Assign"(%r, %x) {second} : (tensor<!tf_type.f32ref>, !t) -> tensor<!tf_type.f32ref>""")


def test_a_long_chain_of_calls_needs_no_recursion():
    count = 1500
    functions = "".join(
        f"""func.func private @f{n}(%x: !t, %a: !h) -> !h {{
          %r = func.call @f{n + 1}(%x, %a) : (!t, !h) -> !h
          return %r : !h }}\n"""
        for n in range(count)
    )
    functions += (
        f"func.func private @f{count}(%x: !t, %a: !h) -> !h {{ {write('%a')} return %a:!h}}"
    )
    call = "%h = func.call @f0(%x, %v) {first} : (!t, !h) -> !h\n"
    module = program(call + read("%h", "second") + read("%w", "third"), functions)
    effects, call = Effects(module), marked(module, "first")
    assert effects.conflict(call, marked(module, "second"))
    assert not effects.conflict(call, marked(module, "third"))


def test_chains_of_predecessors_link_exactly_the_ops_that_conflict():
    choices = [f(handle) for f in (read, write) for handle in ("%v", "%w", "%n", "%any")]
    prelude = variable("%n", "n") + '%any = "some.handle"() : () -> !h\n'
    for seed in range(40):
        module = program(prelude + "".join(random.Random(seed).choices(choices, k=14)))
        effects = Effects(module)
        graph = DependenceGraph(module.functions[0].body, effects)
        for first, second in combinations(graph.ops, 2):
            assert graph.depends(second, first) or not effects.conflict(first, second)
        for op, earlier in effects.predecessors(graph.block).items():
            assert all(effects.conflict(each, op) for each in earlier)


def test_predecessors_stay_few_among_many_variables_and_unknown_reads():
    count = 400
    body = '%any = "some.handle"() : () -> !h\n'
    body += "".join(variable(f"%n{n}", f"n{n}") for n in range(count))
    writes = "".join(write(f"%n{n}") for n in range(count))
    module = program(body + writes + read("%any") * count + writes)
    found = Effects(module).predecessors(module.functions[0].body)
    assert sum(map(len, found.values())) < 20 * len(found)


def test_forgetting_an_op_brings_in_what_its_regions_have_gained():
    module = program(stateless_if("") + write("%v", "second"))
    effects, holder = Effects(module), marked(module, "first")
    assert effects.is_pure(holder)
    marked(module, "second").move_before(holder.body.terminator)
    effects.forget(holder)
    assert not effects.is_pure(holder)


def test_accesses_describe_themselves():
    module = program(variable("%n", "n") + stateless_if(read("%v") + write("%n")))
    accesses = Effects(module).accesses(marked(module, "first"))
    assert repr(accesses) == "<Accesses: reads %v; writes variable localhost/n>"


def test_a_long_chain_of_calls_keeps_its_summaries_small():
    handle = "tensor<!tf_type.resource<tensor<f32>>>"

    def function(number):
        call = f"call @f{number + 1}(%x) : (tensor<f32>) -> ()" * (number < 999)
        return f"""func.func @f{number}(%x: tensor<f32>) {{
          %v = "tf.VarHandleOp"() {{shared_name = "v{number}"}} : () -> {handle}
          "tf.AssignVariableOp"(%v, %x) : ({handle}, tensor<f32>) -> ()
          {call}
          return }}"""

    module = skerry.parse("\n".join(map(function, range(1000))))
    effects, calls = skerry.Effects(module), list(module.walk("func.call"))
    assert max(len(effects.accesses(call).writes) for call in calls) < 300
    assert effects.conflict(calls[0], calls[0].previous)
    assert not effects.conflict(calls[-1], calls[-1].previous)
