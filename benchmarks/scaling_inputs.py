"""Synthetic modules of any size. Each function gives the text of one with about `ops` ops."""

T = "tensor<f32>"
UNARY = f"({T}) -> {T}"
BINARY = f"({T}, {T}) -> {T}"
VARIABLE = f"tensor<!tf_type.resource<{T}>>"
CLUSTER_STEPS = 25


def _main(steps, arguments="", type=T):
    """A function whose step n takes `%v{n}` to `%v{n + 1}`."""
    return f"""func.func @main(%v0: {type}{arguments}) -> {type} {{
{"".join(steps)}  return %v{len(steps)} : {type}
}}
"""


def _graph(nodes):
    """A graph whose node n takes `%v{n}` to `%v{n + 1}`."""
    return f"""func.func @main(%v0: {T}, %var: {VARIABLE}) -> {T}
    attributes {{tf.entry_function = {{}}}} {{
  %out = tf_executor.graph {{
{"".join(nodes)}    tf_executor.fetch %v{len(nodes)} : {T}
  }}
  return %out : {T}
}}
"""


def _marks(cluster):
    return f'_replication_info = "c{cluster}", _xla_compile_device_type = "TPU"'


def _metadata(cluster):
    return f'"tf.TPUReplicateMetadata"() {{{_marks(cluster)}, num_replicas = 1 : i64}} : () -> ()'


def imported_graph(ops):
    """One-op islands in a chain of TPU computations, with unfetched host ops beside it."""

    def node(n):
        cluster, step = divmod(n, CLUSTER_STEPS)
        wraps = "tf_executor.island wraps"
        metadata = f"    %m{n} = {wraps} {_metadata(cluster)}\n" if step == 0 else ""
        return f"""{metadata}\
    %v{n + 1}, %c{n} = {wraps} "tf.Neg"(%v{n}) {{{_marks(cluster)}}} : {UNARY}
    %side{n}:2 = {wraps} "tf.Abs"(%v0) : {UNARY}
"""

    return _graph([node(n) for n in range(ops // 6)])


def one_computation(ops):
    """One-op islands in a single TPU computation."""
    wraps = "tf_executor.island wraps"
    nodes = [
        f'    %v{n + 1}, %c{n} = {wraps} "tf.Neg"(%v{n}) {{{_marks(0)}}} : {UNARY}\n'
        for n in range(ops // 3)
    ]
    return _graph([f"    %m = {wraps} {_metadata(0)}\n{nodes[0]}", *nodes[1:]])


def one_island(ops):
    """A single island that reads and writes a variable in turn."""
    count = ops // 3
    steps = "".join(
        f"""      %r{n} = "tf.ReadVariableOp"(%var) : ({VARIABLE}) -> {T}
      %x{n + 1} = "tf.AddV2"({f"%x{n}" if n else "%v0"}, %r{n}) : {BINARY}
      "tf.AssignVariableOp"(%var, %x{n + 1}) : ({VARIABLE}, {T}) -> ()
"""
        for n in range(count)
    )
    end = f"      tf_executor.yield %x{count} : {T}\n"
    return _graph([f"    %v1, %c = tf_executor.island {{\n{steps}{end}    }}\n"])


def tpu_islands(ops):
    """A chain of islands, each a whole TPU computation."""

    def island(n):
        steps = "".join(
            f'      %x{step + 1} = "tf.Neg"({f"%x{step}" if step else f"%v{n}"}) : {UNARY}\n'
            for step in range(CLUSTER_STEPS)
        )
        return f"""    %v{n + 1}, %c{n} = tf_executor.island {{
      {_metadata(n)}
{steps}      tf_executor.yield %x{CLUSTER_STEPS} : {T}
    }}
"""

    return _graph([island(n) for n in range(ops // (CLUSTER_STEPS + 3))])


def straight_line(ops):
    """One block of two dialects, with TPU computations, old marks, repeated ops and dead ones."""

    def step(n):
        cluster, place = divmod(n, CLUSTER_STEPS)
        metadata = f"  {_metadata(cluster)}\n" if place == 0 else ""
        return f"""{metadata}\
  %a{n} = "tf.Neg"(%v{n}) {{{_marks(cluster)}}} : {UNARY}
  %b{n} = "tf.Neg"(%v{n}) {{{_marks(cluster)}}} : {UNARY}
  %v{n + 1} = "tf.AddV2"(%a{n}, %b{n}) {{{_marks(cluster)}}} : {BINARY}
  %side{n} = stablehlo.abs %v{n} : {T}
  %old{n} = "tf.Abs"(%v0) {{_XlaMustCompile = true, device = ""}} : {UNARY}
"""

    return _main([step(n) for n in range(ops // 5)])


def conditionals(ops):
    """Clusters that capture a constant. Half their conditionals test a copy of the predicate."""

    def conditional(result, predicate, value):
        return f"""    {result} = "tf.IfRegion"({predicate}) ({{
      %t = "tf.Neg"({value}) : {UNARY}
      "tf.Yield"(%t) : ({T}) -> ()
    }}, {{
      "tf.Yield"({value}) : ({T}) -> ()
    }}) {{is_stateless = true}} : (tensor<i1>) -> {T}
"""

    def cluster(n):
        chain = "".join(
            conditional(f"%x{step + 1}", "%p" if step < 4 else "%q", f"%x{step}")
            for step in range(8)
        )
        return f"""  %k{n} = "tf.Const"() {{value = dense<1.0> : {T}}} : () -> {T}
  %v{n + 1} = "tf_device.cluster"() ({{
    %q = "tf.Identity"(%p) : (tensor<i1>) -> tensor<i1>
    %x0 = "tf.AddV2"(%v{n}, %k{n}) : {BINARY}
{chain}    tf_device.return %x8 : {T}
  }}) : () -> {T}
"""

    return _main([cluster(n) for n in range(ops // 37)], ", %p: tensor<i1>")


def host_ops(ops):
    """One cluster with host ops at its head, at its tail, in between and in its conditionals."""
    host, string = '{_xla_outside_compilation = "0"}', "tensor<!tf_type.string>"

    def step(n):
        return f"""    %head{n} = "tf.Abs"(%v0) {host} : {UNARY}
    %a{n} = "tf.AddV2"({f"%x{n}" if n else "%v0"}, %head{n}) : {BINARY}
    %s{n} = "tf.AsString"(%a{n}) : ({T}) -> {string}
    %b{n} = "tf.StringToNumber"(%s{n}) : ({string}) -> {T}
    %p{n} = "tf.Less"(%a{n}, %b{n}) : ({T}, {T}) -> tensor<i1>
    %x{n + 1} = "tf.IfRegion"(%p{n}) ({{
      %t = "tf.Neg"(%a{n}) {host} : {UNARY}
      "tf.Yield"(%t) : ({T}) -> ()
    }}, {{
      "tf.Yield"(%b{n}) : ({T}) -> ()
    }}) {{is_stateless = true}} : (tensor<i1>) -> {T}
    %tail{n} = "tf.Abs"(%a{n}) {host} : {UNARY}
"""

    count = ops // 10
    cluster = f"""  %v1 = "tf_device.cluster"() ({{
{"".join(map(step, range(count)))}    tf_device.return %x{count} : {T}
  }}) {{allow_soft_placement = true, num_cores_per_replica = 1 : i64}} : () -> {T}
"""
    return _main([cluster])


def compiled_calls(ops):
    """Many calls of `jit_compile` functions."""
    options = 'config = "", config_proto = "", executor_type = "", _xla_compile_device_type = ""'
    steps = range(ops // 4)
    calls = [
        f'  %v{n + 1} = "tf.PartitionedCall"(%v{n}) {{f = @f{n}, {options}}} : {UNARY}\n'
        for n in steps
    ]
    body = f'  %y = "tf.Neg"(%x) : {UNARY}\n  return %y : {T}\n'
    functions = [f"func.func private @f{n}(%x: {T}) -> {T} {{\n{body}}}\n" for n in steps]
    return _main(calls) + "".join(functions)


def small_functions(ops):
    """Many functions: some called, some the branches of a `tf.If`, and some unused."""

    def step(n):
        branches = f"then_branch = @branch{n}, else_branch = @branch{n}, is_stateless = true"
        return f"""  %a{n} = func.call @called{n}(%v{n}) : {UNARY}
  %v{n + 1} = "tf.If"(%p, %a{n}) {{{branches}}} : (tensor<i1>, {T}) -> {T}
"""

    def function(name):
        return f"""func.func private @{name}(%x: {T}) -> {T} {{
  %y = "tf.Neg"(%x) : {UNARY}
  %z = "tf.Abs"(%y) : {UNARY}
  return %z : {T}
}}
"""

    steps = range(ops // 14)
    functions = [function(f"{role}{n}") for n in steps for role in ("called", "branch", "unused")]
    return _main([step(n) for n in steps], ", %p: tensor<i1>") + "".join(functions)


def hlo_tuples(ops):
    """MHLO custom calls on tuples, infeeds, and a function with a tuple that is called often."""
    pair, token = f"tuple<{T}, {T}>", "!mhlo.token"

    def step(n):
        return f"""\
  %in{n}:2 = "mhlo.infeed"(%token) {{infeed_config = ""}} : ({token}) -> ({T}, {token})
  %t{n} = "mhlo.tuple"(%v{n}, %in{n}#0) : ({T}, {T}) -> {pair}
  %u{n} = "mhlo.custom_call"(%t{n}) {{call_target_name = "f"}} : ({pair}) -> {pair}
  %v{n + 1} = func.call @first(%u{n}) : ({pair}) -> {T}
"""

    first = f"""func.func private @first(%t: {pair}) -> {T} {{
  %x = "mhlo.get_tuple_element"(%t) {{index = 0 : i32}} : ({pair}) -> {T}
  return %x : {T}
}}
"""
    return _main([step(n) for n in range(ops // 4)], f", %token: {token}") + first


def hlo_layers(ops):
    """Layers with a composite, a softmax, reshapes that cancel, and arithmetic on constants."""
    row, grid = "tensor<4xf32>", "tensor<2x2xf32>"

    def reduction(name, operand, start, combiner):
        return f"""\
  {name}s = stablehlo.reduce({operand} init: {start}) applies stablehlo.{combiner}
      across dimensions = [0] : ({row}, {T}) -> {T}
  {name} = stablehlo.broadcast_in_dim {name}s, dims = [] : ({T}) -> {row}"""

    def step(n):
        return f"""\
  %a{n} = stablehlo.composite "acme.f" %v{n} {{decomposition = @f}} : ({row}) -> {row}
  %b{n} = stablehlo.reshape %a{n} : ({row}) -> {grid}
  %c{n} = stablehlo.reshape %b{n} : ({grid}) -> {row}
  %low{n} = stablehlo.constant dense<0xFF800000> : {T}
  %one{n} = stablehlo.constant dense<{n % 7}.0> : {T}
  %two{n} = stablehlo.add %one{n}, %one{n} : {T}
  %zero{n} = stablehlo.constant dense<0.0> : {T}
{reduction(f"%top{n}", f"%c{n}", f"%low{n}", "maximum")}
  %d{n} = stablehlo.subtract %c{n}, %top{n} : {row}
  %e{n} = stablehlo.exponential %d{n} : {row}
{reduction(f"%sum{n}", f"%e{n}", f"%zero{n}", "add")}
  %p{n} = stablehlo.divide %e{n}, %sum{n} : {row}
  %v{n + 1} = stablehlo.clamp %zero{n}, %p{n}, %two{n} : ({T}, {row}, {T}) -> {row}
"""

    negate = f"""func.func private @f(%x: {row}) -> {row} {{
  %0 = stablehlo.negate %x : {row}
  return %0 : {row}
}}
"""
    return _main([step(n) for n in range(ops // 19)], type=row) + negate


def weighted_layers(ops):
    row = "tensor<128xi8>"

    def step(n):
        return f"""\
  %w{n} = stablehlo.constant dense<"0x{n + 1:0256X}"> : {row}
  %v{n + 1} = stablehlo.add %v{n}, %w{n} : {row}
"""

    return _main([step(n) for n in range(ops // 2)], type=row)


FAMILIES = {
    weighted_layers: ["externalize-weights", "embed-weights"],
    hlo_layers: ["inline-composites", "wrap-composites", "simplify", "to-precision"],
    imported_graph: [
        "tf-executor-graph-pruning",
        "tf-executor-island-coarsening",
        "tf-executor-tpu-v1-island-coarsening",
        "tf-executor-gather-clusters",
        "tf-executor-to-functional-conversion",
        "to-clusters",
        "tf-tpu-prepare-bridge",
        "tf-tpu-validate-session-inputs",
    ],
    host_ops: [
        "tf-mark-ops-for-outside-compilation",
        "tf-extract-head-tail-outside-compilation",
        "tf-extract-outside-compilation",
        "tf-tpu-sharding-identification",
    ],
    compiled_calls: ["tf-xla-cluster-formation", "verify-clustering-pass"],
    conditionals: [
        "tf-merge-control-flow",
        "merge-conditionals",
        "tf-unify-predicates",
        "tf-device-constant-sinking",
        "tf-device-cluster-outlining",
        "tf-dissolve-clusters",
        "tf-region-control-flow-to-functional",
        "to-executor",
    ],
    straight_line: [
        "tf-group-by-dialect",
        "tf-order-by-dialect",
        "tf-canonicalize-compile-and-replicate-attributes",
        "tf-tpu-cluster-formation",
        "tf-functional-to-executor-conversion",
        "partition",
        "cse",
        "dce",
    ],
    hlo_tuples: [
        "xla-adjust-layout",
        "mhlo-flatten-tuple",
        "flatten-tuples",
        "expand-hlo-tuples",
        "upgrade-to-stablehlo",
    ],
    one_computation: ["tf-tpu-validate-inputs"],
    one_island: ["tf-executor-break-up-islands", "tf-executor-split-into-island-per-op"],
    small_functions: [
        "tf-functional-control-flow-to-regions",
        "inline",
        "symbol-dce",
        "strip-debuginfo",
    ],
    tpu_islands: ["tf-executor-tpu-v1-island-outlining", "tf-executor-tpu-v1-island-inlining"],
}
"""The passes that each kind of input gives work in proportion to its size."""

OPTIONS = {
    "externalize-weights": "file=weights.safetensors",
    "embed-weights": "file=weights.safetensors",
    "partition": "supported=tf.Neg,tf.AddV2",
    "expand-hlo-tuples": "entry-function=first",
}

PREPARATIONS = {
    "embed-weights": "externalize-weights",
    "tf-executor-tpu-v1-island-inlining": "tf-executor-tpu-v1-island-outlining",
    "tf-extract-outside-compilation": "tf-mark-ops-for-outside-compilation",
    "tf-tpu-sharding-identification": "tf-device-cluster-outlining",
}
"""Passes whose input another pass makes."""

ONLY_VALIDATE = [
    "tf-tpu-prepare-bridge",
    "tf-tpu-validate-inputs",
    "tf-tpu-validate-session-inputs",
    "verify-clustering-pass",
]
"""Passes that look at every op and change none."""
