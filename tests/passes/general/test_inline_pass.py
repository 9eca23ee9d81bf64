import pytest
from support import count, dump, opt

import skerry
from skerry.passes.general import inline_calls


def chain(length, calls_each):
    """Functions that each hold an op and call the next one."""
    functions = []
    for number in range(length):
        calls = f"call @f{number + 1}() : () -> ()\n" * calls_each if number + 1 < length else ""
        visibility = "private" if number else ""
        body = f'"a.op"() : () -> ()\n{calls}return'
        functions.append(f"func.func {visibility} @f{number}() {{ {body} }}")
    return skerry.parse("\n".join(functions))


def test_a_long_chain_of_calls_collapses():
    module = skerry.run(chain(1500, 1), "inline")
    assert (len(module.functions), count(module, "a.op")) == (1, 1500)


def test_shared_callees_are_copied():
    module = skerry.run(chain(6, 2), "inline")
    assert (len(module.functions), count(module, "a.op")) == (1, 63)


def test_a_caller_may_choose_the_calls():
    module = chain(4, 1)
    inline_calls.inline_where(module, lambda _, callee: callee.attributes["sym_name"] != "f2")
    skerry.verify(module)
    assert [count(function, "a.op") for function in module.functions] == [2, 2]


def test_exponential_growth_stops_with_a_warning(monkeypatch):
    monkeypatch.setattr(inline_calls, "_MOST_COPIED_OPS", 1000)
    with pytest.warns(skerry.PassWarning, match="copies at most 1,000 ops"):
        module = skerry.run(chain(60, 2), "inline")
    assert count(module, "a.op") < 2000


@pytest.mark.parametrize(("threshold", "functions"), [(0, 2), (50, 2), (70, 1)])
def test_threshold_compares_the_sizes_of_callee_and_caller(threshold, functions):
    module = skerry.run(chain(2, 1), f"inline{{inlining-threshold={threshold}}}")
    assert len(module.functions) == functions


def test_a_pipeline_for_callees_is_refused():
    with pytest.raises(skerry.Error, match="runs no pipeline on callees"):
        opt("", "inline{default-pipeline=canonicalize}")


def test_the_calls_in_converted_branches_are_inlined():
    module = skerry.parse(dump("tf2_9.tpu_towers.imported.mlir"))
    skerry.run(module, "tf-functional-control-flow-to-regions,inline")
    assert (count(module, "tf.IfRegion"), count(module, "func.call")) == (4, 0)
    assert len(module.functions) == 1
