"""Each peer's best forms of a case. A form returns its result, or None for the destination."""

import ctypes
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from bridge import NAMES
from operation_cases import Case, Inputs

Forms = list[Callable[[], Any]]


def unpacked(bytes_: torch.Tensor) -> torch.Tensor:
    return torch.stack([bytes_ & 15, bytes_ >> 4], -1).flatten(-2)


def torch_forms(case: Case, tensors: Inputs, _libraries: Path) -> Forms:
    to, x, *rest = tensors
    y = rest[0] if rest else x
    out = None if case.new else to
    axis = case.axis

    def along_axis(scale: torch.Tensor) -> torch.Tensor:
        return scale.reshape(-1, *[1] * (x.dim() - 1 - axis))

    def quantize() -> object:
        if case.block:
            quotients = x.unflatten(1, (-1, case.block)) / y[..., None]
            nibbles = quotients.round_().clamp_(-8, 7).to(torch.int8).flatten(1).view(torch.uint8)
            return torch.bitwise_or(nibbles[:, ::2] & 15, nibbles[:, 1::2] << 4, out=to)
        if to.is_floating_point():
            return to.copy_(x / along_axis(y))
        limits = torch.iinfo(to.dtype)
        return to.copy_((x / along_axis(y)).round_().clamp_(limits.min, limits.max))

    def dequantize() -> object:
        if not case.block:
            return torch.mul(x, along_axis(y), out=out)
        values = unpacked(x).unflatten(1, (-1, case.block)).to(to.dtype)
        return values.sub_(unpacked(rest[1])[..., None]).mul_(y[..., None]).flatten(1)

    def reduce() -> object:
        return torch.segment_reduce(x, case.kind, offsets=y, unsafe=True)

    forms: dict[str, Forms] = {
        "copy": [lambda: to.copy_(x)],
        "quantize": [quantize],
        "dequantize": [dequantize],
        "gather": [lambda: torch.index_select(x, axis, y, out=out)],
        "scatter": [lambda: to.index_copy_(axis, y, x)],
        "repeat": [
            lambda: x.repeat_interleave(y if y.dim() else int(y), axis, output_size=len(to))
        ],
        "concat": [lambda: torch.cat(tensors[1:], axis, out=out)],
        "stack": [lambda: torch.stack(tensors[1:], axis, out=out)],
        "fill": [lambda: to.fill_(3)],
        "allclose": [lambda: torch.allclose(x, y)],
        "equal": [lambda: torch.equal(x, y)],
        **{kind: [reduce] for kind in ("sum", "mean", "max") if x.is_floating_point()},
    }
    return forms.get(case.kind, [])


def own_form(case: Case, tensors: Inputs, new: bool, stream: Any = None) -> Callable[[], Any]:
    """Ours, through the Python package."""
    import openvino_like as ovl

    to, x, *rest = [
        ovl.from_dlpack(t, stream=stream).reinterpret(
            ovl.ElementType(case.packed.get(k, NAMES[t.dtype]))
        )
        for k, t in enumerate(tensors)
    ]
    y = rest[0] if rest else x
    out, axis, inputs = None if new else to, case.axis, [x, *rest]
    scaling = ovl.Quantization(y, rest[1] if len(rest) > 1 else None, axis, case.block)

    def append() -> None:
        rows = ovl.TensorList(x.shape, x.element_type, allocator=x.device)
        for _ in range(len(to)):
            rows.push_back(x, stream=stream)
        if not new:
            rows.as_tensor().copy_to(to, stream=stream)

    reduction = ovl.Reduction.__members__.get(case.kind, ovl.Reduction.sum)
    forms: dict[str, Callable[[], Any]] = {
        "copy": lambda: x.copy_to(to, stream=stream),
        "fill": lambda: to.fill(3, stream=stream),
        "quantize": lambda: ovl.quantize(x, scaling, to.element_type, out=out, stream=stream),
        "dequantize": lambda: ovl.dequantize(x, scaling, to.element_type, out=out, stream=stream),
        "gather": lambda: ovl.gather(x, y, axis, out=out, stream=stream),
        "scatter": lambda: ovl.scatter(x, y, to, axis, stream=stream),
        "repeat": lambda: ovl.repeat(x, y, axis, out=out, stream=stream),
        "concat": lambda: ovl.concat(inputs, axis, out=out, stream=stream),
        "stack": lambda: ovl.stack(inputs, axis, out=out, stream=stream),
        "allclose": lambda: (
            ovl.allclose(x, y, stream=stream) if new else to.fill(ovl.allclose(x, y))
        ),
        "equal": lambda: ovl.equal(x, y, stream=stream) if new else to.fill(ovl.equal(x, y)),
        "append": append,
        reduction.name: lambda: ovl.segment_reduce(x, y, reduction, out=out, stream=stream),
    }
    return forms[case.kind]


def numpy_forms(case: Case, tensors: Inputs, _libraries: Path) -> Forms:
    if case.packed or any(NAMES[t.dtype] in ("bf16", "f8e4m3") for t in tensors):
        return []
    to, x, *rest = arrays = [tensor.numpy() for tensor in tensors]
    y = rest[0] if rest else x
    axis = case.axis

    def scatter() -> None:
        to[(slice(None),) * axis + (y,)] = x

    if case.kind in ("sum", "max"):
        # reduceat gives an empty segment the value at its start, which must be put right.
        starts, empty = np.minimum(y[:-1], len(x) - 1), np.flatnonzero(np.diff(y) == 0)

        def reduce() -> None:
            (np.add if case.kind == "sum" else np.maximum).reduceat(x, starts, out=to)
            to[empty] = 0 if case.kind == "sum" else -np.inf

        return [reduce]
    forms: dict[str, Forms] = {
        "gather": [lambda: np.take(x, y, axis, to, "clip")],
        "scatter": [scatter],
        "repeat": [lambda: np.repeat(x, y, axis)],
        "concat": [lambda: np.concatenate(arrays[1:], axis, to)],
        "stack": [lambda: np.stack(arrays[1:], axis, to)],
        "fill": [lambda: to.fill(3)],
        "allclose": [lambda: np.allclose(x, y)],
        "equal": [lambda: np.array_equal(x, y)],
    }
    return forms.get(case.kind, [])


def onnxruntime_forms(case: Case, tensors: Inputs, _libraries: Path) -> Forms:
    import onnxruntime
    from onnx import TensorProto, helper

    onnx_names = {"u8": "UINT8", "i8": "INT8", "i64": "INT64", "f16": "FLOAT16", "bf16": "BFLOAT16"}
    onnx_names |= {
        "f32": "FLOAT",
        "f8e4m3": "FLOAT8E4M3FN",
        "u4_packed": "UINT4",
        "i4_packed": "INT4",
    }
    if case.kind not in ("copy", "quantize", "dequantize", "gather", "concat"):
        return []
    values = []
    for position, tensor in enumerate(tensors):
        shape = list(tensor.shape)
        if position in case.packed:
            shape[-1] *= 2
        code = getattr(TensorProto, onnx_names[case.packed.get(position, NAMES[tensor.dtype])])
        values.append((f"t{position}", code, shape))
    blocked = {"axis": case.axis, "block_size": case.block}
    operator, attributes = {
        "copy": ("Cast", {"to": values[0][1]}),
        "quantize": ("QuantizeLinear", {**blocked, "output_dtype": values[0][1]}),
        "dequantize": ("DequantizeLinear", blocked),
        "gather": ("Gather", {"axis": case.axis}),
        "concat": ("Concat", {"axis": case.axis}),
    }[case.kind]
    node = helper.make_node(operator, [value[0] for value in values[1:]], ["t0"], **attributes)
    output, *inputs = (helper.make_tensor_value_info(*value) for value in values)
    graph = helper.make_graph([node], "case", inputs, [output])
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    # Its arena would reuse a new result's memory, so the output is always bound.
    binding = session.io_binding()
    for (name, code, shape), tensor in zip(values, tensors, strict=True):
        bind = binding.bind_output if name == "t0" else binding.bind_input
        bind(name, "cpu", 0, code, shape, tensor.data_ptr())
    return [lambda: session.run_with_iobinding(binding)]


def pointer(tensor: torch.Tensor) -> ctypes.c_void_p:
    return ctypes.c_void_p(tensor.data_ptr())


def is_plain_sum(case: Case, tensors: Inputs) -> bool:
    return case.kind == "sum" and tensors[1].dim() == 1 and tensors[1].dtype == torch.float32


def open3d_forms(case: Case, tensors: Inputs, libraries: Path) -> Forms:
    library = ctypes.CDLL(str(libraries / "libbench_open3d_bridge.so"))
    library.open3d_sum.restype = library.open3d_append.restype = None
    to, x, *rest = tensors
    count, width = ctypes.c_size_t(len(to) if to.dim() else 0), ctypes.c_size_t(len(x))
    if case.kind == "append":

        def append() -> torch.Tensor:
            library.open3d_append(pointer(x), width, count)
            return x.expand_as(to)

        return [append]
    if not is_plain_sum(case, tensors):
        return []
    arguments = pointer(x), width, pointer(rest[0]), count, pointer(to)
    return [lambda: library.open3d_sum(*arguments)]


PEERS = {
    "PyTorch": torch_forms,
    "NumPy": numpy_forms,
    "ONNX Runtime": onnxruntime_forms,
    "Open3D": open3d_forms,
}
