import gc
import sys

import numpy as np
import openvino_like as ovl
import pytest
import torch

TYPES = {
    torch.bool: ovl.boolean,
    torch.uint8: ovl.u8,
    torch.int8: ovl.i8,
    torch.int16: ovl.i16,
    torch.int32: ovl.i32,
    torch.int64: ovl.i64,
    torch.uint16: ovl.u16,
    torch.float16: ovl.f16,
    torch.bfloat16: ovl.bf16,
    torch.float32: ovl.f32,
    torch.float64: ovl.f64,
    torch.complex64: ovl.c64,
    torch.float8_e4m3fn: ovl.f8e4m3,
    torch.float8_e5m2: ovl.f8e5m2,
    torch.float8_e8m0fnu: ovl.f8e8m0,
}


@pytest.mark.parametrize("dtype", TYPES)
def test_a_strided_tensor_makes_the_round_trip_on_the_same_memory(dtype):
    theirs = torch.arange(1, 25).to(dtype).reshape(4, 6)[1:, ::2].T
    ours = ovl.from_dlpack(theirs)
    assert ours.element_type is TYPES[dtype]
    assert (ours.data(), ours.strides) == (theirs.data_ptr(), theirs.stride())
    assert ours.tolist() == theirs.tolist()
    back = torch.from_dlpack(ours)
    assert (back.dtype, back.data_ptr(), back.stride()) == (dtype, ours.data(), ours.strides)


def test_packed_fp4_makes_the_round_trip():
    ours = ovl.from_values((2, 4), [0, 0.5, 1, 1.5, 2, 3, -4, 6], ovl.f4e2m1_packed)
    theirs = torch.from_dlpack(ours)
    assert (theirs.dtype, theirs.shape) == (torch.float4_e2m1fn_x2, (2, 2))
    assert theirs.view(torch.uint8).tolist() == [[0x10, 0x32], [0x54, 0x7E]]
    assert ovl.equal(theirs, ours)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2])
def test_conversions_into_its_tensors_equal_its_own(dtype):
    values = torch.randn(100_000, generator=torch.Generator().manual_seed(1)) * 100
    out = torch.empty_like(values, dtype=dtype)
    ovl.from_dlpack(values).copy_to(out)
    assert torch.equal(out.float(), values.to(dtype).float())


def test_each_side_keeps_the_others_memory_and_then_lets_go():
    tracker = ovl.TrackingAllocator()
    theirs = torch.from_dlpack(ovl.ones(ovl.f32, 100, allocator=tracker))
    ours = ovl.from_dlpack(theirs)[10:]
    del theirs
    gc.collect()
    assert (ours.tolist(), tracker.stats().live_bytes) == ([1] * 90, 400)
    del ours
    assert tracker.stats().live_bytes == 0


def test_a_weight_outlives_its_modules_conversion():
    module = torch.nn.Linear(2048, 2048).requires_grad_(False)
    expected = module.weight[5, 5].item()
    weight = ovl.from_dlpack(module.weight)
    module.half()
    assert weight[5, 5].item() == expected


def test_each_of_its_constructors_reads_the_type_and_shape():
    for convert in (torch.asarray, torch.as_tensor, torch.tensor):
        assert convert(ovl.from_values((2, 2), range(4), ovl.i32)).tolist() == [[0, 1], [2, 3]]


def test_empty_tensors_scalars_and_capsules():
    assert ovl.from_dlpack(torch.empty(0, 3)).shape == (0, 3)
    assert torch.from_dlpack(ovl.Tensor(ovl.f32, (0, 3))).shape == (0, 3)
    assert torch.from_dlpack(ovl.from_dlpack(torch.tensor(7))).item() == 7
    assert ovl.from_dlpack(torch.utils.dlpack.to_dlpack(torch.ones(2))).tolist() == [1, 1]


def test_negative_strides_raise_where_it_would_abort():
    backward = ovl.from_values(3, [1, 2, 3])[::-1]
    with pytest.raises(BufferError, match="negative strides"):
        torch.from_dlpack(backward)
    assert torch.from_dlpack(backward, copy=True).tolist() == [3, 2, 1]


def test_its_write_to_a_mapped_file_neither_faults_nor_changes_the_file(tmp_path):
    np.save(tmp_path / "a.npy", np.ones(4, np.float32))
    torch.from_dlpack(ovl.load_mapped(tmp_path / "a.npy")).zero_()
    assert np.load(tmp_path / "a.npy").tolist() == [1] * 4


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: torch.ones(2, requires_grad=True), "gradient"),
        (lambda: torch.tensor([1j]).conj(), "conjugate"),
        (lambda: torch.tensor([1j]).conj().imag, "resolve_neg"),
        (lambda: torch.ones(2).to_sparse(), "layout"),
        (lambda: torch.ones(2, device="meta"), "meta"),
        (lambda: torch.ones(2).to(torch.float8_e4m3fnuz), "code 11"),
    ],
)
def test_refuses_what_would_be_misread(make, cause):
    tensor = make()
    references = sys.getrefcount(tensor)
    with pytest.raises(BufferError, match=cause):
        ovl.from_dlpack(tensor)
    assert (sys.getrefcount(tensor), tensor._use_count()) == (references, 1)


def test_a_subclass_decides_what_it_exports():
    class Doubled(torch.Tensor):
        def __dlpack__(self, **options):
            return (2 * self.as_subclass(torch.Tensor)).__dlpack__(**options)

    assert ovl.from_dlpack(torch.ones(2).as_subclass(Doubled)).tolist() == [2, 2]


def test_a_reversed_axis_of_one_element_crosses():
    assert torch.from_dlpack(ovl.ones(ovl.i32, (1, 2))[::-1]).tolist() == [[1, 1]]
