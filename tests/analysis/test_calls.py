import skerry
from skerry.analysis.calls import CallGraph
from skerry.analysis.components import components

PROGRAM = """
func.func @main() {
  "some.op"() {config = {steps = [@even, @inner::@leaf]}, data = @global} : () -> ()
  return
}
func.func @even() { func.call @odd() : () -> ()
  return }
func.func @odd() { func.call @even() : () -> ()
  return }
"some.global"() {sym_name = "global"} : () -> ()
module @inner { func.func @leaf() { return } }
"""


def test_any_attribute_that_names_a_function_is_a_call():
    module = skerry.parse(PROGRAM)
    main, even, odd, leaf = module.walk("func.func")
    calls = CallGraph(module)
    assert calls.callees(main.body.first) == [even, leaf]
    assert calls.callers(even) == [main.body.first, odd.body.first]
    assert calls.bottom_up(main) == [[odd, even], [leaf], [main]]
    assert [calls.is_recursive(each) for each in (main, even, leaf)] == [False, True, False]


def test_components_come_after_those_that_they_reach():
    edges = {0: [1, 4], 1: [2], 2: [3, 1], 3: [], 4: [2, 5], 5: [0], 6: [5, 6]}
    found = components(edges, edges.get)
    assert [sorted(each) for each in found] == [[3], [1, 2], [0, 4, 5], [6]]
