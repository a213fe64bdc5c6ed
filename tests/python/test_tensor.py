import copy
import pickle
import random

import numpy as np
import openvino_like as ovl
import pytest
from support import ML_TYPES, NUMPY_TYPES, assert_same, counting


def test_describes_itself():
    tensor = ovl.zeros(ovl.f16, (2, 3, 4)).permute(2, 0, 1)
    assert (tensor.shape, tensor.strides, tensor.ndim) == ((4, 2, 3), (1, 12, 4), 3)
    assert (tensor.size, tensor.byte_size, len(tensor)) == (24, 48, 4)
    assert tensor.element_type is ovl.f16
    assert (tensor.element_type.name, tensor.device.name) == ("f16", "CPU")
    assert not tensor.is_contiguous()
    assert repr(ovl.from_values(2, [1, 2])).startswith("i64 [2]")


def test_types_come_by_name_or_from_numpy():
    assert ovl.ElementType("u4_packed") == ovl.u4_packed
    for ours, dtype in (NUMPY_TYPES | ML_TYPES).items():
        assert ovl.Tensor(dtype, 1).element_type is ours
        assert ovl.Tensor(np.dtype(dtype), 1).element_type is ours


def random_index(rng, shape):
    def bound(length):
        return rng.choice([None, rng.randint(-length - 2, length + 2), 2**70, -(2**70)])

    items = [
        rng.randrange(-length, length)
        if length and rng.random() < 0.3
        else slice(bound(length), bound(length), rng.choice([None, 1, 2, -1, -3, 2**63]))
        for length in shape
    ]
    begin = rng.randint(0, len(items))
    items[begin : rng.randint(begin, len(items))] = [...]
    for _ in range(rng.randint(0, 2)):
        items.insert(rng.randint(0, len(items)), None)
    return tuple(items)


def test_reads_and_writes_the_same_indices_as_numpy():
    rng = random.Random(7)
    for _ in range(2000):
        array = counting(*(rng.randint(0, 5) for _ in range(rng.randint(0, 4))))
        tensor = ovl.from_dlpack(array.copy())
        index = random_index(rng, array.shape)
        assert_same(tensor[index], array[index])
        value = rng.choice([-1, -array[index]])
        tensor[index] = value
        array[index] = value
        assert_same(tensor, array)


def test_views_share_memory_and_agree_with_numpy():
    array = counting(2, 1, 6)
    tensor = ovl.from_dlpack(array)
    for view, expected in [
        (tensor.T, array.T),
        (tensor.transpose(0, -1), array.swapaxes(0, -1)),
        (tensor.permute([1, 2, 0]), array.transpose(1, 2, 0)),
        (tensor.reshape(3, -1), array.reshape(3, -1)),
        (tensor.reshape(np.array([4, 3])), array.reshape(4, 3)),
        (tensor.squeeze(), array.squeeze()),
        (tensor.unsqueeze(-1), array[..., None]),
        (tensor.slice(2, -1, step=-2), array[..., ::-2]),
        (tensor.select(2, 4), array[..., 4]),
        (tensor[np.int64(1)], array[1]),
        (tensor.broadcast_to((2, 3, 6)), np.broadcast_to(array, (2, 3, 6))),
        (tensor.reinterpret(ovl.i16), array.view(np.int16)),
    ]:
        assert_same(view, expected)
        assert np.shares_memory(view, array)
    assert [row.tolist() for row in tensor] == array.tolist()
    assert tensor.contiguous() is tensor.to("cpu") is tensor


def test_an_overlapping_write_reads_first():
    tensor = ovl.from_dlpack(counting(5))
    tensor[1:] = tensor[:-1]
    assert tensor.tolist() == [0, 0, 1, 2, 3]


@pytest.mark.parametrize(
    "values",
    [True, [[1, -2], [3, True]], [2**64 - 1, 0], [1, 2.5], [-1, 2**63], (1, 2j), range(3)],
    ids=str,
)
def test_python_values_get_numpys_type(values):
    expected = np.array(values, np.uint64 if values == [2**64 - 1, 0] else None)
    tensor = ovl.from_values(expected.shape, values)
    assert_same(tensor, expected)
    assert repr(tensor.tolist()) == repr(expected.tolist())


def test_fills_exactly_with_any_number():
    assert ovl.full(ovl.i64, (), 2**62 + 1).item() == 2**62 + 1
    assert ovl.full(ovl.u64, (), np.uint64(2**64 - 1)).item() == 2**64 - 1
    assert ovl.full(ovl.c64, 1, np.complex64(1 + 2j)).tolist() == [1 + 2j]
    assert float(ovl.full(ovl.f32, 1, ovl.ones(ovl.bf16, ()))) == 1
    assert not ovl.zeros(ovl.u8, (1, 1))


def test_python_numbers_take_the_type_that_they_meet_and_numpys_keep_theirs():
    assert ovl.stack([np.uint8(1), np.uint8(2)]).element_type is ovl.u8
    waves = ovl.from_values(2, [1j, 2], ovl.c64)
    waves[1] = 3j
    ovl.scatter([5], [0], waves)
    assert waves.tolist() == [5, 3j]
    assert ovl.from_values(2, [-8, 7], ovl.i4).tolist() == [-8, 7]
    quantization = ovl.Quantization(np.float32(0.5), 3)
    assert ovl.quantize([1.0], quantization, ovl.u8).tolist() == [5]


def test_one_value_serves_as_a_number():
    tensor = ovl.from_dlpack(counting(4))
    assert (f"{tensor[2]:.1f}", "abcd"[tensor[1]], complex(tensor[3])) == ("2.0", "b", 3)
    assert tensor[tensor[2]].item() == 2
    assert ovl.zeros(ovl.u8, np.array(3)).shape == (3,)
    assert (3 in tensor, 4 in tensor) == (True, False)


def test_gives_row_major_bytes():
    array = counting(3, 4)
    assert ovl.from_dlpack(array).T.tobytes() == array.T.tobytes()
    assert ovl.from_values(4, [9, 1, 2, 3], ovl.u4_packed)[1:].tobytes() == b"\x21\x03"
    assert ovl.Tensor(ovl.f32, (0, 2)).tobytes() == b""


@pytest.mark.parametrize("type", [ovl.f32, ovl.bf16, ovl.i4_packed], ids=str)
def test_pickles_and_copies_by_value(type):
    tensor = ovl.from_dlpack(counting(2, 3)).astype(type).T
    for other in (pickle.loads(pickle.dumps(tensor)), copy.deepcopy(tensor)):
        assert other.element_type is type
        assert ovl.equal(other, tensor)
        other.fill(0)
    assert tensor[2, 1].item() == 5


def test_growing_leaves_exported_arrays_their_memory():
    tensor = ovl.ones(ovl.f32, 4, allocator=ovl.PoolAllocator())
    arrays = [np.asarray(tensor), np.from_dlpack(tensor), tensor[:]]
    tensor.set_shape((100, 100))
    tensor.fill(2)
    assert [array.tolist() for array in arrays] == [[1] * 4] * 3


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda t: t[2], IndexError, "index 2"),
        (lambda t: t[0, -4], IndexError, "axis"),
        (lambda t: t[0, 0, 0], IndexError, "3 indices"),
        (lambda t: t[..., ...], IndexError, "ellipsis"),
        (lambda t: t[2**70], OverflowError, "64 bits"),
        (lambda t: t[[0, 1]], TypeError, "gather"),
        (lambda t: t[np.array([0])], TypeError, "gather"),
        (lambda t: t[True], TypeError, "bool"),
        (lambda t: t[0.5:], TypeError, "integer bounds"),
        (lambda t: t[::0], ValueError, "step"),
        (lambda t: t.T.reshape(6), ValueError, "contiguous"),
        (lambda t: t.reshape(4, -1), ValueError, "-1"),
        (lambda t: t.permute(0, 2**32 + 1), IndexError, "out of range"),
        (lambda t: t.astype("i8"), TypeError, "element type"),
        (lambda t: t.astype(np.dtype(">f4")), TypeError, "element type"),
        (lambda t: t.as_read_only().fill(0), ovl.ReadOnlyError, "read-only"),
        (lambda t: t.copy_to([0, 0, 0]), TypeError, "list"),
        (lambda t: t.fill("1"), TypeError, "number"),
        (lambda t: t.fill(2**64), OverflowError, "64 bits"),
        (lambda t: t.fill(2**31), OverflowError, "does not fit i32"),
        (lambda t: t.__setitem__(0, [0, 0, -(2**31) - 1]), OverflowError, "does not fit"),
        (lambda t: ovl.full(ovl.u8, 1, -1), OverflowError, "does not fit u8"),
        (lambda t: t.clone(allocator=3), TypeError, "allocator"),
        (lambda t: t.clone(stream=3), TypeError, "Stream"),
        (lambda t: t.to("nothing"), ovl.PluginError, "no device"),
        (lambda t: bool(t), ValueError, "one value"),
        (lambda t: len(t[0, 0]), TypeError, "no axes"),
        (lambda t: ovl.zeros(ovl.f32, (2, -3)), OverflowError, "negative"),
        (lambda t: ovl.zeros(ovl.f32, (2, 1.5)), TypeError, "float"),
        (lambda t: ovl.Tensor(ovl.u8, 2**55), MemoryError, "bytes"),
        (lambda t: ovl.from_values(3, [[1], [2, 3]]), ValueError, "ragged"),
        (lambda t: ovl.from_values(3, [1, 2]), ValueError, "2 elements"),
        (lambda t: ovl.ElementType("float"), ValueError, "float"),
        (lambda t: ovl.Tensor.__new__(ovl.Tensor)[0], ValueError, "initialised"),
    ],
)
def test_bad_input_raises_our_error_and_pythons(call, error, cause):
    tensor = ovl.from_dlpack(counting(2, 3))
    with pytest.raises(error, match=cause) as raised:
        call(tensor)
    assert isinstance(raised.value, ovl.Error)
    assert_same(tensor, counting(2, 3))
