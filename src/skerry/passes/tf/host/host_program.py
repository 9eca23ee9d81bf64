"""Taking the marked ops out of one cluster, into a program for the host that keeps step with it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final, final

from skerry.analysis.accesses import combine
from skerry.analysis.effects import Effects
from skerry.analysis.structure import innermost_first
from skerry.build.builder import Builder
from skerry.build.standalone import copy_ops, function_returning, standalone_module
from skerry.dialects.tf.interfaces import TENSORFLOW
from skerry.dialects.tf.xla_support import is_transferable
from skerry.ir.attributes import FALSE, TRUE, Attribute, DictAttr, OpaqueAttr, StringAttr
from skerry.ir.captures import with_descendants
from skerry.ir.core import Block, Operation, Region, Value
from skerry.ir.elements import dense_numbers
from skerry.ir.forms import share_form
from skerry.ir.records import CONSTANT, same_position
from skerry.ir.roles import is_resource
from skerry.ir.symbol_closure import reachable_symbols
from skerry.ir.symbols import SymbolTables
from skerry.ir.types import I32, ShapedType, TensorType, Type, spell_shape, tensor_type
from skerry.passes.tf.clusters.op_sharding import sharding_of, split_by_rows
from skerry.passes.tf.host.channels import Channels
from skerry.passes.tf.host.host_marks import definer_of, host_ops, inputs_of, is_marked, unmark
from skerry.rewrite.edits import create_constant, replace_operands
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.printer import to_text

MIRRORED: Final = ("tf.IfRegion", "tf.CaseRegion", "tf.WhileRegion")
_KEPT_BY_MIRROR: Final = ("_then_func_name", "_else_func_name", "parallel_iterations")


@final
class Run:
    """Host ops that make one exchange with the device, and their results that go there.

    If it `is_dynamic`, XLA must infer the shapes of those, from inputs that it all has to see.
    """

    def __init__(self, first: Operation) -> None:
        self.ops = [first]
        self.inputs: list[Value] = []
        self.outputs: list[Value] = []
        self.is_dynamic = False


@final
class HostProgram:
    """Works from the inside out. The host ops of a conditional or loop move into its mirror: an op
    of the same kind without values, which is itself a host op of the block around it.

    `ordered` are the host ops that share state with the device. `cores` is set if each core has a
    host program of its own.
    """

    def __init__(
        self,
        cluster: Operation,
        channels: Channels,
        ordered: set[Operation],
        cores: int | None,
        tables: SymbolTables,
    ) -> None:
        self._cluster = cluster
        self._ordered = ordered
        self._cores = cores
        self._tables = tables
        self._channels = channels
        self._on_host = host_ops(cluster)
        self._on_device = {op for op in cluster.descendants() if op not in self._on_host}
        self._mirrors: set[Operation] = set()
        # The host itself returns what the cluster only returned for it, unless that is shards.
        self._forwarding_return = cluster.body.last if cores is None else None

    def extract(self) -> None:
        """Move the host's ops to the channels' block. The cluster may still return their values."""
        for op in innermost_first(self._cluster, *MIRRORED):
            if op in self._on_device and any(self._to_move(region.entry) for region in op.regions):
                self._mirror(op)
        self._move_ops(self._cluster.body, Builder.at_end(self._channels.block, self._cluster))
        self._channels.close()
        unmark(with_descendants(self._channels.block.ops))

    def _to_move(self, block: Block) -> list[Operation]:
        return [op for op in block.ops if op in self._on_host]

    def _mirror(self, op: Operation) -> None:
        is_loop = op.name == "tf.WhileRegion"
        attrs = {name: op.attrs.entries[name] for name in _KEPT_BY_MIRROR if name in op.attrs}
        attrs["is_stateless"] = FALSE
        mirror = Builder.before(op).create(
            op.name,
            () if is_loop else op.operands,
            (),
            DictAttr(attrs),
            [Region(Block()) for _ in op.regions],
        )
        op.set_attr("is_stateless", FALSE)
        key = f"while_condition_channel_{self._channels.open()}" if is_loop else ""
        for index, region in enumerate(op.regions):
            host = Builder.at_end(mirror.regions[index].entry)
            self._move_ops(region.entry, host)
            verdict: Sequence[Value] = ()
            if is_loop and index == 0:
                end = region.entry.terminator
                Builder.before(end).create("tf.XlaSendToHost", end.operands[:1], (), {"key": key})
                verdict = self._channels.receive(host, key, end.operand_types[:1]).results
            share_form(host.create("tf.Yield", verdict, ()))
        self._mirrors.add(mirror)
        self._on_host.update(with_descendants([mirror]))

    def _move_ops(self, block: Block, host: Builder) -> None:
        at_host: dict[Value, Value] = {}
        at_device: dict[Value, Value] = {}
        for run in self._plan_runs(block):
            inputs = run.inputs
            if not run.is_dynamic:
                inputs = [v for v in inputs if self._is_sent_in(block, v) and v not in at_host]
            self._exchange(run, inputs, host, at_host, at_device)

    def _plan_runs(self, block: Block) -> list[Run]:
        """A run is one op, and the ops after it that use a result of dynamic shape.

        Such a result then need not cross to the device only for its shape to be known there.
        """
        runs: list[Run] = []
        dynamic: set[Value] = set()
        for op in self._to_move(block):
            is_alone = op in self._ordered or op in self._mirrors
            if dynamic and not is_alone and not dynamic.isdisjoint(inputs_of([op])):
                runs[-1].ops.append(op)
            else:
                runs.append(Run(op))
                dynamic.clear()
            for result in op.results:
                if _is_dynamic(result):
                    dynamic.add(result)
            # The exchange stands where the run's last op stood: too late for a device user.
            if dynamic and (is_alone or any(self._is_used_on_device(v) for v in op.results)):
                dynamic.clear()
        wanted: set[Value] = set()
        for run in reversed(runs):
            results = [result for op in run.ops for result in op.results]
            run.inputs = [value for value in inputs_of(run.ops) if is_transferable(value.type)]
            run.outputs = [v for v in results if v in wanted or self._is_used_on_device(v)]
            run.is_dynamic = any(_is_dynamic(value) for value in run.outputs)
            if run.is_dynamic:
                wanted.update(run.inputs)
        return runs

    def _exchange(
        self,
        run: Run,
        inputs: list[Value],
        host: Builder,
        at_host: dict[Value, Value],
        at_device: dict[Value, Value],
    ) -> None:
        """Move `run` to `host`. The two dictionaries gain each side's copy of what it receives."""
        last, outputs = run.ops[-1], run.outputs
        device = Builder.after(last)
        host.origin = last
        shapes = shape_function(run.ops, inputs, outputs, self._tables) if run.is_dynamic else ""
        # Each side waits for the other only when it needs a value, so it is given one.
        if last in self._ordered and not inputs:
            inputs = [_token(device)]
        needs_reply = last in self._ordered and not outputs
        number = str(self._channels.open()) if inputs or outputs else ""
        send_key = f"host_compute_channel_{number}_args"
        recv_key = f"host_compute_channel_{number}_retvals"
        if last in self._mirrors:
            send_key = f"if_predicate_channel_{number}"

        if inputs:
            received = self._channels.receive(host, send_key, [value.type for value in inputs])
            for index, value in enumerate(inputs):
                at_host[value] = received.result_at(index)
        replace_operands(with_descendants(run.ops), at_host)
        for op in run.ops:
            host.insert(op)
        if needs_reply:
            outputs = [_token(host)]
        if outputs:
            self._on_host.add(self._channels.send(host, recv_key, outputs))
        if not number:
            return

        attrs: dict[str, Attribute] = {
            "host_mlir_module": StringAttr(shapes),
            "recv_key": StringAttr(recv_key),
            "send_key": StringAttr(send_key),
        }
        sent = [at_device.get(value, value) for value in inputs]
        cores = None if last in self._mirrors else self._cores
        copies = self._host_compute(device, sent, outputs, DictAttr(attrs), cores)
        for at, output in enumerate(outputs):
            copy = at_device[output] = copies[at]
            for user, index in output.uses:
                if self._needs_copy(user):
                    user.set_operand(index, copy)

    def _host_compute(
        self,
        device: Builder,
        inputs: list[Value],
        outputs: list[Value],
        attrs: DictAttr,
        cores: int | None,
    ) -> Sequence[Value]:
        name, types = "tf._XlaHostComputeMlir", [value.type for value in outputs]
        if cores is None:
            return device.create(name, inputs, types, attrs).results
        shards = Shards(device.origin or self._cluster, inputs, cores)
        split = [shards.split(device, value) for value in inputs]
        manual = attrs.updated({"manual_sharding": TRUE})
        results = device.create(name, split, map(shards.shard_type, types), manual).results
        return [shards.join(device, result, types[result.index]) for result in results]

    def _is_sent_in(self, block: Block, value: Value) -> bool:
        """A loop's argument is sent once a trip, for all the mirrors in it, unless in shards."""
        is_sent_further_out = value.op is None and value.block is not block and self._cores is None
        return definer_of(value) in self._on_device and not is_sent_further_out

    def _is_used_on_device(self, value: Value) -> bool:
        return any(self._needs_copy(user) for user, _ in value.uses)

    def _needs_copy(self, user: Operation) -> bool:
        return user not in self._on_host and user is not self._forwarding_return


def sharing_state(cluster: Operation, effects: Effects) -> set[Operation]:
    """The host ops that conflict, through a handle, with an op of the device."""
    handle_users = [op for op in cluster.descendants() if _takes_handle(op)]
    on_host = host_ops(cluster) if handle_users else set()
    device = combine(
        [effects.accesses(op) for op in handle_users if op not in on_host and not op.regions]
    )
    uses_handle = set(handle_users)
    return {
        op
        for op in filter(is_marked, on_host)
        if not uses_handle.isdisjoint(with_descendants([op]))
        and effects.accesses(op).conflicts_with(device)
    }


def _takes_handle(op: Operation) -> bool:
    return any(is_resource(value.type) for value in op.operands)


def _token(builder: Builder) -> Value:
    return create_constant(builder, dense_numbers(tensor_type((), I32), [0]), TENSORFLOW)


def _is_dynamic(value: Value) -> bool:
    return isinstance(value.type, ShapedType) and value.type.element_count is None


# The function from which XLA learns the shapes of what the host sends it.


def shape_function(
    ops: list[Operation],
    inputs: Sequence[Value],
    outputs: Sequence[Value],
    tables: SymbolTables,
) -> str:
    """The text of a module whose `@host_func` runs copies of `ops`. XLA only infers its shapes."""
    body = Block([value.type for value in inputs])
    copies = dict(zip(inputs, body.arguments, strict=True))
    builder = Builder.at_end(body, ops[0])
    # A string or a handle never reaches the device, so its type is all that XLA can know.
    for value in inputs_of(ops):
        is_constant = value.op is not None and value.op.record.has(CONSTANT)
        if value not in copies and not is_constant:
            copies[value] = builder.create("tf.Placeholder", (), [value.type]).result
    copy_ops(ops, body, copies)
    results = [copies[value] for value in outputs]
    function = function_returning(body, results, "host_func", origin=ops[0])
    module = standalone_module(function, reachable_symbols(ops, tables), keep_visibility=True)
    return to_text(module, PrintOptions(debug_info=True))


# Transfers for host ops that run once for each core, on that core's shard of their operands.


class Shards:
    """Splits the values that `op` exchanges with the device along their first dimension."""

    def __init__(self, op: Operation, inputs: Sequence[Value], cores: int) -> None:
        self._op = op
        self._cores = cores
        for value in inputs:
            self.shard_type(value.type)
        shardings = {_written_sharding(value) for value in inputs}
        if None in shardings:
            raise op.error("runs for each core, so its inputs need an explicit sharding")
        if len(shardings) > 1:
            raise op.error("runs for each core, so its inputs need the same sharding")
        self._sharding = next(iter(shardings), None)
        self._rank = len(_shape(inputs[0].type)) if inputs else 0

    def shard_type(self, type: Type) -> Type:
        shape = _shape(type)
        if not shape or not isinstance(type, TensorType):
            raise self._op.error(f"runs for each core, so '{type}' needs a rank of at least one")
        rows = shape[0]
        if rows is not None and rows % self._cores:
            raise self._op.error(f"cannot split '{type}' evenly over {self._cores} cores")
        return tensor_type([rows and rows // self._cores, *shape[1:]], type.element)

    def split(self, builder: Builder, whole: Value) -> Value:
        types, attrs = [self.shard_type(whole.type)], self._attrs(whole.type)
        return builder.create("tf.XlaSpmdFullToShardShape", [whole], types, attrs).result

    def join(self, builder: Builder, shard: Value, type: Type) -> Value:
        shape = OpaqueAttr("tf_type.shape", f"<{spell_shape(_shape(type))[:-1]}>")
        attrs = {**self._attrs(type), "full_shape": shape}
        return builder.create("tf.XlaSpmdShardToFullShape", [shard], [type], attrs).result

    def _attrs(self, type: Type) -> dict[str, object]:
        rank = len(_shape(type))
        sharding = self._sharding if rank == self._rank else split_by_rows(rank, self._cores)
        return {"dim": -1, "manual_sharding": sharding, "unspecified_dims": []}


def _shape(type: Type) -> tuple[int | None, ...]:
    return (type.shape or ()) if isinstance(type, TensorType) else ()


def _written_sharding(value: Value | None) -> str | None:
    while value is not None and value.op is not None:
        op = value.op
        sharding = sharding_of(op) or op.string_attr("manual_sharding")
        if sharding:
            return sharding
        value = op.operands[value.index] if op.record.forwards is same_position else None
    return None
