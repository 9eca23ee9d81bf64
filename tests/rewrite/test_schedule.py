import random
from itertools import pairwise

import pytest

import skerry
from skerry.analysis.dependences import DependenceGraph
from skerry.rewrite.schedule import Schedule, gathered_order, runs_by_kind
from skerry.rewrite.sweeps import Sweeps


def graph_of(inputs, dialects=None):
    """The graph in which op number n uses the ops `inputs[n]`."""
    lines = [
        f'%{n} = "{dialects[n] if dialects else "x"}.op"({", ".join(f"%{i}" for i in used)})'
        f" : ({', '.join(['i1'] * len(used))}) -> i1"
        for n, used in enumerate(inputs)
    ]
    module = skerry.parse("func.func @main() {\n" + "\n".join(lines) + "\nreturn\n}")
    return DependenceGraph(module.functions[0].body, None)


def random_inputs(rng, count):
    reach = rng.choice([3, count])
    pools = [range(max(0, n - reach), n) for n in range(count)]
    return [rng.sample(pool, min(len(pool), rng.randrange(3))) for pool in pools]


def order(graph):
    return [graph.position[op] for op in graph.block.ops[:-1]]


def is_linked_through_others(inputs, group_of, first, second):
    """The plain search that `Schedule` must agree with."""
    edges = {(group_of[i], group_of[n]) for n, used in enumerate(inputs) for i in used}
    reached = {b for a, b in edges if a == first} - {first, second}
    while more := {b for a, b in edges if a in reached} - reached:
        reached |= more
    return second in reached


@pytest.mark.parametrize("attempts", [45, 300])
@pytest.mark.parametrize("seed", range(40))
def test_joins_agree_with_a_plain_search_and_apply_keeps_dependences(seed, attempts):
    rng = random.Random(seed)
    inputs = random_inputs(rng, 40)
    graph = graph_of(inputs)
    schedule, group_of = Schedule(graph), list(range(40))
    for _ in range(attempts):
        a, b = rng.sample(range(40), 2)
        ends = group_of[a], group_of[b]
        expected = ends[0] == ends[1] or not any(
            is_linked_through_others(inputs, group_of, *pair) for pair in (ends, ends[::-1])
        )
        assert schedule.join(graph.ops[a], graph.ops[b]) is expected
        if expected:
            group_of = [ends[0] if each == ends[1] else each for each in group_of]
    schedule.apply()
    skerry.verify(graph.block.parent.parent)
    changes = sum(group_of[a] != group_of[b] for a, b in pairwise(order(graph)))
    assert changes + 1 == len(set(group_of))


def test_a_group_stands_where_its_last_member_stood():
    graph = graph_of([[], [0], [], [1], [], []])
    schedule = Schedule(graph)
    assert schedule.join(graph.ops[0], graph.ops[4])
    assert order(graph) == [0, 1, 2, 3, 4, 5]
    schedule.apply()
    assert order(graph) == [2, 0, 4, 1, 3, 5]


def test_join_all_puts_each_op_in_the_earliest_group_that_can_take_it():
    chain = [[], [0], [1], [2], [3]]
    graph = graph_of([*chain, [], [5], [6], [7], [8]])
    groups = Schedule(graph).join_all([[graph.ops[n] for n in (0, 2, 4, 5, 7, 9)]])
    assert [[graph.position[op] for op in group] for group in groups] == [[0, 5], [2, 7], [4, 9]]


@pytest.mark.parametrize("seed", range(60))
def test_sweeps_find_the_groups_that_searches_do(seed):
    rng = random.Random(seed)
    graph = graph_of(random_inputs(rng, 120))
    labels = rng.choices(range(rng.choice([2, 8, 40])), k=120)
    members = rng.sample(range(120), rng.choice([60, 110]))
    classes = [sorted(n for n in members if labels[n] == label) for label in set(labels)]
    classes = list(filter(None, classes))

    def joined(steps):
        schedule = Schedule(graph)
        schedule._steps_left = steps
        groups = schedule.join_all([[graph.ops[n] for n in ops] for ops in classes])
        return [[graph.position[op] for op in group] for group in groups]

    searched = joined(10**9)
    assert joined(-(10**9)) == joined(0) == searched
    for most in (1, 10, 120):
        assert Sweeps(graph, []).join_all(classes, most) == searched


def gathered(graph, groups):
    by_op = {graph.ops[key]: [graph.ops[at] for at in group] for key, group in groups.items()}
    return [[graph.position[op] for op in ops] for ops in gathered_order(graph, by_op)]


def test_gathering_names_the_ops_in_the_way():
    graph = graph_of([[], [0], [], [1]])
    assert gathered(graph, {3: [0, 3]}) == [[], [1, 3]]
    assert gathered(graph, {2: [0, 2]}) == [[0, 2, 1, 3, 4], []]


def test_groups_that_form_a_cycle_get_no_order():
    assert gathered(graph_of([[], [], [1], [0]]), {2: [0, 2], 3: [1, 3]}) == [[], [2, 3]]


@pytest.mark.parametrize("seed", range(20))
def test_runs_of_one_kind_are_as_few_as_the_longest_alternating_chain(seed):
    rng = random.Random(seed)
    inputs, dialects = random_inputs(rng, 60), rng.choices(["on", "off"], k=60)
    entries = []
    for n, used in enumerate(inputs):
        is_on = dialects[n] == "on"
        entries.append(max([is_on, *(entries[i] + (is_on and dialects[i] != "on") for i in used)]))
    runs = runs_by_kind(graph_of(inputs, dialects), lambda op: {"on": "on"}.get(op.dialect))
    assert sum(run[0].dialect == "on" for run in runs) == max(entries)
    assert sum(map(len, runs)) == 60
