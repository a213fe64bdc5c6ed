"""Times openvino_like beside PyTorch and a plain copy on a GPU, and prints one table."""

import argparse
import ctypes
import time
from collections.abc import Callable
from pathlib import Path

import torch
from cases import ON_A_GPU, Case
from report import print_table

TYPES = {
    "u8": torch.uint8,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
}
NAMES = {dtype: name for name, dtype in TYPES.items()}

Repeat = Callable[[int], None]


class Buffer(ctypes.Structure):
    _fields_ = (
        ("base", ctypes.c_void_p),
        ("bytes", ctypes.c_size_t),
        ("type", ctypes.c_char_p),
        ("place", ctypes.c_char_p),
        ("offset", ctypes.c_size_t),
        ("rank", ctypes.c_size_t),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
    )


def describe(tensor: torch.Tensor, place: str) -> Buffer:
    lengths = ctypes.c_int64 * tensor.dim()
    storage = tensor.untyped_storage()
    return Buffer(
        storage.data_ptr(),
        storage.nbytes(),
        NAMES[tensor.dtype].encode(),
        place.encode(),
        tensor.storage_offset(),
        tensor.dim(),
        lengths(*tensor.shape),
        lengths(*tensor.stride()),
    )


def repeated(work: Callable[[], object]) -> Repeat:
    def repeat(times: int) -> None:
        for _ in range(times):
            work()

    return repeat


class Bench:
    def __init__(self, bridge: Path, device: str) -> None:
        self.device = torch.device(device)
        self.on_gpu = self.device.type == "cuda"
        self.bridge = ctypes.CDLL(str(bridge.resolve()))
        native = None
        if self.on_gpu:
            torch.cuda.set_device(self.device)
            torch.cuda.set_stream(torch.cuda.Stream())
            native = torch.cuda.current_stream().cuda_stream
        self.call("open", device.encode(), ctypes.c_void_p(native))

    def call(self, name: str, *arguments: object) -> None:
        function = self.bridge[f"bridge_{name}"]
        function.restype = ctypes.c_char_p
        if error := function(*arguments):
            raise RuntimeError(error.decode())

    def ours(self, times: int) -> None:
        self.call("run", ctypes.c_size_t(times))

    def settle(self) -> None:
        if self.on_gpu:
            torch.cuda.synchronize()

    def seconds(self, repeat: Repeat, times: int) -> float:
        self.settle()
        if not self.on_gpu:
            began = time.perf_counter()
            repeat(times)
            return time.perf_counter() - began
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        repeat(times)
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1e3

    def nanoseconds(self, repeat: Repeat) -> float:
        repeat(1)
        times = 2
        while self.seconds(repeat, times) < 0.01:
            times *= 2
        return min(self.seconds(repeat, times) for _ in range(5)) / times * 1e9

    def put(self, tensor: torch.Tensor, place: str) -> torch.Tensor:
        if place == "device":
            return tensor.to(self.device)
        return tensor.pin_memory() if place == "pinned" and self.on_gpu else tensor

    def check(
        self, case: Case, run: Callable[[], object], got: torch.Tensor, right: torch.Tensor
    ) -> None:
        got.zero_()
        run()
        self.settle()
        if not torch.equal(got.cpu(), right):
            raise RuntimeError(f"wrong result: {case.title}")

    def measure(self, case: Case, source_place: str, result_place: str) -> dict[str, float]:
        view = case.view
        values = (torch.arange(view.buffer) * 37 % 127).to(TYPES[case.source_type])
        on_host = values.as_strided(view.shape, view.strides, view.offset)
        source = self.put(values, source_place).as_strided(view.shape, view.strides, view.offset)
        result = self.put(torch.empty(view.shape, dtype=TYPES[case.result_type]), result_place)
        mean = (103.53 + torch.arange(view.shape[0] if case.kind == "normalize" else 1)).reshape(
            -1, 1, 1
        )
        right = ((on_host - mean) / mean if case.kind == "normalize" else on_host).to(result.dtype)
        mean = mean.to(self.device)
        operand = describe(mean, "device")
        buffers = [describe(result, result_place), describe(source, source_place), operand, operand]
        self.call("prepare", case.kind.encode(), (Buffer * 4)(*buffers))

        def theirs() -> object:
            if case.kind == "create":
                return torch.empty(view.shape, dtype=result.dtype, device=self.device)
            if case.kind == "normalize":
                return torch.sub(source, mean, out=result).div_(mean)
            return result.copy_(source, non_blocking="pageable" not in (source_place, result_place))

        local = source_place == result_place
        if case.kind != "create":
            self.check(case, lambda: self.ours(1), result, right)
            if local and self.on_gpu:
                graph = torch.cuda.CUDAGraph()
                with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
                    self.ours(1)
                self.check(case, graph.replay, result, right)
        times = {"ours": self.nanoseconds(self.ours), "PyTorch": self.nanoseconds(repeated(theirs))}

        # On the device the limit reads and writes as many bytes; over a link it sends the fewer.
        widths = (source.element_size(), result.element_size())
        count = result.numel() * (sum(widths) if local else 2 * min(widths)) // 2
        if count >= 1 << 16:
            ends = [place.replace("pageable", "pinned") for place in (result_place, source_place)]
            to, origin = (self.put(torch.zeros(count, dtype=torch.uint8), end) for end in ends)
            times["limit"] = self.nanoseconds(repeated(lambda: to.copy_(origin, non_blocking=True)))
        return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bridge", type=Path, help="libbench_bridge.so")
    parser.add_argument("--device", default="cuda:0", help='"cpu" tries out this script itself')
    options = parser.parse_args()
    if options.device != "cpu" and not torch.cuda.is_available():
        parser.exit(1, "PyTorch sees no GPU.\n")
    bench = Bench(options.bridge, options.device)
    name = torch.cuda.get_device_name() if bench.on_gpu else "CPU"
    print(f"{name}; PyTorch {torch.__version__}, called from Python\n")
    print_table([case for case, _, _ in ON_A_GPU], [bench.measure(*row) for row in ON_A_GPU])


if __name__ == "__main__":
    main()
