import collections.abc
import json
import os
import signal
import struct
import subprocess
import sys
import zipfile

import numpy as np
import openvino_like as ovl
import pytest
import safetensors
import safetensors.numpy
from support import NUMPY_TYPES, assert_same, counting

ARRAYS = {"layer/wëight": counting(3, 4, dtype=np.float16), "": counting(), "none": counting(0, 2)}


@pytest.mark.parametrize("dtype", NUMPY_TYPES.values())
def test_npy_equals_numpys_byte_for_byte(tmp_path, dtype):
    array = counting(3, 4, dtype=dtype)
    np.save(tmp_path / "theirs.npy", array)
    ovl.save(str(tmp_path / "ours.npy"), array)
    assert (tmp_path / "ours.npy").read_bytes() == (tmp_path / "theirs.npy").read_bytes()
    np.save(tmp_path / "odd.npy", array.astype(array.dtype.newbyteorder(">"), order="F"))
    assert_same(ovl.load(tmp_path / "odd.npy"), array)
    assert_same(ovl.load_mapped(tmp_path / "theirs.npy"), array)


@pytest.mark.parametrize("compress", [False, True])
def test_npz_crosses_to_numpy_and_back(tmp_path, compress):
    ovl.save_archive(tmp_path / "ours.npz", ARRAYS, compress=compress)
    with np.load(tmp_path / "ours.npz") as theirs:
        (np.savez_compressed if compress else np.savez)(tmp_path / "theirs.npz", **theirs)
    loaded = ovl.load_archive(tmp_path / "theirs.npz")
    assert loaded.keys() == ARRAYS.keys()
    for name, array in ARRAYS.items():
        assert_same(loaded[name], array)


def test_safetensors_crosses_to_the_reference_and_back(tmp_path):
    ovl.save_archive(tmp_path / "ours.safetensors", ARRAYS, metadata={"by": "ü"})
    with safetensors.safe_open(tmp_path / "ours.safetensors", "numpy") as file:
        theirs = {name: file.get_tensor(name) for name in ARRAYS}
        safetensors.numpy.save_file(theirs, tmp_path / "theirs.safetensors", file.metadata())
    archive = ovl.load(tmp_path / "theirs.safetensors")
    assert (archive.format, archive.metadata) == (ovl.FileFormat.safetensors, {"by": "ü"})
    for name, array in ARRAYS.items():
        assert_same(archive[name], array)
        assert_same(archive.map(name), array)


def test_the_reference_reads_our_narrow_types(tmp_path):
    types = {
        "BF16": ovl.bf16,
        "F8_E4M3": ovl.f8e4m3,
        "F8_E8M0": ovl.f8e8m0,
        "F4": ovl.f4e2m1_packed,
    }
    tensors = {
        name: ovl.from_values((2, 2), [0.5, 1, 2, 4], type).T for name, type in types.items()
    }
    ovl.save_archive(tmp_path / "a.safetensors", tensors)
    assert dict(safetensors.deserialize((tmp_path / "a.safetensors").read_bytes())) == {
        name: {"dtype": name, "shape": [2, 2], "data": tensor.tobytes()}
        for name, tensor in tensors.items()
    }


def test_an_archive_is_a_lazy_mapping(tmp_path):
    np.savez(tmp_path / "a.npz", good=counting(2), text=np.array("words"))
    tracker = ovl.TrackingAllocator()
    with ovl.load(tmp_path / "a.npz", allocator=tracker) as archive:
        assert isinstance(archive, collections.abc.Mapping)
        assert (list(archive.keys()), len(archive)) == (["good", "text"], 2)
        assert ("good" in archive, 0 in archive, archive.get("other")) == (True, False, None)
        assert (archive.info("good").shape, tracker.stats().allocations) == ((2,), 0)
        good = archive["good"]
        with pytest.raises(KeyError, match="other"):
            archive["other"]
        with pytest.raises(ovl.Error, match="text"):
            archive["text"]
    assert (good.tolist(), tracker.stats().live_bytes) == ([0, 1], 8)
    with pytest.raises(ValueError, match="closed"):
        archive["good"]


def test_saves_shards_one_tensor_at_a_time(tmp_path):
    index = tmp_path / "model.safetensors.index.json"
    entries = [ovl.TensorInfo(name, ovl.i32, 100) for name in "abc"]
    ovl.save_archive_from(index, entries, lambda e: counting(100) + ord(e.name), shard_bytes=500)
    with pytest.raises(ZeroDivisionError):
        ovl.save_archive_from(index, entries, lambda e: 1 / 0)
    shards = json.loads(index.read_text())["weight_map"]
    assert len(set(shards.values())) == 3
    assert_same(safetensors.numpy.load_file(tmp_path / shards["b"])["b"], counting(100) + 98)
    assert [tensor[0].item() for tensor in ovl.load(index).values()] == [97, 98, 99]


def test_shards_with_a_long_suffix_are_replaced_too(tmp_path):
    for suffix in ["", *(f"-{turn}" for turn in range(1, 10))]:
        (tmp_path / f"m-00001-of-00001{suffix}.safetensors").touch()
    for _ in range(2):
        ovl.save_archive(tmp_path / "m.safetensors.index.json", ARRAYS)
    assert [path.stem[-3:] for path in tmp_path.glob("*-1?.*")] == ["-11"]


def test_an_interrupted_conversion_leaves_no_shards(tmp_path):
    ovl.save_archive(tmp_path / "in.npz", {str(k): counting(9) for k in range(3000)})
    arguments = ["convert", "in.npz", "m.safetensors.index.json", "--shard-size", "40"]
    with subprocess.Popen(
        [sys.executable, "-Bm", "openvino_like", *arguments], cwd=tmp_path
    ) as tool:
        while tool.poll() is None and not (tmp_path / "m-00001-of-03000.safetensors").exists():
            pass
        tool.terminate()
    # If the signal came too late, the model is whole.
    assert (len(os.listdir(tmp_path)), tool.returncode) in [
        (1, -signal.SIGTERM),
        (3002, -signal.SIGTERM),
        (3002, 0),
    ]


@pytest.mark.parametrize(
    ("entry", "cause"),
    [(b'"dtype":"U8"}}\0junk', "NUL"), (b'"dtype":"I8","dtype":"U8"}}', "twice")],
)
def test_a_header_that_the_reference_refuses_is_refused(tmp_path, entry, cause):
    header = b'{"a":{"shape":[1],"data_offsets":[0,1],' + entry
    (tmp_path / "a.safetensors").write_bytes(struct.pack("<Q", len(header)) + header + b"7")
    with pytest.raises(ovl.BadFileError, match=cause):
        ovl.load_archive(tmp_path / "a.safetensors")


def test_no_member_of_an_npz_goes_missing_unseen(tmp_path):
    path = tmp_path / "a.npz"
    ovl.save_archive(path, {"a": counting(2)})
    with zipfile.ZipFile(path, "a") as archive:
        assert archive.getinfo("a.npy").external_attr >> 16 == 0o100644
        archive.writestr("b", archive.read("a.npy"), zipfile.ZIP_BZIP2)
    with pytest.raises(ovl.UnsupportedError, match='"b"'):
        ovl.load_archive(path)
    # Cut short, just after data that looks like the end of an empty archive.
    end = b"PK\5\6" + bytes(18)
    ovl.save_archive(path, {"a": np.frombuffer(end, np.uint8)})
    path.write_bytes(path.read_bytes().partition(end)[0] + end)
    with pytest.raises(ovl.BadFileError):
        ovl.load_archive(path)


def test_errors_name_the_file_whatever_its_bytes(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9 %s.npy")
    with pytest.raises(FileNotFoundError, match=r"%s\.npy"):
        ovl.load(path)
    path.write_text("<!DOCTYPE html>")
    with pytest.raises(ovl.BadFileError, match="HTML"):
        ovl.load(path)
    with pytest.raises(ovl.Error, match="bf16"):
        ovl.save(path, ovl.ones(ovl.bf16, 1))
    with pytest.raises(TypeError, match="name"):
        ovl.save_archive(tmp_path / "a.npz", {1: counting(1)})
    assert [entry.read_text() for entry in tmp_path.iterdir()] == ["<!DOCTYPE html>"]


def test_carries_the_tool(tmp_path):
    ovl.save_archive(tmp_path / "a.npz", {"weights": counting(7)})
    command = [sys.executable, "-B", "-m", "openvino_like", "info", tmp_path / "a.npz"]
    assert "weights" in subprocess.check_output(command, text=True)
