import array
import ctypes
import mmap
import os
import sys

import numpy as np
import openvino_like as ovl
import pytest
from support import ML_TYPES, NUMPY_TYPES, assert_same, counting, run_alone


@pytest.mark.parametrize(("type", "dtype"), (NUMPY_TYPES | ML_TYPES).items(), ids=str)
def test_every_type_makes_the_round_trip_on_the_same_memory(type, dtype):
    original = (1 + counting(4, 6) % 2).astype(dtype)[::-1, 1::2].T
    tensor = ovl.from_dlpack(original)
    assert (tensor.element_type, tensor.data()) == (type, original.ctypes.data)
    assert tensor.tolist() == original.tolist()
    for back in [np.asarray(tensor), *([np.from_dlpack(tensor)] if type in NUMPY_TYPES else [])]:
        assert (back.dtype, back.strides) == (original.dtype, original.strides)
        assert back.ctypes.data == original.ctypes.data


def test_each_side_keeps_the_others_memory_and_then_lets_go():
    source = counting(4)
    references = sys.getrefcount(source)
    view = ovl.from_dlpack(source)[1:]
    assert sys.getrefcount(source) == references + 1
    del view
    assert sys.getrefcount(source) == references

    tracker = ovl.TrackingAllocator()
    for export in (np.from_dlpack, np.asarray, ovl.Tensor.__dlpack__):
        exported = export(ovl.ones(ovl.u8, 10, allocator=tracker))
        assert tracker.stats().live_bytes == 10
        del exported
        assert tracker.stats().live_bytes == 0


def test_read_only_holds_both_ways():
    source = counting(3)
    source.flags.writeable = False
    tensor = ovl.from_dlpack(source)
    for write in (lambda: tensor.fill(0), lambda: ovl.concat([counting(3)], out=source)):
        with pytest.raises(ovl.ReadOnlyError):
            write()
    assert not np.from_dlpack(tensor).flags.writeable
    assert not np.asarray(tensor).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        tensor.__dlpack__()


def test_a_capsule_serves_once():
    source = counting(3)
    references = sys.getrefcount(source)
    for keywords in ({}, {"max_version": (1, 0)}):
        capsule = source.__dlpack__(**keywords)
        assert ovl.from_dlpack(capsule).tolist() == [0, 1, 2]
        with pytest.raises(ovl.ExchangeError, match="already used"):
            ovl.from_dlpack(capsule)
    del capsule
    assert sys.getrefcount(source) == references


@pytest.mark.parametrize(
    ("offset", "byte", "cause"), [(0, 2, "version 2"), (40, 7, "device type 7"), (52, 3, "code 3")]
)
def test_an_unsupported_capsule_is_refused_and_released(offset, byte, cause):
    source = counting(3)
    references = sys.getrefcount(source)
    capsule = source.__dlpack__(max_version=(1, 0))
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    ctypes.memset(pointer(capsule, b"dltensor_versioned") + offset, byte, 1)
    with pytest.raises(ovl.ExchangeError, match=cause):
        ovl.from_dlpack(capsule)
    del capsule
    assert sys.getrefcount(source) == references


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (np.zeros(2, ">f4"), "byte order"),
        (np.zeros(2, object), "only supports"),
        (np.frombuffer(bytearray(9), np.float32, offset=1), "not aligned"),
    ],
)
def test_an_unsupported_array_gives_the_cause(source, cause):
    with pytest.raises(ovl.ExchangeError, match=cause):
        ovl.from_dlpack(source)


def test_takes_old_producers_but_writes_to_no_copy():
    class Old:
        def __dlpack__(self):
            return counting(2).__dlpack__()

    class Copying:
        def __dlpack__(self, **keywords):
            return counting(2).__dlpack__(copy=True, **keywords)

    assert ovl.equal(Old(), Copying())
    with pytest.raises(ovl.ExchangeError, match="would be lost"):
        ovl.ones(ovl.i32, 2).copy_to(Copying())


def test_honours_the_consumers_keywords():
    tensor = ovl.from_dlpack(counting(3))
    assert tensor.__dlpack_device__() == (1, 0)
    assert not np.shares_memory(np.from_dlpack(tensor, copy=True), tensor)
    assert np.shares_memory(np.from_dlpack(tensor, copy=False, device="cpu"), tensor)
    assert '"dltensor"' in repr(tensor.__dlpack__(max_version=(0, 8)))
    assert '"dltensor_versioned"' in repr(tensor.__dlpack__(max_version=(2, 0)))
    for keywords in ({"stream": 1}, {"dl_device": (2, 0)}):
        with pytest.raises(BufferError):
            tensor.__dlpack__(**keywords)


def test_numpy_converts_and_copies_when_asked():
    tensor = ovl.from_dlpack(counting(2, 3)).astype(ovl.bf16)
    with pytest.raises(TypeError, match="astype"):
        np.asarray(tensor.astype(ovl.u4_packed))
    assert_same(np.array(tensor, np.float32), counting(2, 3, dtype=np.float32))
    assert not np.shares_memory(np.array(tensor), tensor)


def test_wraps_buffers_and_holds_them():
    buffer = bytearray(range(8))
    tensor = ovl.Tensor.wrap(ovl.u8, (2, 2), buffer, strides=(-4, 2), offset=5)
    assert tensor.tolist() == [[5, 7], [1, 3]]
    tensor[0, 0] = 50
    assert buffer[5] == 50
    with pytest.raises(BufferError):
        buffer.clear()
    del tensor
    buffer.clear()
    assert ovl.Tensor.wrap(ovl.u4_packed, 2, b"\x21").is_read_only()
    assert ovl.Tensor.wrap(ovl.f32, (), array.array("f", [1.5])).item() == 1.5
    assert ovl.Tensor.wrap(ovl.i64, 2, mmap.mmap(-1, 4096)).tolist() == [0, 0]


def test_wraps_an_address_and_holds_its_owner():
    owner = counting(4)
    references = sys.getrefcount(owner)
    tensor = ovl.Tensor.wrap(ovl.i32, 4, np.uint64(owner.ctypes.data), 16, owner=owner)
    assert (tensor.tolist(), sys.getrefcount(owner)) == ([0, 1, 2, 3], references + 1)
    for data, size, cause in [
        (owner.ctypes.data, None, "needs `bytes`"),
        (owner, 20, "the buffer has 16"),
        (owner[:3], None, "needs 16 bytes"),
        (owner[::2], None, "contiguous"),
        (owner.reshape(2, 2).T, None, "row-major"),
        (owner.astype(object), None, "pointers"),
        (np.zeros(2, [("a", object)]), None, "pointers"),
        (np.zeros(1, [("Oz", "c8")]), None, "needs 16 bytes"),
        (ctypes.c_void_p(owner.ctypes.data), 8, "pointers"),
    ]:
        with pytest.raises(ovl.Error, match=cause):
            ovl.Tensor.wrap(ovl.i32, 4, data, size, owner=owner)


@pytest.mark.skipif("FAKE_CUDA" not in os.environ, reason="needs the fake device that CMake builds")
def test_hands_streams_over_on_a_device():
    run_alone("""
        import os, pickle, pytest
        ovl.Core().register_plugin(os.environ["FAKE_CUDA"])
        ours, theirs = ovl.Stream("cuda:1"), ovl.Stream("cuda:1")
        tensor = ovl.full(ovl.i32, 3, 7, allocator="cuda:1", stream=ours)

        class Producer:
            streams = []
            def __dlpack__(self, stream, max_version):
                self.streams.append(stream)
                return tensor.__dlpack__(stream=stream, max_version=max_version)
            def __dlpack_device__(self):
                return tensor.__dlpack_device__()

        # The device runs a stream only when something waits for it, so 7 shows the ordering.
        imported = ovl.from_dlpack(Producer(), stream=theirs)
        assert imported.to("cpu", stream=theirs).tolist() == [7] * 3
        assert imported.device_data() == tensor.device_data()
        tensor.fill(8, stream=ours)
        assert ovl.equal(Producer(), [8] * 3)
        assert Producer.streams == [theirs.native_handle, None]

        class Managed(Producer):
            def __dlpack_device__(self):
                return 13, 0
        ovl.from_dlpack(Managed(), stream=theirs)
        assert Producer.streams[-1] == theirs.native_handle

        assert tensor.__dlpack_device__() == (2, 1)
        assert np.from_dlpack(tensor, device="cpu").tolist() == [8] * 3
        assert pickle.loads(pickle.dumps(tensor)).device == tensor.device
        assert np.asarray(tensor.to(ovl.pinned("cuda:1"), stream=ours)).tolist() == [8] * 3
        with pytest.raises(BufferError, match="0 is not a stream"):
            tensor.__dlpack__(stream=0)
        with pytest.raises(ovl.Error, match="CUDA:1"):
            np.asarray(tensor)
    """)
