"""Rebuilding the second program's nodes on the first's, so that each cut holds one rewrite.

This is the SAT sweeping of hardware checkers. It goes forward from the inputs. A node that is found
equal to one of the first program gives way to it, and the nodes after it then match again by
themselves. Where one does not, its operands are tried against those of the likeliest old nodes.
"""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Final, NamedTuple

from skerry.checker.algebra import index_maps
from skerry.checker.algebra.cuts import cut_between
from skerry.checker.algebra.graph import Graph
from skerry.checker.algebra.methods import MOST_WORK, Decision, Methods
from skerry.checker.algebra.nodes import POLYNOMIAL, Node, Operand, View, upstream
from skerry.checker.algebra.signed_zeros import NEAR, steps_to_sign_reader
from skerry.checker.verdict import PROVED

_MOST_CANDIDATES: Final = 4
_MOST_MISSES: Final = 24
_MOST_STAGES: Final = 6
_MOST_BLAMED_NODES: Final = 300
_GUESSED_WORK: Final = 30_000_000


class Miss(NamedTuple):
    """Two views that stand in the same place in both programs, and are not equal.

    It `is_guess` if the ops that take them do not have their other operands in common.
    """

    old: View
    new: View
    decision: Decision
    is_guess: bool


class _Drift(NamedTuple):
    """How far a node is from matched ones: the stage where that began, and the tries since."""

    stage: int
    misses: int


class Sweep:
    """`used` are the decisions that equalities rest on, and `inexact` the old nodes that stand for
    new ones with other rounding. `misses` has the matches that failed for each node.

    The old nodes that are `leaving` go to ops that the graph lacks. It `flips_zero` if an equality
    changes the sign of a zero, which a later op may tell.
    """

    def __init__(
        self,
        graph: Graph,
        methods: Methods,
        olds: Iterable[Node],
        leaving: Iterable[Node],
        renamed: Mapping[Node, Node],
        report: Callable[[str], None],
    ) -> None:
        self.used: set[Decision] = set()
        self.inexact: set[Node] = set()
        self.misses: dict[Node, list[Miss]] = {}
        self.olds = dict.fromkeys(upstream(olds))
        self.flips_zero = False
        self._signed = steps_to_sign_reader(list(self.olds), leaving)
        self._graph, self._methods, self._report = graph, methods, report
        self._images = {new: old.whole() for new, old in renamed.items()}
        self._merged: dict[Node, View] = {}
        self._resolved: dict[Node, View] = {}
        self._stages: dict[Node, int] = {}
        self._drifts: dict[Node, _Drift] = {}
        self._tried: dict[tuple[View, View], Decision] = {}
        self._matched: set[Node] = set()
        self._users: dict[Node, list[Node]] = defaultdict(list)
        self._by_role: dict[object, list[tuple[Node, Operand]]] = defaultdict(list)
        for node in self.olds:
            self._stage(node)
            for operand in node.operands:
                self._users[operand.node].append(node)
                self._by_role[_role(node, operand)].append((node, operand))

    def run(self, roots: Iterable[Node]) -> None:
        nodes = upstream(roots)
        for done, node in enumerate(nodes):
            if node in self._images:
                continue
            if node in self.olds or not node.operands:
                self._images[node] = node.whole()
                self._matched.add(node)
                continue
            self._report(f"deciding arithmetic: {100 * done // len(nodes)}%")
            made = self._graph.remake(node, [self._image(one.node) for one in node.operands])
            if made.node not in self._resolved:
                self._resolved[made.node] = self._resolve(made.node)
            self._images[node] = self._via(self._resolved[made.node], made)
            self._matched.add(self._images[node].node)

    def image(self, view: View) -> View | None:
        """A view of the second program, in the first's nodes as far as they are equal."""
        return self._via(self._image(view.node), view) if view.node in self._images else None

    def origin_of_fault(self, image: View) -> Miss | None:
        """The miss on the way to `image` with the fewest nodes that differ. Later ones hold it."""

        def rank(miss: Miss) -> tuple[bool, bool, float]:
            cut = cut_between(self._graph, miss.old, miss.new, 0, _MOST_BLAMED_NODES)
            sides = [] if cut is None else [*cut.olds, *cut.news]
            size = sum([bool(node.inputs) for node in sides]) if cut else math.inf
            return miss.new.node in self.olds, miss.is_guess, size

        misses = [miss for node in upstream([image.node]) for miss in self.misses.get(node, ())]
        return min(misses[: _MOST_MISSES * _MOST_CANDIDATES], key=rank, default=None)

    def equate(self, old: View, new: View, most_work: int, insists: bool) -> Decision:
        if old == new:
            return Decision(PROVED)
        decision = self._tried.get((old, new))
        if decision is None or (insists and not decision.basis):
            decision = self._methods.decide(old, new, most_work, insists)
            if decision.is_sampled:
                decision = self._hidden_fault(old, new, most_work) or decision
            self._tried[old, new] = decision
        if decision.flips_zero and old.node in self._signed:
            if self._signed[old.node] < NEAR:
                return Decision(reason="the sign of a zero changes")
            self.flips_zero = True
        if decision.basis:
            self.used.add(decision)
            self.inexact.update([old.node] * (decision.basis != PROVED))
        return decision

    def _hidden_fault(self, old: View, new: View, most_work: int) -> Decision | None:
        """A wrong formula on the way that no later op makes up for, though no test has shown it.

        A wrong bias is hidden like this by a ReLU whose channel is nearly always zero.
        """
        nodes = upstream([new.node], self.olds)
        for miss in [miss for node in nodes for miss in self.misses.get(node, ())]:
            if miss.decision.is_wrong_everywhere and not miss.is_guess:
                images = {miss.new.node: miss.old}
                for node in nodes:
                    if node not in images and any(one.node in images for one in node.operands):
                        given = [images.get(x.node) or x.node.whole() for x in node.operands]
                        images[node] = self._graph.remake(node, given)
                mended = self._via(images.get(new.node) or new.node.whole(), new)
                if mended == old or self._methods.decide(old, mended, most_work, False).basis:
                    return Decision(reason=miss.decision.reason, values=miss.decision.values)
        return None

    def _image(self, node: Node) -> View:
        image = self._images[node]
        return self._via(self._merged[image.node], image) if image.node in self._merged else image

    def _via(self, image: View, view: View) -> View:
        return self._graph.through(image, [view.dims], view.offset)[0]

    def _resolve(self, node: Node) -> View:
        """The elements of a new node, in the first program's terms if that can be shown."""
        if node in self.olds or not node.inputs or not node.operands:
            return node.whole()
        found = self._with_other_constants(node)
        if found is not None:
            return found
        images = [operand.node.whole() for operand in node.operands]
        drifts = [self._drifts[one.node] for one in node.operands if one.node in self._drifts]
        stage = min([drift.stage for drift in drifts], default=self._stage(node))
        misses = max([drift.misses for drift in drifts], default=0)
        is_changed = False
        for at, operand in enumerate(node.operands):
            twin = self._merged.get(operand.node)
            is_near = self._stage(operand.node) - stage <= _MOST_STAGES
            if twin is None and operand.node.inputs and is_near:
                tried = len(self._tried)
                twin = self._twin(node, operand, misses)
                misses += twin is None and len(self._tried) > tried
            if twin is not None:
                images[at], is_changed = twin, True
        if not is_changed:
            self._drifts[node] = _Drift(stage, misses)
            return node.whole()
        made = self._graph.remake(node, images)
        if made.node not in self._resolved:
            self._resolved[made.node] = made.node.whole()
            self._resolved[made.node] = self._resolve(made.node)
        return self._via(self._resolved[made.node], made)

    def _with_other_constants(self, node: Node) -> View | None:
        """The same op in the first program, if only the spelling of its constants differs."""
        if all(operand.node.inputs for operand in node.operands):
            return None
        first = next(operand.node for operand in node.operands if operand.node.inputs)
        users = sorted(self._users.get(first, ()), key=self._matched.__contains__)
        for old in [user for user in users if _form(user) == _form(node)][: 2 * _MOST_CANDIDATES]:
            pairs = [
                (old.view_of(x), node.view_of(y))
                for x, y in zip(old.operands, node.operands, strict=True)
            ]
            if all(x == y or not (x.node.inputs or y.node.inputs) for x, y in pairs):
                decisions = (self.equate(x, y, MOST_WORK, False) for x, y in pairs)
                if all(decision.basis for decision in decisions):
                    return old.whole()
        return None

    def _twin(self, user: Node, operand: Operand, misses: int) -> View | None:
        """The elements of an operand's node, as a view of an old node that is equal to it."""
        node = operand.node
        is_old = node in self.olds
        is_stage_end = user.kind not in POLYNOMIAL | {"convert"} or user.kind == "dot"
        fixed = {
            one.node
            for one in user.operands
            if one.node is not node and (one.node in self.olds or not one.node.inputs)
        }
        ranked: list[tuple[int, bool, int, int, Node, Operand]] = []
        for old_user, old in self._by_role.get(_role(user, operand), ()):
            gap = abs(self._stages[old.node] - self._stage(node))
            if old.node is node or old_user in self._matched or gap > (0 if is_old else 4):
                continue
            is_likely = fixed <= {one.node for one in old_user.operands if one is not old}
            if is_likely or (is_stage_end and not is_old and misses < _MOST_MISSES):
                ranked.append((gap, not is_likely, old.node.number, len(ranked), old_user, old))
            if len(ranked) > 16 * _MOST_CANDIDATES:
                break
        if misses >= 2 * _MOST_MISSES:
            return None
        for gap, is_guess, _, _, old_user, old in sorted(ranked)[:_MOST_CANDIDATES]:
            is_sure = not (gap or is_guess)
            may_permute = is_sure and misses < _MOST_MISSES // 4
            for layout in self._layouts(user.view_of(operand), old_user.view_of(old), may_permute):
                work = MOST_WORK if is_sure and misses < 2 else _GUESSED_WORK
                decision = self.equate(layout, node.whole(), work, is_sure and misses < 2)
                if decision.basis:
                    self._matched.add(old.node)
                    self._merged.update({} if is_old else {node: layout})
                    return layout
                miss = Miss(layout, node.whole(), decision, is_guess)
                self.misses.setdefault(user, []).append(miss)
        return None

    def _layouts(self, new: View, old: View, may_permute: bool) -> Iterator[View]:
        """How the elements of the new node may lie in the old one."""
        found = [old.node.whole()]
        places = index_maps.inverse(new.dims, new.node.size) if new.size == old.size else None
        mapped = None if places is None else index_maps.composed([places], 0, old.dims)
        if mapped is not None and index_maps.inverse(mapped[0][0], old.node.size) is not None:
            found.insert(0, View(old.node, mapped[0][0], old.offset))
        yield from dict.fromkeys(found)
        # Only in the right order do both sides carry the same axes, so that the cut shrinks.
        sizes = _finest_sizes(old.node)
        orders = (
            itertools.permutations(index_maps.row_major(sizes))
            if may_permute and len(sizes) <= 4
            else ()
        )
        views = [*found, *[View(old.node, index_maps.coalesced(order)) for order in orders]]
        best = (
            min(dict.fromkeys(views), key=lambda view: self._shrunk_size(view, new.node))
            if len(views) > 3
            else found[0]
        )
        if best not in found:
            yield best

    def _shrunk_size(self, old: View, new: Node) -> int:
        cut = cut_between(self._graph, old, new.whole(), 0, 100)
        if cut is not None:
            cut.shrink()
        return new.size if cut is None else cut.top.size

    def _stage(self, node: Node) -> int:
        """How often products of tensors and nonlinear functions alternate on the way to `node`.

        Few rewrites change this, so it tells the layers of a network apart.
        """
        if node not in self._stages:
            varying = [operand.node for operand in node.operands if operand.node.inputs]
            stage = max(map(self._stage, varying), default=0)
            is_scaling = node.kind == "divide" and not node.operands[1].node.inputs
            if node.kind in ("dot", "reduce"):
                stage |= 1
            elif (
                node.kind not in POLYNOMIAL | {"concatenate", "convert", "copy"} and not is_scaling
            ):
                stage += stage & 1
            self._stages[node] = stage
        return self._stages[node]


def _role(user: Node, operand: Operand) -> object:
    node = operand.node
    return (user.kind, user.element, node.inputs, node.size, node.element)


def _form(node: Node) -> object:
    rows = [index_maps.count(operand.own) for operand in node.operands]
    return (node.kind, node.detail, node.element, node.size, rows)


def _finest_sizes(node: Node) -> tuple[int, ...]:
    """The dimensions that an elementwise node has merged, from the node that it follows."""
    while True:
        whole = [one.node for one in node.operands if node.view_of(one) == one.node.whole()]
        if len(node.sizes) > 1 or node.width > 1 or not whole or whole[0].size != node.size:
            return (*node.sizes, *[node.width] * (node.width > 1))
        node = whole[0]
