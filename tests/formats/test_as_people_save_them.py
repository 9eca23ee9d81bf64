"""The same module, however its file was encoded, packed or laid out."""

import gzip
import os

import pytest
from support import command, dump

import skerry

TEXT = dump("tpu_towers.cluster.mlir")
CRLF = TEXT.replace("\n", "\r\n")
VARIANTS = {
    "crlf": CRLF.encode(),
    "cr": ("// a comment\n" + TEXT).replace("\n", "\r").encode(),
    "byte-order mark": TEXT.encode("utf-8-sig"),
    "powershell": CRLF.encode("utf-16"),
    "utf-16 big-endian": b"\xfe\xff" + TEXT.encode("utf-16-be"),
    "utf-16 unmarked": TEXT.encode("utf-16-le"),
    "tabs": TEXT.replace("  ", "\t").encode(),
    "one line": TEXT.replace("\n", " ").encode(),
    "gzip": gzip.compress(TEXT.encode()),
    "gzip of utf-16": gzip.compress(TEXT.encode("utf-16")),
    "latin-1 comment": b"// caf\xe9\n" + TEXT.encode(),
    "dump header": ("// -----// IR Dump After CSE (cse) //----- //\n" + TEXT).encode(),
    "old dump header": (
        "2020-12-01 10:00:00.1: I x.cc:1] hi\n*** IR Dump Before X ***\n" + TEXT
    ).encode(),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant_gives_the_same_module(variant, tmp_path):
    path = tmp_path / "no_telling_name"
    path.write_bytes(VARIANTS[variant])
    assert str(skerry.load(path)) == TEXT


def test_bytes_that_are_not_utf8_survive_in_strings():
    module = skerry.load(b'"t.op"() {a = "\xff\xc3\xa9", b = #t.x<"\xfe">} : () -> ()')
    assert r'a = "\FF\C3\A9"' in str(module)
    assert b'#t.x<"\xfe">' in str(module).encode(errors="surrogateescape")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\x7fELF\x02\x01\x01\0\0\0", "binary data"),
        (b"\x89PNG\r\n\x1a\n", "expected an operation"),
        (gzip.compress(TEXT.encode())[:-200], "damaged gzip"),
        (TEXT.encode("utf-16")[:-1], "not valid UTF-16"),
    ],
    ids=["executable", "picture", "cut gzip", "cut utf-16"],
)
def test_junk_is_a_short_error(data, message):
    with pytest.raises(skerry.Error, match=message) as caught:
        skerry.load(data)
    assert len(str(caught.value)) < 400


def test_a_log_of_dumps_needs_and_takes_splitting():
    log = "".join(f"// -----// IR Dump After {name} (x) //----- //\n{TEXT}\n" for name in "AB")
    assert "log of 2 dumps: read it with --split-input-file" in command(stdin=log).stderr
    assert command("--split-input-file", stdin=log).stdout == f"{TEXT}\n// -----\n{TEXT}"


def test_missing_files_and_plain_folders(tmp_path):
    with pytest.raises(skerry.Error, match=r"cannot read .*absent.*No such file"):
        skerry.load(tmp_path / "absent")
    with pytest.raises(skerry.Error, match="no SavedModel"):
        skerry.load(tmp_path)


@pytest.mark.parametrize("name", ["out.mlir", "out.mlir.gz"])
def test_save_then_load(name, tmp_path):
    skerry.save(skerry.parse(TEXT), tmp_path / name)
    assert str(skerry.load(tmp_path / name)) == TEXT
    assert (tmp_path / name).read_bytes().startswith(b"\x1f\x8b") == name.endswith(".gz")


def test_saving_keeps_the_mode_and_follows_a_link(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_text("old")
    target.chmod(0o600)
    link.symlink_to(target)
    skerry.save(skerry.parse(TEXT), link)
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (
        True,
        TEXT,
        0o600,
    )


def test_an_invalid_module_leaves_the_file_alone(tmp_path):
    module = skerry.parse(TEXT)
    next(module.walk("func.return")).erase()
    (tmp_path / "out").write_text("old")
    with pytest.raises(skerry.Error, match="no terminator"):
        skerry.save(module, tmp_path / "out")
    assert (os.listdir(tmp_path), (tmp_path / "out").read_text()) == (["out"], "old")


def test_a_keras_file_is_told_how_to_become_a_saved_model(tmp_path):
    (tmp_path / "m.keras").write_bytes(b"PK\x03\x04" + bytes(40))
    with pytest.raises(skerry.Error, match=r"model\.export"):
        skerry.load(tmp_path / "m.keras")
