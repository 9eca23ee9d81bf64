"""Marking host ops, and taking them out of their cluster."""

import pytest
from support import ROOT, count

import skerry

MARK = "tf-mark-ops-for-outside-compilation"
HEAD_TAIL = "tf-extract-head-tail-outside-compilation"
EXTRACT = "tf-extract-outside-compilation"
ALIASES = """
!f = tensor<f32>
!s = tensor<!tf_type.string>
!v = tensor<!tf_type.resource<tensor<f32>>>
"""


def cluster(body, attributes="allow_soft_placement = true", rest=""):
    """`body` gives `%out`. `HOST` marks an op."""
    text = f"""{ALIASES}
    func.func @main(%x: !f, %p: tensor<i1>, %v: !v) -> !f {{
      %0 = "tf_device.cluster"() ({{
        {body}
        tf_device.return %out : !f
      }}) {{{attributes}}} : () -> !f
      return %0 : !f
    }}
    {rest}"""
    return skerry.parse(text.replace("HOST", '{_xla_outside_compilation = "0"}'))


def marked(module):
    return [op.name for op in module.descendants() if "_xla_outside_compilation" in op.attrs]


def inside(module, name):
    return [op.name for outer in module.walk(name) for op in outer.walk("tf.*")]


CHAIN = """%a = "tf.Sin"(%x) : (!f) -> !f
           %b = "tf.Cos"(%a) : (!f) -> !f
           %out = "tf.MyOp"(%b) : (!f) -> !f"""


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["tf.MyOp"]),
        ({"unsupported": "Sin"}, ["tf.Sin", "tf.MyOp"]),
        ({"supported": "tf.My*,Sin"}, ["tf.Cos"]),
    ],
)
def test_users_can_say_what_their_device_supports(options, expected):
    assert marked(skerry.run(cluster(CHAIN), MARK, **options)) == expected


def test_without_soft_placement_an_unsupported_op_is_an_error():
    with pytest.raises(skerry.Error, match="MyOp' op cannot be compiled for the device"):
        skerry.run(cluster(CHAIN, ""), MARK)


CALL = '%out = "tf.PartitionedCall"(%x) {f = @f} : (!f) -> !f'
CALLEE = 'func.func private @f(%x: !f) -> !f {{ %0 = "{}"(%x) {} : (!f) -> !f return %0 : !f }}'


def test_a_call_is_marked_for_what_its_callee_holds():
    for name, expected in (("tf.Sin", []), ("tf.MyOp", ["tf.PartitionedCall"])):
        assert marked(skerry.run(cluster(CALL, rest=CALLEE.format(name, "")), MARK)) == expected


def test_a_mark_in_a_callee_is_not_dropped():
    with pytest.raises(skerry.Error, match="from a function that a cluster calls"):
        skerry.run(cluster(CALL, rest=CALLEE.format("tf.Sin", "HOST")), EXTRACT)


def test_a_mark_waits_for_its_cluster_to_be_formed():
    module = skerry.load(ROOT / "tests" / "models" / "tpu_outside_compilation.mlir")
    assert marked(skerry.run(module, EXTRACT)) == ["tf.Sin"]


SHARED_VARIABLE = """
    "tf.AssignVariableOp"(%v, %x) : (!v, !f) -> ()
    "tf.AssignAddVariableOp"(%v, %x) HOST : (!v, !f) -> ()
    %out = "tf.ReadVariableOp"(%v) : (!v) -> !f"""


def test_a_host_op_keeps_its_place_between_the_devices_accesses():
    module = skerry.run(cluster(SHARED_VARIABLE), HEAD_TAIL)
    assert count(module, "tf_device.launch") == 0
    skerry.run(module, EXTRACT)
    assert [name for name in inside(module, "tf_device.launch") if "Const" not in name][1:] == [
        "tf._XlaRecvAtHost",
        "tf.AssignAddVariableOp",
        "tf._XlaSendFromHost",
    ]


def test_a_conditional_that_yields_a_hosts_string_goes_to_the_host_whole():
    body = """
    %s = "tf.IfRegion"(%p) ({
      %t = "tf.AsString"(%x) HOST : (!f) -> !s
      "tf.Yield"(%t) : (!s) -> ()
    }, {
      %t = "tf.Const"() {value = dense<"1"> : !s} : () -> !s
      "tf.Yield"(%t) : (!s) -> ()
    }) {is_stateless = true} : (tensor<i1>) -> !s
    %n = "tf.StringToNumber"(%s) : (!s) -> !f
    %out = "tf.Neg"(%n) : (!f) -> !f"""
    module = skerry.run(cluster(body), EXTRACT)
    assert inside(module, "tf_device.cluster") == ["tf._XlaHostComputeMlir", "tf.Neg"]


def test_each_side_gets_its_own_string_constant():
    body = """
    %s = "tf.Const"() {value = dense<"1"> : !s} : () -> !s
    "tf.Assert"(%p, %s) : (tensor<i1>, !s) -> ()
    %out = "tf.StringToNumber"(%s) : (!s) -> !f"""
    module = skerry.run(cluster(body), [MARK, EXTRACT])
    assert inside(module, "tf_device.cluster") == ["tf.Const", "tf.Assert"]
    assert inside(module, "tf_device.launch") == ["tf.Const", "tf.StringToNumber"]


def test_the_shape_function_of_a_dynamic_result_is_a_module_with_its_callees():
    body = """
    %u = "tf.PartitionedCall"(%x) {f = @f, _xla_outside_compilation = "0"} : (!f) -> tensor<*xf32>
    %out = "tf.Neg"(%u) : (tensor<*xf32>) -> !f"""
    module = skerry.run(cluster(body, rest=CALLEE.format("tf.Sin", "")), EXTRACT)
    (exchange,) = module.walk("tf._XlaHostComputeMlir")
    shapes = skerry.parse(exchange.string_attr("host_mlir_module"))
    assert [function.string_attr("sym_name") for function in shapes.functions] == ["host_func", "f"]


def test_the_host_is_that_of_the_assigned_core():
    """Two tasks have one core each. The cluster is assigned to the second."""
    topology = r"\0A\04\02\01\01\01\10\02\18\01\22\08\00\00\00\00\01\00\00\00"
    body = '%out = "tf.Sin"(%x) HOST : (!f) -> !f'
    module = cluster(body, f'topology = "{topology}", device_assignment = [1, 0, 0, 0]')
    module.attributes["tf.devices"] = [f"/job:w/replica:0/task:{n}/device:TPU:0" for n in (10, 2)]
    (launch,) = skerry.run(module, HEAD_TAIL).walk("tf_device.launch")
    assert launch.string_attr("device") == "/job:w/replica:0/task:10/device:CPU:0"


def test_a_loops_argument_is_sent_once_for_both_branches():
    body = """%out = "tf.WhileRegion"(%x) ({
      ^bb0(%a: !f):
        "tf.Yield"(%p) : (tensor<i1>) -> ()
      }, {
      ^bb0(%a: !f):
        %b = "tf.IfRegion"(%p) ({
          %c = "tf.Sin"(%a) HOST : (!f) -> !f
          "tf.Yield"(%c) : (!f) -> ()
        }, {
          %c = "tf.Cos"(%a) HOST : (!f) -> !f
          "tf.Yield"(%c) : (!f) -> ()
        }) {is_stateless = true} : (tensor<i1>) -> !f
        "tf.Yield"(%b) : (!f) -> ()
      }) {is_stateless = true} : (!f) -> !f"""
    module = skerry.run(cluster(body), EXTRACT, check=True)
    receives = module.walk("tf._XlaRecvAtHost")
    assert [op.parent.name for op in receives] == ["tf.WhileRegion"] * 2


NESTED = """%s = "tf.Sin"(%x) : (!f) -> !f
    {}
    %out = "tf_device.cluster"() ({{
      {}
      %c = "tf.Cos"(%b) : (!f) -> !f
      tf_device.return %c : !f
    }}) {} : () -> !f"""


@pytest.mark.parametrize("passes", [[EXTRACT], [HEAD_TAIL, EXTRACT]])
@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        ("", '%b = "tf.Abs"(%s) HOST : (!f) -> !f'),
        ('%a = "tf.Neg"(%s) HOST : (!f) -> !f', '%b = "tf.Abs"(%a) HOST : (!f) -> !f'),
        (
            '%a = "tf.AsString"(%s) HOST : (!f) -> !s',
            '%b = "tf.StringToNumber"(%a) HOST : (!s) -> !f',
        ),
        (
            '"tf.AssignVariableOp"(%v, %s) HOST : (!v, !f) -> ()',
            '%b = "tf.ReadVariableOp"(%v) HOST : (!v) -> !f',
        ),
    ],
    ids=["alone", "number", "string", "variable"],
)
def test_nested_clusters_share_one_host_program(outer, inner, passes):
    module = cluster(NESTED.format(outer, inner, '{device = "", allow_soft_placement = true}'))
    expected = marked(module)
    skerry.run(module, passes, check=True)
    (launch,) = module.walk("tf_device.launch")
    assert launch.enclosing("tf_device.cluster") is None
    assert [op.name for op in launch.walk("tf.[A-Z]*")] == expected


def test_an_inner_cluster_for_another_device_cannot_share_the_host_program():
    body = NESTED.format("", '%b = "tf.Abs"(%s) HOST : (!f) -> !f', '{device = "/device:GPU:0"}')
    with pytest.raises(skerry.Error, match="differs in 'device' from the cluster around it"):
        skerry.run(cluster(body), EXTRACT)


def test_a_cluster_that_an_unformed_cluster_calls_is_split_with_it():
    caller = """func.func @caller(%x: !f, %p: tensor<i1>, %v: !v) -> !f {
      "tf.TPUReplicateMetadata"() {_tpu_replicate = "c", num_replicas = 1} : () -> ()
      %0 = "tf.PartitionedCall"(%x, %p, %v) {f = @main, _tpu_replicate = "c"}
        : (!f, tensor<i1>, !v) -> !f
      return %0 : !f
    }"""
    module = cluster(CHAIN.replace('"tf.Cos"(%a)', '"tf.Cos"(%a) HOST'), "", caller)
    module.functions[0].attributes["sym_visibility"] = "private"
    text = str(module)
    assert str(skerry.run(module, [HEAD_TAIL, EXTRACT])) == text
    skerry.run(module, "tf-canonicalize-compile-and-replicate-attributes,tf-tpu-cluster-formation")
    skerry.run(module, ["inline", "symbol-dce", EXTRACT])
    (launch,) = module.walk("tf_device.launch")
    assert launch.enclosing("tf_device.cluster") is None
    assert [op.name for op in launch.walk("tf.[A-Z]*")] == ["tf.Cos"]


def test_a_function_that_is_marked_for_compilation_does_not_hold_back_its_cluster():
    module = cluster(SHARED_VARIABLE)
    module.functions[0].attributes["_xla_compile_device_type"] = "CPU"
    assert "tf.AssignAddVariableOp" in inside(skerry.run(module, EXTRACT), "tf_device.launch")


@pytest.mark.parametrize("cores", [1, 2])
def test_a_transfer_that_the_user_wrote_keeps_its_address_on_every_core(cores):
    body = """
    %k = "tf._XlaCompileMlirPlaceholderProgramKey"() {EACH} : () -> tensor<3x!tf_type.string>
    %o = "tf._TPUDeviceOrdinalPlaceholder"() {logical_core = 5, EACH} : () -> tensor<i64>
    %a = "tf._XlaRecvAtHost"(%k) {key = "in", device_ordinal = 3, _xla_has_host_transfer, EACH}
      : (tensor<3x!tf_type.string>) -> !f
    %w = "tf.Iota"() {_XlaSharding = "\\08\\03\\1A\\01\\02"} : () -> tensor<2xf32>
    "tf.MyOp"(%w, %a, %o) {EACH} : (tensor<2xf32>, !f, tensor<i64>) -> ()
    %out = "tf.Neg"(%x) : (!f) -> !f"""
    each = '_xla_outside_compilation = "0", _xla_map_outside_compilation'
    module = cluster(body.replace("EACH", each), f"num_cores_per_replica = {cores}")
    launches = list(skerry.run(module, EXTRACT).walk("tf_device.launch"))
    assert len(launches) == cores
    for core, launch in enumerate(launches):
        ordinals = [op.int_attr("device_ordinal") for op in launch.walk("tf._XlaRecvAtHost")]
        assert ordinals == [3, core]
        (placeholder,) = launch.walk("tf._TPUDeviceOrdinalPlaceholder")
        assert placeholder.int_attr("logical_core") == 5
