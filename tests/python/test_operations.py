import itertools

import ml_dtypes
import numpy as np
import openvino_like as ovl
import pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator
from support import ML_TYPES, NUMPY_TYPES, assert_same, counting

REAL_TYPES = {type: dtype for type, dtype in NUMPY_TYPES.items() if not type.is_complex()}


def test_conversions_in_range_equal_numpys():
    values = np.random.default_rng(1).uniform(0, 127, (70, 301))
    for source, (type, dtype) in itertools.product(REAL_TYPES.values(), REAL_TYPES.items()):
        array = values.astype(source).T
        assert_same(ovl.from_dlpack(array).astype(type), array.astype(dtype))


@pytest.mark.parametrize("type", [ovl.f16, ovl.bf16, ovl.f8e4m3, ovl.f8e5m2, ovl.f4e2m1_packed])
def test_narrow_floats_round_as_ml_dtypes_does(type):
    dtype = (NUMPY_TYPES | ML_TYPES).get(type, ml_dtypes.float4_e2m1fn)
    patterns = np.random.default_rng(2).integers(0, 2**32, 200_000, np.uint32)
    values = np.concatenate([patterns, np.arange(2**16, dtype=np.uint32) << 16]).view(np.float32)
    # It has its own answers to NaN in fp4, and to overflow in e4m3.
    values = values[np.abs(values) <= (464 if type is ovl.f8e4m3 else np.inf)]
    with np.errstate(over="ignore"):
        expected = values.astype(dtype).astype(np.float32)
    assert ovl.from_dlpack(values).astype(type).astype(ovl.f32).tobytes() == expected.tobytes()


def test_normalizes_into_a_new_tensor_or_any_output():
    image = counting(9, 7, 3, dtype=np.uint8).transpose(2, 0, 1)
    mean = np.array([1.5, 2, 3], np.float32).reshape(3, 1, 1)
    expected = (image - mean) / np.float32(255)
    assert_same(ovl.normalize(image, mean, 255), expected)
    assert_same(
        ovl.normalize(image, [[[1.5]], [[2]], [[3]]], 255.0, ovl.f16), expected.astype("f2")
    )
    out = np.zeros((7, 9, 3), np.float32).T
    assert np.shares_memory(ovl.normalize(image, mean, 255, out=out), out)
    assert_same(out, expected)
    with pytest.raises(ovl.TypeMismatchError, match="`out` is f32"):
        ovl.normalize(image, mean, 255, ovl.f16, out=out)


@pytest.mark.parametrize(
    ("type", "code"),
    [
        (ovl.i8, TensorProto.INT8),
        (ovl.u8, TensorProto.UINT8),
        (ovl.i16, TensorProto.INT16),
        (ovl.i4, TensorProto.INT4),
        (ovl.u4, TensorProto.UINT4),
        (ovl.f8e4m3, TensorProto.FLOAT8E4M3FN),
    ],
    ids=str,
)
@pytest.mark.parametrize(("shape", "block"), [((), 0), ((50,), 0), ((6, 4, 5), 16)])
def test_quantisation_equals_the_onnx_reference(type, code, shape, block):
    def reference(operator, values):
        node = helper.make_node(operator, ["x", "scale", "zero"], ["y"], axis=1, block_size=block)
        return ReferenceEvaluator(node).run(None, {"x": values, "scale": scale, "zero": zero})[0]

    rng = np.random.default_rng(3)
    values = rng.normal(0, 8, (6, 50, 5)).astype(np.float32)
    scale = np.array(rng.uniform(0.05, 2, shape), np.float32)
    zero = np.array(rng.integers(0, 4 if type.is_integer() else 1, shape))
    zero = zero.astype(helper.tensor_dtype_to_np_dtype(code))
    quantization = ovl.Quantization(scale, zero, block_size=block)
    expected = reference("QuantizeLinear", values)
    quantised = ovl.quantize(values, quantization, type)
    assert quantised.tolist() == expected.tolist()
    assert_same(ovl.dequantize(quantised, quantization), reference("DequantizeLinear", expected))


ROWS = counting(5, 4, 3)[::-1]
SPLITS = np.array([0, 2, 3, 5])


@pytest.mark.parametrize(
    ("operation", "arguments", "expected"),
    [
        (ovl.gather, (ROWS, [[3, 0], [1, 1]], 1), ROWS[:, [[3, 0], [1, 1]]]),
        (ovl.gather, (ROWS, []), ROWS[:0]),
        (ovl.repeat, (ROWS, 2), np.repeat(ROWS, 2)),
        (ovl.repeat, (ROWS, [1, 0, 3], -1), np.repeat(ROWS, [1, 0, 3], -1)),
        (ovl.concat, ([ROWS, ROWS[:, :1]], 1), np.concatenate([ROWS, ROWS[:, :1]], 1)),
        (ovl.stack, ((ROWS, -ROWS), -1), np.stack([ROWS, -ROWS], -1)),
        (ovl.segment_reduce, (ROWS, SPLITS, ovl.Reduction.max), ROWS[SPLITS[:-1]]),
        (ovl.quantize, (ROWS / 2, ovl.Quantization(0.5), ovl.u8), ROWS.astype("u1")),
        (ovl.dequantize, (ROWS, ovl.Quantization(2.0)), (ROWS * 2).astype("f4")),
    ],
)
def test_gives_a_new_tensor_or_its_output(operation, arguments, expected):
    tracker = ovl.TrackingAllocator()
    result = operation(*arguments, allocator=tracker)
    assert_same(result, expected)
    assert tracker.stats().live_bytes == expected.nbytes
    out = ovl.from_dlpack(np.zeros_like(expected, order="F"))
    assert operation(*arguments, out=out) is out
    assert_same(out, expected)


def test_scatters_or_changes_nothing():
    cache = np.zeros((4, 2), np.int32)
    ovl.scatter(counting(2, 2), [3, 1], cache)
    with pytest.raises(IndexError, match="4"):
        ovl.scatter(counting(2, 2), [0, 4], cache)
    assert cache.tolist() == [[0, 0], [2, 3], [0, 0], [0, 1]]


def test_compares():
    values = np.array([1, np.nan])
    assert ovl.allclose(values + 1e-6, values, equal_nan=True)
    assert not ovl.allclose(values + 1e-6, values, 0, 1e-7, equal_nan=True)
    assert not ovl.equal(values, values)
    assert ovl.equal(counting(3), [0.0, 1.0, 2.0])


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.float32, np.float64])
def test_sums_subarrays_of_random_lengths(dtype):
    rng = np.random.default_rng(4)
    for _ in range(20):
        values = rng.uniform(0, 10, rng.integers(100, 200)).astype(dtype)
        splits = np.sort([0, *rng.integers(0, values.size, rng.integers(1, 10)), values.size])
        sums = np.asarray(ovl.reduce_subarrays_sum(values=values, row_splits=splits))
        assert sums.dtype == dtype
        expected = [part.sum() for part in np.split(values, splits[1:-1])]
        np.testing.assert_allclose(sums, expected, rtol=1e-5 if sums.dtype.kind == "f" else 0)


def test_the_subarrays_of_no_values_are_empty():
    nothing = np.array([], np.float32)
    assert_same(ovl.reduce_subarrays_sum(nothing, np.array([0, 40, 150])), nothing)


def test_a_list_grows_and_its_views_survive():
    points = ovl.TensorList(3, ovl.i32, size=1)
    first = points[0]
    for row in counting(40, 3):
        points.push_back(row)
    points[0] = 9
    points += points
    assert (len(points), points.element_shape, points.element_type) == (82, (3,), ovl.i32)
    assert (first.tolist(), points[41].tolist()) == ([0] * 3, [9] * 3)
    assert_same(points.as_tensor()[-40:], counting(40, 3))
    both = ovl.TensorList([counting(3)]) + points.clone()
    both.resize(2)
    assert [row.tolist() for row in both] == [[0, 1, 2], [9, 9, 9]]
    with pytest.raises(ovl.Error, match="f64"):
        points.push_back(np.zeros(3))


def test_a_list_in_place_writes_through():
    array = counting(2, 2)
    rows = ovl.TensorList.from_tensor(array, in_place=True)
    rows.copy_from(ovl.TensorList.from_tensor(-array))
    assert not rows.is_resizable()
    assert_same(array, -counting(2, 2))
