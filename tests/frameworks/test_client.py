"""The door itself, with a package that stands in for a framework and starts at once."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import skerry
from skerry.frameworks import client
from skerry.ir.buffer_file import BufferFile, place_of

TASKS = """
import os, re, sys, skerry
calls = []
def count(): calls.append(1); return len(calls)
def echo(value): print("chatter"); print("noise", file=sys.stderr); return value
def place(array): return skerry.ir.buffer_file.place_of(array)[1], array.tobytes()
def refuse(): raise skerry.Error("it has no head")
def crash(): print("F0 x.cc:1] Check failed: a < b", file=sys.stderr, flush=True); os.abort()
def moved(): import jax.gone
def renamed(): import jax; jax.gone
def spin(path): open(path, "w").write(str(os.getpid())); re.match("(a*)*b", "a" * 99)
"""


@pytest.fixture
def ask(tmp_path, monkeypatch):
    (tmp_path / "jax").mkdir()
    (tmp_path / "jax" / "__init__.py").touch()
    (tmp_path / "tasks.py").write_text(TASKS)
    (tmp_path / "jax-9.8.dist-info").mkdir()
    (tmp_path / "jax-9.8.dist-info" / "METADATA").write_text("Name: jax\nVersion: 9.8\n")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "script")
    worker = client._Worker("jax")
    monkeypatch.setitem(client._workers, "jax", worker)
    yield lambda function, *arguments: client.ask("jax", function, *arguments, task="try it")
    worker.stop()


def test_one_quiet_worker_serves_every_thread_and_keeps_its_state(ask, capfd):
    values = [bytes([index]) * 200_000 for index in range(12)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda value: ask("tasks:echo", value), values)) == values
    assert [ask("tasks:count"), ask("tasks:count")] == [1, 2]
    assert capfd.readouterr() == ("", "")


def test_large_arrays_of_any_type_and_layout_arrive(ask):
    ramp = np.arange(1 << 20).reshape(1024, 1024)
    arrays = [ramp, ramp.T, ramp[::-2], ramp.astype(ml_dtypes.bfloat16), ramp.astype(">i4")]
    arrays += [np.broadcast_to(ramp[0], ramp.shape), ramp[:200].astype(object), ramp[0], ramp]
    echoed = ask("tasks:echo", arrays)
    for array, echo in zip(arrays, echoed, strict=True):
        np.testing.assert_array_equal(echo, array, strict=True)
    assert echoed[0] is echoed[-1]
    assert echoed[0].flags.writeable


def test_an_array_that_lies_in_a_file_is_mapped_by_the_worker(ask):
    ramp, file = np.arange(1 << 20, dtype=np.int32), BufferFile()
    file.append([b"other"])
    start = file.append([ramp.data])
    mapped = np.frombuffer(file.view(start, ramp.nbytes), np.int32)
    assert ask("tasks:place", mapped[3:]) == (start + 12, ramp[3:].tobytes())
    assert place_of(mapped[::-1]) is None
    np.testing.assert_array_equal(ask("tasks:echo", mapped[::-1]), ramp[::-1])


def test_each_kind_of_failure_is_told_apart(ask):
    assert ask("tasks:count") == 1
    with pytest.raises(client.RefusedError, match="cannot try it: it has no head"):
        ask("tasks:refuse")
    for function in ("tasks:moved", "tasks:renamed"):
        with pytest.raises(client.ChangedApiError, match=r"private API .* JAX 9\.8: .*gone"):
            ask(function)
    assert ask("tasks:count") == 2
    with pytest.raises(client.CrashError, match=r"JAX crashed \(Abort.*Check failed: a < b"):
        ask("tasks:crash")
    assert ask("tasks:count") == 1


def test_a_busy_worker_is_stopped_when_the_caller_gives_up(ask):
    def give_up():
        raise KeyError

    first = ask("os:getpid")
    with pytest.raises(KeyError), client.interrupted_by(give_up):
        ask("time:sleep", 600)
    assert ask("os:getpid") != first


def test_a_missing_extra_gives_the_install_command(ask, monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", None)
    with pytest.raises(skerry.Error, match=r"cannot try it without .* pip install 'skerry\[jax\]'"):
        ask("tasks:count")


def test_the_worker_follows_the_current_folder(ask, tmp_path, monkeypatch):
    ask("tasks:count")
    monkeypatch.chdir(tmp_path)
    assert ask("os:getcwd") == os.getcwd()


def test_the_users_settings_for_a_framework_stay_out_of_the_worker(ask, monkeypatch):
    names = ["JAX_TRANSFER_GUARD", "JAX_PLATFORM_NAME", "XLA_FLAGS", "TF_XLA_FLAGS", "TPU_NAME"]
    for name in (*names, "JAX_ENABLE_X64", "OMP_NUM_THREADS"):
        monkeypatch.setenv(name, "0")
    assert [name for name in names if ask("os:getenv", name)] == []
    assert [ask("os:getenv", "JAX_ENABLE_X64"), ask("os:getenv", "OMP_NUM_THREADS")] == ["1", "0"]


def run_parent(folder, code):
    start = "from skerry.frameworks.client import ask; import os\n"
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(folder), *sys.path])}
    return subprocess.Popen([sys.executable, "-c", start + code], env=environment, cwd=folder)


@pytest.mark.usefixtures("ask")
def test_preloading_keeps_the_users_settings_and_the_workers_apart(tmp_path, monkeypatch):
    (tmp_path / "jax" / "__init__.py").write_text("import os; assert 'XLA_FLAGS' not in os.environ")
    monkeypatch.setenv("XLA_FLAGS", "--mine")
    code = """
from skerry.frameworks import client
before = dict(os.environ)
client.preload("jax", "")
assert "jax" in client._preloaded and os.environ == before
assert ask("jax", "os:getenv", "XLA_FLAGS", task="") is None
"""
    assert run_parent(tmp_path, code).wait(60) == 0


def test_making_room_stops_only_a_worker_that_holds_no_state(ask, monkeypatch):
    def run():
        pass

    monkeypatch.delitem(sys.modules, "jax", raising=False)
    run.cycle = run
    client.keep_for("jax", run)
    assert ask("tasks:count") == 1
    client.make_room("jax")
    assert ask("tasks:count") == 2
    del run
    client.make_room("jax")
    assert ask("tasks:count") == 1


@pytest.mark.usefixtures("ask")
def test_a_forked_child_gets_a_worker_of_its_own(tmp_path):
    code = """
count = lambda: ask("jax", "tasks:count", task="")
count()
if os.fork() == 0: raise SystemExit(count())
raise SystemExit(10 * os.waitstatus_to_exitcode(os.wait()[1]) + count())
"""
    assert run_parent(tmp_path, code).wait(60) == 12


@pytest.mark.usefixtures("ask")
@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_busy_worker_dies_with_its_killed_parent(tmp_path):
    def wait_for(condition):
        deadline = time.monotonic() + 60
        while not condition() and time.monotonic() < deadline:
            time.sleep(0.02)
        return condition()

    def is_gone():
        try:
            return ") Z " in Path(f"/proc/{worker}/stat").read_text()
        except OSError:
            return True

    note = tmp_path / "pid"
    parent = run_parent(tmp_path, "ask('jax', 'tasks:spin', 'pid', task='')")
    started = wait_for(lambda: note.exists() and note.read_text())
    parent.kill()
    parent.wait()
    worker = int(started)
    if not wait_for(is_gone):
        os.kill(worker, signal.SIGKILL)
        pytest.fail("the worker outlived its parent")
