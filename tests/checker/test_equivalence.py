"""What the checker tells apart, what it sees through, and where it gives up."""

import pytest

import skerry
from skerry.checker.equivalence import check

TYPES = """
!f = tensor<f32>
!b = tensor<i1>
!i = tensor<i32>
!r = tensor<!tf_type.resource<tensor<f32>>>
"""
ARGUMENTS = "%p: !b, %q: !b, %k: !i, %x: !f, %y: !f, %v: !r, %w: !r"
WRITE_X = '"tf.AssignVariableOp"(%v, %x) : (!r, !f) -> ()'
WRITE_Y = '"tf.AssignVariableOp"(%v, %y) : (!r, !f) -> ()'
UPDATE = WRITE_X.replace("Assign", "AssignAdd")
READ = '"tf.ReadVariableOp"(%v) : (!r) -> !f'
ANONYMOUS = '"tf.VarHandleOp"() {container = "", shared_name = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"} : () -> !r'


def function(*lines, more=""):
    """A program whose result is `%z`, or else `%x`."""
    body = "\n".join(lines)
    result = "%z" if "%z" in body else "%x"
    return f"{TYPES}func.func @f({ARGUMENTS}) -> !f {{\n{body}\nreturn {result} : !f\n}}\n{more}"


def graph(*nodes, fetch="%x", controls=""):
    """Each node is `%control(%inputs) op`, or `%value, %control(%inputs) op`."""
    lines = []
    for node in nodes:
        head, _, op = node.partition(' "')
        results, bracket, inputs = head.partition("(")
        lines.append(f'{results} = tf_executor.island{bracket}{inputs} wraps "{op}')
    fetched = ", ".join([fetch, *controls.split()])
    types = "!f" + ", !tf_executor.control" * len(controls.split())
    return function(
        "%z = tf_executor.graph {", *lines, f"tf_executor.fetch {fetched} : {types}", "}"
    )


def branch(predicate, then, otherwise=""):
    end = '"tf.Yield"() : () -> ()'
    return f'"tf.IfRegion"({predicate}) ({{\n{then}\n{end}\n}}, {{\n{otherwise}\n{end}\n}}) {{is_stateless = false}} : (!b) -> ()'


def verdict(before, after, **options):
    return check(
        skerry.parse(before, "before"), skerry.parse(after, "after"), test=False, **options
    )


def assert_differ(before, after, message):
    found = verdict(before, after)
    assert found.status == "different", found
    assert not found
    assert message in str(found)


REDUCE = """%z = "stablehlo.reduce"(%x, %y) ({
^bb0(%a: !f, %b: !f):
  %c = stablehlo.add %a, %b : !f
  stablehlo.return %c : !f
}) {dimensions = array<i64>} : (!f, !f) -> !f"""
LOOP = """%z = stablehlo.while(%a = %x) : !f cond {
  %c = stablehlo.compare LT, %a, %y : (!f, !f) -> !b
  stablehlo.return %c : !b
} do {
  %n = stablehlo.subtract %a, %y : !f
  stablehlo.return %n : !f
}"""
BLOCKS = """%c = "tf.Condition"(%p) {is_stateless = true} : (!b) -> i1
cf.cond_br %c, ^end(%x : !f), ^end(%y : !f)
^end(%z: !f):"""
CLUSTER = """"tf.TPUReplicateMetadata"() {_tpu_replicate = "c", num_replicas = 2, topology = "ring"} : () -> ()
%in = "tf.TPUReplicatedInput"(%x, %y) : (!f, !f) -> !f
%n = "tf.Neg"(%in) {_tpu_replicate = "c"} : (!f) -> !f
%z, %other = "tf.TPUReplicatedOutput"(%n) : (!f) -> (!f, !f)"""
MAPPED = function(
    '%z = "tf.Map"(%x) {f = @g} : (!f) -> !f',
    more='func.func private @g(%a: !f) -> !f {\n%b = "tf.Neg"(%a) : (!f) -> !f\nreturn %b : !f\n}',
)
CONSTANT = '%z = "tf.Const"() {device = "", value = dense<0.0> : tensor<f32>} : () -> !f'
NAMED = '"x.write"(%x) {sym_name = "a"} : (!f) -> ()'
END = '"x.end"() : () -> ()'
REPLICATE = "tf_device.replicate([%v, %w] as %h: !r) {n = 2 : i32} {"
REPLICA_ID = '%i = "tf.XlaReplicaId"() : () -> !i'
PER_REPLICA = (
    '%n = "tf.Cast"(%i) : (!i) -> !f\n"tf.AssignVariableOp"(%h, %n) : (!r, !f) -> ()\n'
    "tf_device.return\n}"
)


def unknown(*lines):
    return function('"x.op"() ({', *lines, "}) : () -> ()")


EDITS = {
    "a bit of a constant": (function(CONSTANT), "<0.0>", "<-0.0>", "attribute 'value'"),
    "a constant's device": (function(CONSTANT), '""', '"/device:CPU:1"', "attribute 'device'"),
    "a region of a leaf": (function(REDUCE), "add", "maximum", "'stablehlo.maximum'"),
    "a function in an attribute": (MAPPED, "tf.Neg", "tf.Abs", "'tf.Abs'"),
    "a loop's body": (function(LOOP), "subtract %a", "subtract %x", "result 0 differs"),
    "a loop's condition": (function(LOOP), "LT", "LE", "result 0 differs"),
    "a successor": (function(BLOCKS), "^end(%y", "^end(%x", "argument 4 is replaced by argument 3"),
    "a cluster's setting": (function(CLUSTER), "ring", "mesh", "attribute 'topology'"),
    "a replica": (function(CLUSTER), "%z, %other", "%other, %z", "replica 0"),
    "leaving a cluster": (function(CLUSTER), '(%in) {_tpu_replicate = "c"}', "(%in)", "is now unplaced"),
    "a variable": (function(WRITE_X), "(%v, ", "(%w, ", "the variable of argument 5 is left with"),
    "a lost write": (function(WRITE_X), WRITE_X, "", "an effect is lost"),
    "a repeated update": (function(UPDATE), UPDATE, f"{UPDATE}\n{UPDATE}", "an effect"),
    "a signature": (function(), "%k: !i", "%k: !f", "the signature"),
    "a public name": (function(), "@f", "@g", "@f is gone"),
    "a global": ("ml_program.global private @g(dense<1> : tensor<i32>) : tensor<i32>", "<1>", "<2>", "in @g"),
    "an op outside functions": ("%c = arith.constant 1 : i32", "1 :", "2 :", "attribute 'value'"),
    "a private function that nothing calls": (MAPPED.replace("{f = @g}", ""), "tf.Neg", "tf.Abs", "in @g"),
    "an effect with a symbol's name": (function(NAMED), NAMED, "", "an effect is lost"),
    "a bare terminator's attribute": ("func.func @f() {\nreturn {a = 1}\n}", "a = 1", "a = 2", "attribute 'a'"),
    "an unknown op's block argument": (unknown("^bb0(%a: f32):", END), "%a: f32", "%a: i32", "other arguments"),
    "an unknown op's second block": (unknown(END, '^bb1:\n"x.a"() : () -> ()'), "x.a", "x.b", "'x.b'"),
    "an unknown op's last value": (unknown('%a = "tf.Neg"(%x) : (!f) -> !f'), "Neg", "Abs", "'tf.Abs'"),
    "a function in an unknown op": (unknown(f"func.func @g() {{\n{END}\n}}"), "x.end", "x.b", "'x.b'"),
    "a replica's number": (function(REPLICATE, REPLICA_ID, PER_REPLICA), f"{REPLICATE}\n{REPLICA_ID}", f"{REPLICA_ID}\n{REPLICATE}", "ran in 2 replicas"),
    "a terminator": ('func.func @f() {\n"x.stop"() : () -> ()\n}', "stop", "go", "'x.stop' is replaced by 'x.go'"),
}  # fmt: skip


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_is_a_difference(edit):
    before, old, new, message = EDITS[edit]
    assert verdict(before, before)
    assert_differ(before, before.replace(old, new), message)


SAME = {
    "a renamed function": (MAPPED, MAPPED.replace("@g", "@h")),
    "commuted operands": (function(REDUCE), function(REDUCE.replace("add %a, %b", "add %b, %a"))),
    "writes to two variables": (
        function(WRITE_X, WRITE_Y.replace("%v", "%w")),
        function(WRITE_Y.replace("%v", "%w"), WRITE_X),
    ),
    "a unary einsum": (
        function('%z = "mhlo.unary_einsum"(%x) {einsum_config = "->"} : (!f) -> !f'),
        function(
            "%t = stablehlo.constant dense<true> : !b\n%one = stablehlo.convert %t : (!b) -> !f",
            '%z = "stablehlo.einsum"(%one, %x) {einsum_config = ",->"} : (!f, !f) -> !f',
        ),
    ),
    "a custom gradient's mark": (function('%z = "tf.IdentityN"(%x) {_gradient_op_type = "g"} : (!f) -> !f'), function()),
    "an unused read": (function(f"%a = {READ}", WRITE_X), function(WRITE_X)),
    "casts of shape": (
        function('%a = "tf.Cast"(%x) : (!f) -> tensor<*xf32>', '%z = "tf.Cast"(%a) : (tensor<*xf32>) -> !f'),
        function(),
    ),
    "a constant predicate": (
        function('%t = "tf.Const"() {value = dense<true> : tensor<i1>} : () -> !b', branch("%t", WRITE_X, WRITE_Y)),
        function(WRITE_X),
    ),
    "unordered writes put in either order": (
        graph(f"%a {WRITE_X}", f"%b {WRITE_Y}", controls="%a %b"),
        function(WRITE_Y, WRITE_X),
    ),
    "a node that no fetch needs": (graph(f"%a {WRITE_X}"), function()),
    "an edge that others imply": (
        graph(f"%a {WRITE_X}", f"%b(%a) {WRITE_Y}", f"%r, %c(%a,%b) {READ}", fetch="%r"),
        graph(f"%a {WRITE_X}", f"%b(%a) {WRITE_Y}", f"%r, %c(%b) {READ}", fetch="%r"),
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", SAME)
def test_a_harmless_change_is_accepted(name):
    found = verdict(*SAME[name])
    assert found.basis == "proved", found


def test_a_cast_that_converts_is_an_op():
    there_and_back = ('%a = "tf.Cast"(%x) : (!f) -> !i', '%z = "tf.Cast"(%a) : (!i) -> !f')
    assert_differ(function(*there_and_back), function(), "is replaced by argument 3")


def test_two_new_variables_are_not_one():
    writes = (WRITE_X.replace("%v", "%a"), WRITE_Y.replace("%v", "%b"))
    before = function(f"%a = {ANONYMOUS}", f"%b = {ANONYMOUS}", *writes)
    assert_differ(before, before.replace("(%b, ", "(%a, "), "an effect differs")


def test_a_lost_control_edge_is_a_difference():
    before = graph(f"%a {WRITE_X}", f"%r, %b(%a) {READ}", fetch="%r", controls="%a")
    assert_differ(before, before.replace("island(%a)", "island"), "no longer waits for")


def test_a_lost_fetch_is_a_difference():
    assert_differ(
        graph(f"%a {WRITE_X}", controls="%a"), graph(f"%a {WRITE_X}"), "an effect is lost"
    )


def test_a_write_that_no_fetch_needs_may_not_start_to_run():
    assert_differ(graph(f"%a {WRITE_X}"), function(WRITE_X), "an effect is added")


def test_an_edge_counts_even_between_unordered_effects():
    unordered = f"%b {WRITE_X.replace('Assign', 'AssignAdd')}"
    before = graph(f"%a {WRITE_X}", unordered, f"%c(%a) {WRITE_Y}", controls="%a %b %c")
    assert_differ(before, before.replace("island(%a)", "island"), "no longer waits for")


def test_identical_unordered_effects_are_counted():
    before = graph(f"%a {UPDATE}", f"%b {UPDATE}", f"%c {UPDATE}", controls="%a %b %c")
    assert verdict(before, function(UPDATE, UPDATE, UPDATE))
    assert not verdict(before, function(UPDATE, UPDATE))


def test_a_read_that_races_is_not_one_that_waits():
    nodes = (f"%a {WRITE_X}", f"%r, %b(%a) {READ}", f"%s, %c {READ}")
    before = graph(*nodes, fetch="%r", controls="%a %b %c")
    assert not verdict(before, graph(*nodes, fetch="%s", controls="%a %b %c"))


def test_elided_constants_are_two_values():
    constant = "stablehlo.constant dense_resource<__elided__> : !f"
    before = function(f"%a = {constant}", f"%b = {constant}", "%z = stablehlo.subtract %a, %b : !f")
    assert "2 elided constants paired by position" in verdict(before, before).notes
    assert_differ(before, before.replace("%a, %b :", "%a, %a :"), "an elided constant")
    module = skerry.parse(before)
    copy = module.clone()
    first, second = copy.walk("stablehlo.constant")
    second.move_before(first)
    found = check(module, copy)
    assert found
    assert found.notes == []


def many_conditionals(count):
    lines = []
    for n in range(count):
        lines += [f'%t{n} = "tf.Test"(%x) {{is_stateless = true, n = {n}}} : (!f) -> !b']
        lines += [branch(f"%t{n}", WRITE_X, WRITE_Y)]
    return function(*lines)


def test_every_path_is_covered():
    before = many_conditionals(210).replace("AssignV", "AssignAddV")
    assert verdict(before, before).coverage["branches"] == 420
    assert_differ(before, before.replace("n = 200}", "n = 2000}"), "attribute 'n' was 200")


def test_a_change_deep_in_a_chain_of_branches_is_found():
    chain = ""
    for n in range(40):
        test = f'%t{n} = "tf.Test"(%x) {{is_stateless = true, n = {n}}} : (!f) -> !b\n'
        chain = test + branch(f"%t{n}", WRITE_Y if n == 7 else WRITE_X, chain)
    assert_differ(function(chain), function(chain.replace(WRITE_Y, WRITE_X)), "an effect differs")


def test_a_loop_may_carry_its_values_in_another_order_and_carry_more():
    def loop(carried, types, yielded, result):
        return function(
            f"%r:{len(types)} = stablehlo.while({carried}) : {', '.join(types)} cond {{",
            "%c = stablehlo.compare LT, %a, %y : (!f, !f) -> !b\nstablehlo.return %c : !b\n} do {",
            "%m = stablehlo.subtract %a, %b : !f\n%n = stablehlo.sine %b : !f",
            f"stablehlo.return {yielded} : {', '.join(types)}\n}}",
            f"%z = stablehlo.negate {result} : !f",
        )

    before = loop("%a = %x, %b = %x", ["!f"] * 2, "%m, %n", "%r#0")
    after = loop("%b = %x, %e = %y, %a = %x", ["!f"] * 3, "%n, %m, %m", "%r#2")
    assert verdict(before, after).basis == "proved"
    assert_differ(before, after.replace("negate %r#2", "negate %r#0"), "result 0 differs")


def test_a_variable_may_be_lifted_out_of_a_loop():
    def loop(start, body, yielded):
        return (
            f'%r = "tf.WhileRegion"({start}) ({{\n^bb0(%a: !f):\n"tf.Yield"(%p) : (!b) -> ()\n}}, {{\n'
            f'^bb0(%a: !f):\n{body}\n"tf.Yield"({yielded}) : (!f) -> ()\n'
            "}) {is_stateless = false} : (!f) -> !f"
        )

    before = function(loop("%y", UPDATE, "%a"))
    lifted = loop("%old", '%n = "tf.AddV2"(%a, %x) : (!f, !f) -> !f', "%n")
    after = function(f"%old = {READ}", lifted, WRITE_X.replace("%x", "%r"))
    assert verdict(before, after).basis == "proved"
    assert_differ(before, after.replace("(%a, %x)", "(%old, %x)"), "an effect")


def test_a_setting_is_tied_to_its_op():
    def conditionals(first, second):
        marked = [(branch("%p", WRITE_X), first), (branch("%q", UPDATE), second)]
        return function(
            *[op.replace("{is_stateless", f"{{_hint = {n}, is_stateless") for op, n in marked]
        )

    assert_differ(conditionals(1, 2), conditionals(2, 1), "attribute '_hint'")


def test_a_check_that_compares_nothing_is_undecided():
    private = function().replace("@f", "private @f")
    assert verdict(private, private.replace("@f", "@g")).status == "undecided"
    unused = f'{TYPES}func.func @f(%x: !f) {{\n%y = "tf.Relu"(%x) : (!f) -> !f\nreturn\n}}'
    assert verdict(unused, unused.replace("Relu", "Tanh")).status == "undecided"
    beside = unused + "\nfunc.func @g(%x: !f) -> !f {\nreturn %x : !f\n}"
    assert verdict(beside, beside.replace("Relu", "Tanh")).status == "undecided"
    two = unused.replace("%x: !f", "%x: !f, %w: !f")
    assert verdict(two, two.replace("(%x)", "(%w)")).status == "undecided"


def test_a_long_signature_shows_the_part_that_differs():
    arguments = ", ".join(f"%a{n}: tensor<{n}xf32>" for n in range(100))
    before = f"func.func @f({arguments}) {{\nreturn\n}}"
    message = "argument 77 was tensor<77xf32> and is now tensor<77xi32>"
    assert_differ(before, before.replace("77xf32", "77xi32"), message)


def calls(depth, width, innermost):
    """Each function calls the one before it `width` times."""
    lines = [
        f'func.func private @g0(%a0: !f) -> !f {{\n%b = "{innermost}"(%a0) : (!f) -> !f\nreturn %b : !f\n}}'
    ]
    for n in range(1, depth + 1):
        body = "".join(f"%a{at + 1} = call @g{n - 1}(%a{at}) : (!f) -> !f\n" for at in range(width))
        lines.append(f"func.func private @g{n}(%a0: !f) -> !f {{\n{body}return %a{width} : !f\n}}")
    return function(f"%z = call @g{depth}(%x) : (!f) -> !f", more="\n".join(lines))


def test_calls_nest_to_any_depth():
    assert_differ(calls(1500, 1, "tf.Neg"), calls(1500, 1, "tf.Abs"), "'tf.Abs'")


def test_a_run_that_is_too_long_is_undecided():
    found = verdict(calls(60, 2, "tf.Neg"), calls(60, 2, "tf.Abs"))
    assert found.status == "undecided"
    assert "too many steps" in str(found)


RECURSE = "%r = func.call @f(%p, %q, %k, %n, %y, %v, %w) : (!b, !b, !i, !f, !f, !r, !r) -> !f"
STEP = ('%n = "tf.Neg"(%x) : (!f) -> !f', '%c = "tf.Less"(%n, %y) : (!f, !f) -> !b', WRITE_X)


def test_a_recursive_function_is_compared_by_induction():
    before = function(*STEP, branch("%c", RECURSE))
    assert verdict(before, before).basis == "proved"
    assert not verdict(before, before.replace("%y, %v, %w) : (", "%y, %w, %v) : ("))
    assert_differ(before, before.replace("tf.Neg", "tf.Abs"), "'tf.Abs'")


def test_outlining_and_inlining_a_recursion_is_not_rejected():
    text = function(*STEP, branch("%c", RECURSE))
    skerry.run(module := skerry.parse(text), "tf-region-control-flow-to-functional,inline")
    assert check(skerry.parse(text), module, test=False).status != "different"


def test_a_change_around_an_endless_recursion_is_undecided():
    before = function(*STEP, RECURSE)
    assert verdict(before, before.replace(WRITE_X, "")).status == "undecided"


def test_a_loop_of_blocks_is_followed():
    before = function(
        "cf.br ^loop(%x : !f)\n^loop(%a: !f):",
        '%z = "tf.Neg"(%a) : (!f) -> !f',
        '%c = "tf.Test"(%z) {is_stateless = true} : (!f) -> i1',
        "cf.cond_br %c, ^loop(%z : !f), ^end\n^end:",
    )
    assert verdict(before, before)
    assert_differ(before, before.replace("^loop(%z", "^loop(%y"), "result 0 differs")


def test_a_conditional_that_writes_may_not_become_stateless():
    def marked(flag):
        handle = "tensor<!tf_type.resource<tensor<i1>>>"
        return skerry.parse(f"""func.func @main(%v: {handle}, %p: tensor<i1>) {{
          "tf.IfRegion"(%p) ({{
            "tf.AssignVariableOp"(%v, %p) : ({handle}, tensor<i1>) -> ()
            "tf.Yield"() : () -> ()
          }}, {{
            "tf.Yield"() : () -> ()
          }}) {{is_stateless = {flag}}} : (tensor<i1>) -> ()
          return
        }}""")

    verdict = skerry.check(marked("false"), marked("true"))
    assert (verdict.status, verdict.difference.after.line) == ("different", 3)
    assert skerry.check(marked("true"), marked("false")).basis == "proved"


def test_what_is_known_in_one_body_is_not_known_in_another():
    def mapped(result, if_true, if_false):
        return f"""{result} = "stablehlo.map"(%p) ({{
          ^bb0(%element: !b):
            %chosen = "stablehlo.if"(%element)
              ({{ stablehlo.return {if_true} : !f }}, {{ stablehlo.return {if_false} : !f }}) : (!b) -> !f
            stablehlo.return %chosen : !f
          }}) {{dimensions = array<i64>}} : (!b) -> !f"""

    outer = mapped("%z", "%inner", "%x").replace("(%p)", "(%q)")
    zero = "%zero = stablehlo.constant dense<0.0> : !f"
    sides = [function(zero, mapped("%inner", "%x", other), outer) for other in ("%y", "%zero")]
    assert check(*map(skerry.parse, sides), test=False).status == "different"


def test_an_initializer_may_go_only_if_it_does_nothing():
    def saved_model(body=None, listed="@init"):
        initializer = f"""
          "tf_saved_model.session_initializer"() {{initializers = [{listed}]}} : () -> ()
          func.func @init() attributes {{tf_saved_model.exported_names = ["init"], tf_saved_model.initializer_type = "init_op"}} {{
            {body}
            return
          }}"""
        return skerry.parse(f"""module attributes {{tf_saved_model.semantics}} {{
          {"" if body is None else initializer}
          func.func @serve() attributes {{tf_saved_model.exported_names = ["serve"]}} {{ return }}
        }}""")

    effect = '"tf.ConfigureAndInitializeGlobalTPU"() : () -> tensor<i32>'
    assert check(saved_model('"tf.NoOp"() : () -> ()'), saved_model()).basis == "proved"
    for before, after in [
        (saved_model(effect), saved_model()),
        (saved_model(), saved_model(effect)),
        (saved_model(effect), saved_model(effect, listed="")),
    ]:
        assert "initializers" in str(check(before, after).difference.message)


def test_a_session_must_not_run_more_for_a_fetch_than_it_did():
    def session(waits):
        handle = "tensor<!tf_type.resource<tensor<f32>>>"
        return skerry.parse(f"""func.func @main(%v: {handle}, %x: tensor<f32>)
            attributes {{tf.entry_function = {{control_outputs = "", inputs = "v,x", outputs = ""}}}} {{
          tf_executor.graph {{
            %init = tf_executor.island wraps "tf.AssignVariableOp"(%v, %x) : ({handle}, tensor<f32>) -> () loc("init")
            %train = tf_executor.island{waits} wraps "tf.AssignAddVariableOp"(%v, %x) : ({handle}, tensor<f32>) -> () loc("train")
            tf_executor.fetch
          }}
          return
        }}""")

    assert skerry.check(session(""), session("")).basis == "proved"
    assert "fetching 'train' now runs 'init' too" in str(
        skerry.check(session(""), session("(%init)"))
    )
