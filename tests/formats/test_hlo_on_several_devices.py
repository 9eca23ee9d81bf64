"""HLO for several replicas or partitions gives the numbers of all of them, or is refused."""

import os
import subprocess
import sys

import numpy as np
import pytest

import skerry
from skerry.syntax.protos import parse_proto, proto_class

pytestmark = pytest.mark.jax
jax = pytest.importorskip("jax")

X = np.arange(8, dtype=np.float32)
ALL_REDUCE = """// Not this one, replica_count=3
HloModule m, replica_count=2
add { a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT c = f32[] add(a, b) }
ENTRY e { p = f32[4]{0} parameter(0)
  ROOT r = f32[4]{0} all-reduce(p), replica_groups={}, to_apply=add }"""
DUMPING = """
import jax, numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec as P
mesh, x = Mesh(np.array(jax.devices()), ("a",)), np.arange(8, dtype=np.float32)
def summed(x): return x.sum()
def mapped(x): return jax.lax.psum(x.sum(), "a")
for function in summed, jax.shard_map(mapped, mesh=mesh, in_specs=P("a"), out_specs=P()):
    lowered = jax.jit(function, in_shardings=NamedSharding(mesh, P("a"))).lower(x)
    lowered.compile()
    with open(f"lowered_{function.__name__}.pb", "wb") as file:
        file.write(lowered.compiler_ir("hlo").as_serialized_hlo_module_proto())
for count in 1, 2:
    mesh = Mesh(np.array(jax.devices()[:count]), ("a",))
    function = jax.shard_map(lambda x: mapped(x), mesh=mesh, in_specs=P("a"), out_specs=P())
    with open(f"unplaced_{count}.hlo", "w") as file:
        file.write(jax.jit(function).lower(x).as_text("hlo"))
"""


def proto(text):
    from jaxlib import xla_client

    return xla_client.hlo.hlo_module_from_text(text).as_serialized_hlo_module_proto()


def on_two_replicas():
    module = parse_proto("xla.HloModuleProto", proto(ALL_REDUCE))
    devices = module.device_assignment
    devices.replica_count, devices.computation_count = 2, 1
    devices.computation_devices.add(replica_device_ids=[0, 1])
    return module.SerializeToString()


def snapshot():
    hlo = {"hlo_module": parse_proto("xla.HloModuleProto", on_two_replicas())}
    return proto_class("xla.HloSnapshot")(hlo=hlo).SerializeToString()


SOURCES = {
    "text": ALL_REDUCE.encode,
    "proto": on_two_replicas,
    "snapshot": snapshot,
    "proto with groups": lambda: proto(ALL_REDUCE.replace("groups={}", "groups={{0,1}}")),
}


@pytest.mark.parametrize("source", SOURCES)
def test_every_replica_runs(source):
    module = skerry.load(SOURCES[source]())
    for run in (skerry.to_callable(module), lambda x: skerry.execute(module, x)):
        assert run(X[:4])[0].tolist() == [[0, 2, 4, 6]] * 2
        assert run(X.reshape(2, 4))[0].tolist() == [[4, 6, 8, 10]] * 2
        with pytest.raises(skerry.Error, match="but was given"):
            run(np.ones((3, 4), np.float32))


def test_a_proto_that_does_not_count_its_replicas_runs_once_they_are_given():
    module = skerry.load(proto(ALL_REDUCE))
    with pytest.raises(skerry.Error, match="does not say how many"):
        skerry.execute(module, X[:4])
    module.attributes["mhlo.num_replicas"] = 3
    assert skerry.execute(module, X[:4])[0].tolist() == [[0, 3, 6, 9]] * 3


def test_a_collective_of_replicas_is_no_jax_export(tmp_path):
    with pytest.raises(skerry.Error, match=r"all_reduce.* across 2 replicas"):
        skerry.save(skerry.load(ALL_REDUCE.encode()), tmp_path / "out", format="jax-export")


@pytest.fixture(scope="module")
def dumps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dumps")
    flags = "--xla_force_host_platform_device_count=2 --xla_dump_to=."
    environment = os.environ | {
        "XLA_FLAGS": f"{flags} --xla_dump_hlo_as_text --xla_dump_hlo_as_proto"
    }
    subprocess.run([sys.executable, "-c", DUMPING], env=environment, cwd=folder, check=True)
    return folder


@pytest.mark.parametrize("name", ["summed", "mapped"])
@pytest.mark.parametrize("pattern", ["*{}.before*ons.txt", "*{}.before*.hlo.pb", "lowered_{}.pb"])
def test_a_dump_from_before_partitioning_runs_on_whole_arrays(dumps, name, pattern):
    (path,) = dumps.glob(pattern.format(name))
    module = skerry.load(path)
    assert module.int_attr("mhlo.num_partitions") == 2
    assert skerry.to_callable(module)(X) == skerry.execute(module, X) == (28,)


@pytest.mark.parametrize("name", ["summed", "mapped"])
@pytest.mark.parametrize("suffix", ["txt", "hlo.pb"])
def test_a_dump_from_after_partitioning_is_read_but_not_run(dumps, name, suffix, tmp_path):
    (path,) = dumps.glob(f"*{name}.*after_optimizations.{suffix}")
    module = skerry.parse(str(skerry.load(path)))
    for use in (
        lambda: skerry.to_callable(module),
        lambda: skerry.execute(module, X[:4]),
        lambda: skerry.save(module, tmp_path / "out", format="jax-export"),
    ):
        with pytest.raises(skerry.Error, match="after SPMD partitioning"):
            use()


@pytest.mark.parametrize("devices", [1, 2])
def test_a_shard_map_runs_without_sharded_arguments(dumps, devices):
    module = skerry.load(dumps / f"unplaced_{devices}.hlo")
    assert skerry.to_callable(module)(X) == skerry.execute(module, X) == (28,)


def test_a_shard_map_does_not_run_op_by_op(dumps):
    with pytest.raises(skerry.Error, match="runs only as a whole function"):
        skerry.execute(skerry.load(dumps / "unplaced_2.hlo"), X, on_op=lambda *_: None)
