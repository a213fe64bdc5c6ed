"""Checks and times one case on a GPU: ours, PyTorch, CuPy, CUB and the limit."""

import ctypes
import importlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cases
import operation_cases
import torch
from bridge import NAMES, TYPES, Bridge, Repeat, describe, repeated
from operation_peers import is_plain_sum, own_form, pointer, torch_forms

Times = dict[str, float]
CALLS_IN_A_GRAPH = 20


def same_values(left: Any, right: torch.Tensor) -> bool:
    got = torch.as_tensor(left, device=right.device).float()
    return bool(torch.equal(got.nan_to_num(0.5), right.float().nan_to_num(0.5)))


class GpuBench(Bridge):
    def __init__(self, libraries: Path, device: str, skipped: list[str]) -> None:
        super().__init__(libraries / "libbench_bridge.so", device)
        self.libraries = libraries
        self.cuda = ctypes.CDLL(str(libraries / "libbench_cuda_bridge.so"))
        self.from_python = False
        self.in_graphs = False
        self.cupy: Any = None
        torch.cuda.set_device(self.device)
        torch.cuda.set_stream(torch.cuda.Stream())
        self.native_stream = torch.cuda.current_stream().cuda_stream
        if "CuPy" not in skipped:
            self.cupy = importlib.import_module("cupy")
            self.cupy.cuda.Stream.from_external(torch.cuda.current_stream()).use()

    def seconds(self, repeat: Repeat, times: int) -> float:
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        # Work in the stream already keeps the GPU's waking out of the time.
        repeat(1)
        start.record()
        repeat(times)
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1e3

    def time(self, repeat: Repeat) -> float:
        if not self.in_graphs:
            return self.nanoseconds(repeat, 0.002)
        repeat(1)
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin()
        repeat(CALLS_IN_A_GRAPH)
        graph.capture_end()
        return self.nanoseconds(repeated(graph.replay), 0.001) / CALLS_IN_A_GRAPH

    def in_cpp(self, name: str, *arguments: object) -> Repeat:
        def repeat(times: int) -> None:
            if error := self.cuda[name](*arguments, ctypes.c_void_p(self.native_stream), times):
                raise RuntimeError(f"{name}: CUDA error {error}")

        return repeat

    def limit(
        self, count: int, result_place: str = "device", source_place: str = "device"
    ) -> float:
        places = [place.replace("pageable", "pinned") for place in (result_place, source_place)]
        ends = [self.put(self.numbers(count + 1, "u8"), place) for place in places]
        ways = ["copy_by_driver"] + ["copy_by_kernel"] * (source_place == result_place)
        arguments = *map(pointer, ends), ctypes.c_size_t(count + 1)
        return min(self.time(self.in_cpp(way, *arguments)) for way in ways)

    def numbers(self, count: int, type: str) -> torch.Tensor:
        return torch.randint(127, (count,), dtype=torch.uint8, device=self.device).to(TYPES[type])

    def put(self, tensor: torch.Tensor, place: str) -> torch.Tensor:
        if place == "device":
            return tensor
        return tensor.cpu().pin_memory() if place == "pinned" else tensor.cpu()

    def own(self, kind: str, tensors: list[torch.Tensor], flips: list[int]) -> Callable[[], object]:
        """A copy through the Python package."""
        import openvino_like as ovl

        stream = self.own_stream()
        to, x, mean = (ovl.from_dlpack(tensor, stream=stream) for tensor in tensors)
        x = x[tuple(slice(None, None, -1 if k in flips else 1) for k in range(len(x.shape)))]
        shape, type, device = to.shape, to.element_type, to.device
        forms: dict[str, Callable[[], object]] = {
            "create": lambda: ovl.Tensor(type, shape, device, stream),
            "copy": lambda: x.copy_to(to, stream=stream),
            "copy_new": lambda: x.astype(type, stream=stream),
            "normalize": lambda: ovl.normalize(x, mean, mean, out=to, stream=stream),
        }
        return forms[kind]

    def own_stream(self) -> Any:
        import openvino_like as ovl

        return ovl.Stream.borrow(ovl.Core().get_device(str(self.device)), self.native_stream)

    def measure_copy(
        self, case: cases.Case, source_place: str = "device", result_place: str = "device"
    ) -> Times:
        # PyTorch has no negative strides, so it gets the view the right way round, and flips it.
        flips = [axis for axis, stride in enumerate(case.view.strides) if stride < 0]
        steps = [-1 if axis in flips else 1 for axis in range(len(case.view.shape))]
        turn = tuple(slice(None, None, step) for step in steps)
        view = case.view[turn]
        layout = view.shape, view.strides, view.offset
        values = self.numbers(view.buffer, case.source_type)
        source = self.put(values, source_place).as_strided(*layout)
        strides = case.result_strides or cases.dense(*view.shape).strides
        room = self.put(self.numbers(view.shape[0] * strides[0], case.result_type), result_place)
        result = room.as_strided(view.shape, strides)
        mean = 103.53 + torch.arange(3, device=self.device).reshape(-1, 1, 1)
        right = values.as_strided(*layout).flip(flips)
        right = ((right - mean) / mean if case.kind == "normalize" else right).to(result.dtype)

        local = source_place == result_place
        kind = case.kind.removesuffix("_new")
        operand = describe(mean, "device")
        buffers = [describe(result, result_place), describe(source, source_place), operand, operand]
        buffers[1].offset = case.view.offset
        for axis in flips:
            buffers[1].strides[axis] *= -1
        if kind != "create":
            self.prepare(kind, buffers)
            self.ours(1)
            if not torch.equal(result.to(self.device), right):
                raise RuntimeError(f"wrong result: {case.title}")
        self.prepare(kind, buffers, new=kind != case.kind)
        ours: Repeat = self.ours
        if self.from_python:
            ours = repeated(self.own(case.kind, [result, source, mean], flips))

        waits = "pageable" in (source_place, result_place)
        shape, dtype, device = view.shape, result.dtype, self.device
        theirs: dict[str, Callable[[], object]] = {
            "create": lambda: torch.empty(shape, dtype=dtype, device=device),
            "copy": partial(result.copy_, source, not waits),
            "copy_new": partial(source.to, dtype),
            "normalize": lambda: torch.sub(source, mean, out=result).div_(mean),
        }
        if flips:
            theirs["copy"] = lambda: result.copy_(source.flip(flips))
        if not local:
            theirs["normalize"] = lambda: torch.sub(source.to(device), mean, out=result).div_(mean)
        times = {"ours": self.time(ours), "PyTorch": self.time(repeated(theirs[case.kind]))}
        if self.cupy and local and "bf16" not in (case.source_type, case.result_type):
            times["CuPy"] = self.time(
                repeated(self.cupy_copy(case.kind, result, source, mean, turn))
            )
        if kind != "create":
            # On the device the limit reads and writes as many bytes; a link carries the fewer.
            widths = (source.element_size(), result.element_size())
            count = result.numel() * (sum(widths) if local else 2 * min(widths)) // 2
            times["limit"] = self.limit(count, result_place, source_place)
        return times

    def cupy_copy(
        self,
        kind: str,
        result: torch.Tensor,
        source: torch.Tensor,
        mean: torch.Tensor,
        turn: tuple[slice, ...],
    ) -> Callable[[], object]:
        cupy = self.cupy
        to, x, m = map(cupy.from_dlpack, (result, source, mean))
        fused = cupy.ElementwiseKernel("X x, float32 a, float32 b", "Y y", "y = (x - a) / b")
        forms: dict[str, Callable[[], object]] = {
            "create": partial(cupy.empty, to.shape, to.dtype),
            "copy": partial(cupy.copyto, to, x[turn], "unsafe"),
            "copy_new": partial(x.astype, to.dtype),
            "normalize": partial(fused, x, m, m, to),
        }
        return forms[kind]

    def measure_operation(self, case: operation_cases.Case) -> Times:
        tensors = [tensor.to(self.device) for tensor in case.make()]
        buffers = [describe(t, "device", case.packed.get(k, "")) for k, t in enumerate(tensors)]
        self.prepare(case.kind, buffers, case.axis, case.block)
        self.ours(1)
        own = tensors[0].clone()
        self.prepare(case.kind, buffers, case.axis, case.block, case.new)
        ours: Repeat = self.ours
        if self.from_python:
            ours = repeated(own_form(case, tensors, case.new, self.own_stream()))
        times = {"ours": self.time(ours), "limit": self.limit(sum(case.traffic(tensors)) // 2)}

        forms = {"PyTorch": torch_forms(case, tensors, self.libraries)}
        forms["CuPy"] = self.cupy_forms(case, tensors)
        for name, form in ((peer, way) for peer, ways in forms.items() for way in ways):
            if not same_values(tensors[0] if (result := form()) is None else result, own):
                raise RuntimeError(f"{name} and ours disagree: {case.title}")
            times[name] = self.time(repeated(form))
        if is_plain_sum(case, tensors):
            scratch = self.numbers(4096, "u8")
            arguments = *map(pointer, tensors), len(own), pointer(scratch), ctypes.c_size_t(4096)
            times["CUB"] = self.time(self.in_cpp("cub_sum", *arguments))
            if not same_values(tensors[0], own):
                raise RuntimeError(f"CUB and ours disagree: {case.title}")
        return times

    def cupy_forms(
        self, case: operation_cases.Case, tensors: list[torch.Tensor]
    ) -> list[Callable[[], Any]]:
        if not self.cupy or any(NAMES[t.dtype] in ("bf16", "f8e4m3") for t in tensors):
            return []
        cupy = self.cupy
        to, x, *rest = arrays = [cupy.from_dlpack(tensor) for tensor in tensors]
        y = rest[0] if rest else x
        forms: dict[str, Callable[[], Any]] = {
            "gather": partial(cupy.take, x, y, case.axis, to),
            "scatter": partial(to.__setitem__, (slice(None),) * case.axis + (y,), x),
            "concat": partial(cupy.concatenate, arrays[1:], case.axis, to),
            "stack": partial(cupy.stack, arrays[1:], case.axis, to),
            "fill": partial(to.fill, 3),
            "allclose": lambda: bool(cupy.allclose(x, y)),
            "equal": lambda: bool(cupy.array_equal(x, y)),
        }
        return [forms[case.kind]] if case.kind in forms else []
