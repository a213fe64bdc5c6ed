"""Records the activations that real models allocate, for the allocator benchmark.

It needs PyTorch and Transformers, and downloads nothing: sizes do not depend on the weights.
Each line of a trace is one buffer: its bytes, and the steps at which it is allocated and freed.
"""

import itertools
import random
import sys
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


def storages(values: Any) -> dict[int, Any]:
    found = (leaf.untyped_storage() for leaf in tree_leaves(values) if torch.is_tensor(leaf))
    return {storage.data_ptr(): storage for storage in found if storage.nbytes()}


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.steps = itertools.count()
        self.lines: list[str] = []

    def freed(self, size: int, first: int) -> None:
        self.lines.append(f"{size} {first} {next(self.steps)}\n")

    def __torch_dispatch__(
        self, operation: Any, _types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        result = operation(*args, **(kwargs or {}))
        inputs = storages((args, kwargs))
        for address, storage in storages(result).items():
            if address not in inputs:
                weakref.finalize(storage, self.freed, storage.nbytes(), next(self.steps))
        return result


def resnet50() -> Callable[[], None]:
    model = transformers.ResNetModel(transformers.ResNetConfig()).eval()

    def run() -> None:
        model(torch.zeros(1, 3, 224, 224))

    return run


def bert() -> Callable[[], None]:
    model = transformers.BertModel(transformers.BertConfig()).eval()

    def run() -> None:
        for length in random.Random(0).sample(range(8, 513), 12):
            model(torch.ones(1, length, dtype=torch.long))

    return run


def gpt2() -> Callable[[], None]:
    model = transformers.GPT2LMHeadModel(transformers.GPT2Config()).eval()

    def run() -> None:
        cache = None
        for length in [32] + [1] * 96:
            cache = model(torch.ones(1, length, dtype=torch.long), cache).past_key_values

    return run


def mobilenet() -> Callable[[], None]:
    model = transformers.MobileNetV2Model(transformers.MobileNetV2Config()).eval()

    def run() -> None:
        for side in random.Random(0).sample(range(96, 513, 32), 8):
            model(torch.zeros(1, 3, side, side))

    return run


def llama() -> Callable[[], None]:
    config = transformers.LlamaConfig(
        hidden_size=576, intermediate_size=1536, num_attention_heads=9, num_key_value_heads=3
    )
    model = transformers.LlamaForCausalLM(config).eval()

    def run() -> None:
        for prompt in (90, 300, 170):
            cache = None
            for length in [prompt] + [1] * 6:
                cache = model(torch.ones(1, length, dtype=torch.long), cache=cache).past_key_values

    return run


def main() -> None:
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for make in (resnet50, bert, gpt2, mobilenet, llama):
        run = make()
        with torch.no_grad(), Recorder() as recorder:
            run()
        (folder / f"{make.__name__}.trace").write_text("".join(recorder.lines))


if __name__ == "__main__":
    main()
