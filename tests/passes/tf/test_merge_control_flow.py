import pytest
from support import count, dump, opt, tensorflow_opt

import skerry

SIZE = 300


def conditional(result, predicate, value):
    branch = f"""{{ %t = "tf.Neg"({value}) : (!t) -> !t
        "tf.Yield"(%t) : (!t) -> () }}"""
    return f"""{result} = "tf.IfRegion"({predicate}) ({branch}, {branch})
        {{is_stateless = true}} : (tensor<i1>) -> !t\n"""


def tower(name, start, predicates):
    """Conditionals in a chain, with an op after each. The last value is `%<name>`."""
    text, value = "", start
    for n, predicate in enumerate(predicates):
        text += conditional(f"%{name}_if{n}", predicate, value)
        text += f'%{name}{n} = "tf.Abs"(%{name}_if{n}) : (!t) -> !t\n'
        value = f"%{name}{n}"
    return text + f'%{name} = "tf.Abs"({value}) : (!t) -> !t\n'


SAME = ["%p0"] * SIZE
DISTINCT = [f"%p{n}" for n in range(SIZE)]
SHAPES = {
    "chain": ("".join(conditional(f"%c{n + 1}", "%p0", f"%c{n}") for n in range(SIZE)), 1),
    "independent": ("".join(tower(f"t{n}_", "%c0", ["%p0"]) for n in range(SIZE)), 1),
    "ops between": (tower("a", "%c0", SAME), SIZE),
    "two towers": (tower("a", "%c0", SAME) + tower("b", "%c0", SAME), SIZE),
    "towers of layers": (tower("a", "%c0", DISTINCT) + tower("b", "%c0", DISTINCT), SIZE),
    "there and back": (tower("a", "%c0", DISTINCT) + tower("b", "%a", DISTINCT[::-1]), 2 * SIZE),
    "crossing": (tower("a", "%c0", DISTINCT) + tower("b", "%c0", DISTINCT[::-1]), 2 * SIZE - 1),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_large_clusters_merge_as_far_as_they_can(shape):
    body, expected = SHAPES[shape]
    arguments = ", ".join(f"{name}: tensor<i1>" for name in DISTINCT)
    module = skerry.parse(f"""!t = tensor<f32>
        func.func @main(%c0: !t, {arguments}) {{
          "tf_device.cluster"() ({{ {body} tf_device.return }}) : () -> ()
          return
        }}""")
    skerry.run(module, "tf-merge-control-flow")
    assert count(module, "tf.IfRegion") == expected


def test_the_towers_of_a_real_model_share_one_conditional():
    merged = opt(dump("tpu_towers.cluster.mlir"), "tf-merge-control-flow")
    assert merged.count('"tf.IfRegion"') == 1
    assert opt(merged, "tf-merge-control-flow") == merged


@pytest.mark.tensorflow
def test_tensorflow_verifies_the_merged_towers():
    merged = opt(dump("tpu_towers.cluster.mlir"), "tf-merge-control-flow")
    assert tensorflow_opt(merged).count('"tf.IfRegion"') == 1
