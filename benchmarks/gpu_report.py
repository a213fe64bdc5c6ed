"""Times openvino_like beside PyTorch and a plain copy on a GPU, and prints one table."""

import argparse
from collections.abc import Callable
from pathlib import Path

import torch
from bridge import TYPES, Bridge, describe, repeated
from cases import ON_A_GPU, Case
from report import print_table


class Bench(Bridge):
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
        self.prepare(case.kind, buffers)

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
    print_table([case.title for case, _, _ in ON_A_GPU], [bench.measure(*row) for row in ON_A_GPU])


if __name__ == "__main__":
    main()
