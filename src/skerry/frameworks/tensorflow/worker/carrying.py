"""Writing a SavedModel again with some changes. All else is carried over as it was."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import op_def_registry
from tensorflow.python.saved_model import fingerprinting_utils

from skerry.frameworks.tensorflow.node_names import Namer
from skerry.frameworks.tensorflow.served_model import (
    Carried,
    Changes,
    MisfitError,
    Port,
    Signature,
    require_graph_size,
)
from skerry.frameworks.tensorflow.worker import objects, splicing
from skerry.frameworks.tensorflow.worker.checkpoints import (
    checkpoint_keys,
    object_keys,
    variable_nodes,
    write_checkpoint,
)
from skerry.frameworks.tensorflow.worker.gradients import (
    CustomGradients,
    Liveness,
    prevent_gradient,
    ready_control_flow,
)
from skerry.frameworks.tensorflow.worker.graph_surgery import needed_by
from skerry.frameworks.tensorflow.worker.inert_ops import all_nodes
from skerry.frameworks.tensorflow.worker.libraries import (
    Functions,
    by_name,
    called_from,
    callees_of,
    copy_of,
    function_attributes,
    functions_of,
    index_of,
    keep_only,
    operands_of,
    output_edges,
    rename_edges,
    source_of,
)
from skerry.frameworks.tensorflow.worker.replacing import (
    Body,
    digest,
    forwarding_chain,
    replacements,
)
from skerry.frameworks.tensorflow.worker.safe_loading import pin_assets
from skerry.frameworks.tensorflow.worker.saved_models import View, choose_graph, read_model

_LARGE_CONSTANT = 1024
_KERAS_CALLS = ("__call__", "call_and_return_all_conditional_losses")


def carry_over(folder: str, changes: Changes, target: str, drops_stale: bool) -> Carried:
    """Write into `target` the graphs of the model in `folder`, and its checkpoint if that changes.

    What still runs the old code of a changed signature is stale. So is other code that reads a
    value which changed along with it, as when a factor is folded into a kernel. It stays unless
    `drops_stale`.
    """
    model = read_model(folder)
    meta = choose_graph(model, changes.tags)
    try:
        if changes.values:
            write_checkpoint(meta, folder, changes.values, target)
        carried = _Editor(folder, meta, changes, drops_stale).apply()
    except MisfitError as error:
        return Carried(misfit=str(error))
    if changes.values and changes.model.signatures:  # All graphs share the checkpoint.
        others = [other.meta_info_def.tags for other in model.meta_graphs if other is not meta]
        carried.stale.extend(f"tags {','.join(tags)}" for tags in others)
        if drops_stale:
            keep_only(model.meta_graphs, [other is meta for other in model.meta_graphs])
    require_graph_size(model.ByteSize())
    with open(os.path.join(target, "saved_model.pb"), "wb") as file:
        file.write(model.SerializeToString(deterministic=True))
    return carried


def write_fingerprint(folder: str) -> None:
    if os.path.exists(os.path.join(folder, "saved_model.pb")):
        fingerprinting_utils.write_fingerprint(folder)


class _Editor:
    def __init__(self, folder: str, meta: Any, changes: Changes, drops_stale: bool) -> None:
        self._folder, self._meta, self._changes = folder, meta, changes
        self._drops_stale = drops_stale
        self._functions = functions_of(meta.graph_def)
        self._gradients = CustomGradients(meta)
        self._new_graph = tf.compat.v1.GraphDef.FromString(changes.model.graph)
        self._added: list[str] = []
        self._carried = Carried()

    def apply(self) -> Carried:
        meta, changes = self._meta, self._changes
        if changes.replaces_graph:
            self._replace_graph()
        elif changes.model.signatures or changes.removed:
            used = self._used_functions()
            self._view = View(self._folder, copy_of(meta), changes.names)
            if meta.HasField("object_graph_def"):
                self._replace_functions()
            else:
                self._replace_nodes()
            self._remove_unused({*used, *self._functions.keys() - self._view.functions})
            self._list_new_ops()
        if sorted(changes.model.tags) != changes.tags:
            meta.meta_info_def.tags[:] = changes.model.tags
        for name, method in changes.methods.items():
            if name in meta.signature_def:
                meta.signature_def[name].method_name = method
        return self._carried

    def _replace_graph(self) -> None:
        """A model without signatures was read as one graph."""
        names = by_name(self._new_graph.node).keys()
        if lost := splicing.loading_nodes(self._meta) - names:
            raise MisfitError(
                f"its node '{min(lost)}' is gone (text needs --mlir-print-debuginfo to keep names)"
            )
        gone = by_name(self._meta.graph_def.node).keys() - names
        self._meta.graph_def.CopyFrom(self._new_graph)
        splicing.forget_nodes(self._meta, gone)

    # The new functions

    def _add_functions(self, replaceable: set[str]) -> dict[str, str]:
        """Add the module's functions to the library, and return the name that each has there.

        An unchanged one is there already, unless it calls one of those that are `replaceable`.
        """
        news, library = functions_of(self._new_graph), self._meta.graph_def.library
        # A node that has a function as its op names that function's results.
        as_ops = {node.op for node in all_nodes(self._new_graph)}
        names = {
            name: old
            for name in self._changes.unchanged - as_ops
            if (old := name.removesuffix("0")) in self._functions  # The importer adds a number.
            and replaceable.isdisjoint(called_from(self._functions, [old]))
        }
        namer = Namer(self._functions)
        equal: dict[bytes, str] = {}

        def add(name: str) -> str:
            if name in names or name not in news:
                return names.get(name, name)
            function = news[name]
            names[name] = namer.unique(name)
            for node in function.node_def:
                node.op = add(node.op)
                for value in node.attr.values():
                    for callee in function_attributes(value):
                        callee.name = add(callee.name)
            function.signature.name = names[name]
            # Signatures that shared a function have a copy each after inlining.
            names[name] = equal.setdefault(digest(function), names[name])
            if names[name] == function.signature.name:
                library.function.append(function)
                self._functions[names[name]] = library.function[-1]
                self._added.append(names[name])
            return names[name]

        for signature in self._changes.model.signatures:
            add(signature.function)
        for entry in self._new_graph.library.gradient:
            if names.get(entry.function_name) in self._added:
                gradient = add(entry.gradient_func)
                library.gradient.add(function_name=add(entry.function_name), gradient_func=gradient)
        return names

    def _body(self, signature: Signature, name: str, offered: Iterable[str]) -> Body:
        """The new function, which takes as arguments what it shares with the `offered` nodes.

        A module has its own copies of tables and constants, and the model has them just once.
        """
        graph, function = self._view.meta.graph_def, copy_of(self._functions[name])
        variables, nodes = variable_nodes(graph), by_name(graph.node)
        ports, inputs = self._view.meta.signature_def[signature.names[0]], []
        for argument in signature.arguments:
            if isinstance(argument, Port):
                inputs.append(_tensor(ports.inputs[argument.key].name))
            elif argument.name in variables:
                inputs.append(_tensor(variables[argument.name].name))
            else:
                raise MisfitError(f"the graph has nothing that stands for '{argument.name}'")
        given = dict(zip((p.name for p in function.signature.input_arg), inputs, strict=True))
        shared = {self._identity(nodes[name], {}): name for name in offered}
        shared.pop(None, None)
        computed = {
            source_of(edge)
            for node in function.node_def
            if "f" not in node.attr
            for edge in operands_of(node)
        }
        namer, edges = Namer([*given, *by_name(function.node_def)]), {}
        for node in function.node_def:
            # TensorFlow works out shapes from small constants, but not from arguments.
            is_small = node.op == "Const" and node.ByteSize() < _LARGE_CONSTANT
            if is_small and node.name in computed and node.attr["dtype"].type != tf.string:
                continue
            if (twin := shared.get(self._identity(node, given))) is not None:
                argument = function.signature.input_arg.add(name=namer.unique("shared"))
                edges[output_edges(node, self._functions)[0]] = argument.name
                inputs.append(_tensor(twin))
        rename_edges(function, edges, map(source_of, edges))
        function.signature.name = Namer(self._functions).unique(name)
        self._functions[function.signature.name] = function
        outputs = [_tensor(ports.outputs[port.key].name) for port in signature.outputs]
        return Body(function, inputs, outputs)

    def _identity(self, node: Any, arguments: dict[str, str]) -> object:
        """What a node that only gives a constant or some state has in common with its copies."""
        if node.op == "Const" and not node.input:
            array = tf.make_ndarray(node.attr["value"].tensor)
            data = repr(array.tolist()).encode() if array.dtype == object else array.tobytes()
            return node.attr["dtype"].type, array.shape, hashlib.sha256(data).digest()
        if node.op == "ReadVariableOp":
            variable = source_of(arguments.get(node.input[0], node.input[0]))
            return ("path", variable) if variable in self._view.path_variables else None
        return objects.resource_made_by(node, self._functions)

    def _note_unread(self, before: set[str], body: Body, liveness: Liveness) -> None:
        """Note the variables that the old results needed, and that the new ones do not."""
        after = {source_of(body.inputs[at]) for at in liveness.of(body.name) if isinstance(at, int)}
        unread = before - after - self._view.path_variables
        variables = variable_nodes(self._meta.graph_def).items()
        self._carried.unread_variables.extend(name for name, n in variables if n.name in unread)

    def _rewritten_variables(self) -> set[str]:
        """The nodes of the variables whose new values may suit only the new code."""
        nodes, changes = variable_nodes(self._meta.graph_def), self._changes
        return {nodes[name].name for name in changes.values if changes.model.signatures}

    # Version 2

    def _replace_functions(self) -> None:
        view, changes, functions = self._view, self._changes, self._functions
        changed = {signature.names[0]: signature for signature in changes.model.signatures}
        olds = {name: forwarding_chain(self._old_body(name), functions) for name in changed}
        old_code = called_from(functions, [chain[0].name for chain in olds.values()])
        names = self._add_functions({body.name for chain in olds.values() for body in chain})
        options, liveness, misleading = {}, Liveness(functions), set()
        for name, signature in changed.items():
            old = olds[name][0]
            new = self._body(signature, names[signature.function], map(source_of, old.inputs))
            feeds = {_tensor(port.name) for port in view.meta.signature_def[name].inputs.values()}
            news = forwarding_chain(new, functions)
            options[name] = dict(replacements(olds[name], news, feeds, self._meta.object_graph_def))
            self._require_no_own_resources(new)
            needed = liveness.of(old.name)
            read = {source_of(old.inputs[at]) for at in needed if isinstance(at, int)}
            self._note_unread(read, new, liveness)
            if {mark for mark in needed if isinstance(mark, str)} - liveness.of(new.name):
                misleading.add(name)
            del functions[new.name]

        others = [
            view.traces[name] for name in view.names if name not in {*changed, *changes.removed}
        ]
        pinned = called_from(functions, others)
        chosen = {name: _agreed(name, options, olds, pinned) for name in changed}
        for target in dict.fromkeys(chosen.values()):
            name = next(name for name in changed if chosen[name] == target)
            self._gradients.preserve(functions[target], functions)
            functions[target].CopyFrom(options[name][target])
            if name in misleading:
                prevent_gradient(functions[target])
        self._carried.lost_gradients.extend(sorted(misleading))
        added = set(self._added)
        for target in dict.fromkeys(chosen.values()):
            ready_control_flow(functions[target], self._meta.graph_def.library, functions, added)
        current = called_from(functions, [*others, *(chain[0].name for chain in olds.values())])
        for name in dict.fromkeys([*chosen.values(), *sorted(added)]):
            if name in current:
                self._gradients.detach_captures(functions[name], functions)
        objects.remove_functions(self._meta, [view.traces[name] for name in changes.removed])
        self._settle_stale_functions(old_code - current, current)

    def _old_body(self, name: str) -> Body:
        view = self._view
        signature, trace = view.meta.signature_def[name], view.traces.get(name, "")
        ends = splicing.ends_of(signature.inputs) | splicing.ends_of(signature.outputs)
        calls = [c for c in view.calls(name) if not ends.isdisjoint([c.name, *c.input])]
        for call in calls or view.calls(name):
            outputs = [f"{call.name}:{at}" for at in range(len(call.attr["Tout"].list.type))]
            return Body(self._functions[trace], list(map(_tensor, operands_of(call))), outputs)
        raise MisfitError(f"its graph does not call the function of '{name}'")

    def _require_no_own_resources(self, body: Body) -> None:
        """A loader gives each function that opens a table one of its own, which is empty."""
        made = {objects.resource_made_by(n, self._functions) for n in self._meta.graph_def.node}
        for name in called_from(self._functions, [body.name]) & {body.name, *self._added}:
            for node in self._functions[name].node_def:
                if (found := objects.resource_made_by(node, self._functions)) and found in made:
                    raise MisfitError(f"a function opens '{found[1]}' by itself")

    def _settle_stale_functions(self, superseded: set[str], current: set[str]) -> None:
        saved = self._meta.object_graph_def
        paths = objects.saved_functions(saved) | {
            f"signatures.{name}": trace for name, trace in objects.signature_traces(saved).items()
        }
        # Keras 2 traces a model's call apart from its signature, and rebuilds it from its layers.
        is_keras = self._changes.model.signatures and os.path.exists(
            os.path.join(self._folder, "keras_metadata.pb")
        )
        readers = self._traces_that_capture(self._rewritten_variables()) - current
        stale = {
            path: trace
            for path, trace in paths.items()
            if not superseded.isdisjoint(called_from(self._functions, [trace]))
            or trace in readers
            or (is_keras and trace not in current and set(path.split(".")) & {*_KERAS_CALLS})
        }
        self._carried.stale.extend([*stale, *(["keras_metadata.pb"] if is_keras else [])])
        if self._drops_stale:
            objects.remove_functions(self._meta, set(stale.values()))

    def _traces_that_capture(self, variables: set[str]) -> set[str]:
        if not variables:
            return set()
        saved, restored = self._meta.object_graph_def, checkpoint_keys(self._meta)
        keys = {restored[node] for node in variables}
        found = {at for at, key in object_keys(self._folder, saved).items() if key in keys}
        traces = saved.concrete_functions.items()
        return {name for name, trace in traces if not found.isdisjoint(trace.bound_inputs)}

    # Version 1

    def _replace_nodes(self) -> None:
        meta, view, changes = self._meta, self._view, self._changes
        for name in changes.removed:
            del meta.signature_def[name]
        names, bodies = self._add_functions(set()), {}
        # The module has the path of an asset where the graph has the one that it was saved with.
        pin_assets(self._folder, view.meta, [])
        for signature in changes.model.signatures:
            name = signature.names[0]
            ends = splicing.ends_of(meta.signature_def[name].outputs)
            needed = needed_by(meta.graph_def, list(ends))
            bodies[name] = self._body(signature, names[signature.function], sorted(needed))
            self._note_unread(needed, bodies[name], Liveness(self._functions))
            del self._functions[bodies[name].name]
            # The importer takes the default of an input that the signature does not list.
            fed = needed_by(meta.graph_def, list(splicing.ends_of(meta.signature_def[name].inputs)))
            optional = [n.name for n in meta.graph_def.node if n.op == "PlaceholderWithDefault"]
            self._carried.fixed_inputs.extend(n for n in optional if n in needed and n not in fed)
        outputs = {name: splicing.ends_of(s.outputs) for name, s in meta.signature_def.items()}
        kept = set().union(*(outputs.get(name, ()) for name in view.names if name not in bodies))
        old, dependent = splicing.superseded_nodes(meta, bodies.values(), kept)
        stale = [n for n, ends in outputs.items() if n not in bodies and ends & (old | dependent)]
        if rewritten := self._rewritten_variables():
            unread = sorted(outputs.keys() - {*view.names, *stale, "__saved_model_init_op"})
            stale += [n for n in unread if rewritten & needed_by(meta.graph_def, [*outputs[n]])]
        self._carried.stale.extend([*stale, *sorted(dependent & splicing.last_nodes(meta))])
        if self._drops_stale or not self._carried.stale:
            splicing.remove_nodes(meta, old | dependent)
            for name in stale:
                del meta.signature_def[name]
        for name, body in bodies.items():
            splicing.splice(meta, meta.signature_def[name], body, self._functions)
        splicing.hide_inputs(meta, set(self._carried.fixed_inputs))

    # Tidying up

    def _used_functions(self) -> set[str]:
        roots = [*callees_of(self._meta.graph_def.node)]
        roots += [t for node in self._meta.object_graph_def.nodes for t in objects.traces_of(node)]
        return self._gradients.needed_for(self._functions, roots)

    def _remove_unused(self, candidates: set[str]) -> None:
        unused = candidates - self._used_functions()
        library, saved = self._meta.graph_def.library, self._meta.object_graph_def
        keep_only(library.function, [f.signature.name not in unused for f in library.function])
        keep_only(library.gradient, [g.function_name not in unused for g in library.gradient])
        registered = library.registered_gradients
        keep_only(registered, [entry.gradient_func not in unused for entry in registered])
        for name in unused & set(saved.concrete_functions):
            del saved.concrete_functions[name]
        for name in unused:
            self._meta.meta_info_def.function_aliases.pop(name, None)
        for node in saved.nodes:
            if node.captured_tensor.concrete_function in unused:
                objects.make_blank(node)

    def _list_new_ops(self) -> None:
        listed = self._meta.meta_info_def.stripped_op_list.op
        kinds = {node.op for node in all_nodes(self._meta.graph_def)} - {op.name for op in listed}
        listed.extend(filter(None, map(op_def_registry.get, sorted(kinds))))


def _tensor(edge: str) -> str:
    return f"{source_of(edge)}:{index_of(edge)}"


def _agreed(
    name: str, options: dict[str, Functions], olds: dict[str, list[Body]], pinned: set[str]
) -> str:
    """The innermost function that can hold the signature `name`, and every other that runs it."""
    for target, definition in options[name].items():
        sharing = [other for other, chain in olds.items() if any(b.name == target for b in chain)]
        offers = [options[other].get(target) for other in sharing if other != name]
        wanted = digest(definition) if offers else None
        if target not in pinned and all(offer and digest(offer) == wanted for offer in offers):
            return target
    raise MisfitError(f"'{name}' no longer fits the function that the model has for it")
