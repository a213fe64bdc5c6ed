"""The cases for operations other than the copy. Values are chosen so that all results are exact."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import torch
from bridge import TYPES

Inputs = list[torch.Tensor]


@dataclass(frozen=True)
class Case:
    title: str
    kind: str
    #: The destination, and then the inputs.
    make: Callable[[], Inputs]
    new: bool = False
    axis: int = 0
    block: int = 0
    #: By position, the types of the tensors that hold packed bytes.
    packed: dict[int, str] = field(default_factory=dict)

    def traffic(self, tensors: Inputs) -> tuple[int, int]:
        """The bytes that it must read and write."""
        sizes = [tensor.nbytes for tensor in tensors]
        if self.kind == "gather":
            sizes[1] = min(sizes[0], sizes[1])
        return sum(sizes[1:]), sizes[1 if self.kind == "scatter" else 0]


def integers(low: int, high: int, shape: tuple[int, ...], name: str) -> torch.Tensor:
    values = np.random.default_rng(math.prod(shape) + high).integers(low, high, shape, np.int32)
    # Large NumPy arrays lie on huge pages, as the tensors of the other benchmarks do.
    return on_huge_pages(torch.from_numpy(values).to(TYPES[name]))


def on_huge_pages(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.nbytes < 1 << 16:
        return tensor
    memory = torch.from_numpy(np.empty(tensor.nbytes + (4 << 20), np.uint8))
    aligned = memory[-memory.data_ptr() % (2 << 20) :][: tensor.nbytes]
    return aligned.view(tensor.dtype).view(tensor.shape).copy_(tensor)


def numbers(name: str, *shape: int) -> torch.Tensor:
    return integers(-3, 4, shape, name)


def room(name: str, *shape: int) -> torch.Tensor:
    return on_huge_pages(torch.zeros(shape, dtype=TYPES[name]))


def scales(name: str, *shape: int) -> torch.Tensor:
    return torch.exp2(integers(-4, 1, shape, "f32")).to(TYPES[name])


def segments(
    title: str,
    shape: tuple[int, ...],
    mean: int,
    kind: str = "sum",
    name: str = "f32",
    most: float = 0,
) -> Case:
    """The splits fall at random, except that one segment takes the share `most` of the rows."""

    def make() -> Inputs:
        rest = int(shape[0] * (1 - most))
        inner = np.sort(np.random.default_rng(0).integers(0, rest, rest // mean - 1))
        inner[len(inner) // 2 :] += shape[0] - rest
        splits = torch.from_numpy(np.concatenate([[0], inner, [shape[0]]]))
        values = integers(-1, 2, shape, name)
        return [room(name, len(inner) + 1, *shape[1:]), values, on_huge_pages(splits)]

    return Case(title, kind, make)


def indexed(
    title: str, kind: str, name: str, table: tuple[int, ...], count: int, axis: int = 0
) -> Case:
    def make() -> Inputs:
        rows = (*table[:axis], count, *table[axis + 1 :])
        if kind == "gather":
            return [
                room(name, *rows),
                numbers(name, *table),
                integers(0, table[axis], (count,), "i64"),
            ]
        distinct = torch.from_numpy(
            np.random.default_rng(0).permutation(table[axis])[:count].copy()
        )
        return [room(name, *table), numbers(name, *rows), distinct]

    return Case(title, kind, make, axis=axis)


def joined(title: str, name: str, shapes: list[tuple[int, ...]], axis: int) -> Case:
    whole = list(shapes[0])
    whole[axis] = sum(shape[axis] for shape in shapes)
    return Case(
        title,
        "concat",
        lambda: [room(name, *whole), *(numbers(name, *s) for s in shapes)],
        axis=axis,
    )


def repeats(
    title: str, name: str, shape: tuple[int, ...], counts: Callable[[], torch.Tensor]
) -> Case:
    def make() -> Inputs:
        length = int(counts().expand(shape[0]).sum())
        return [room(name, length, *shape[1:]), numbers(name, *shape), counts()]

    return Case(title, "repeat", make, new=True)


def compared(title: str, kind: str, name: str, side: int, transposed: bool = False) -> Case:
    def make() -> Inputs:
        left = numbers(name, side, side)
        right = left * (1 + 2**-20) if kind == "allclose" else left.clone()
        right = on_huge_pages(right.T.contiguous()).T if transposed else on_huge_pages(right)
        return [room("boolean"), left, right]

    return Case(title, kind, make, new=True)


def cast(title: str, source: str, result: str, count: int) -> Case:
    return Case(title, "copy", lambda: [room(result, count), numbers(source, count)])


def weights(title: str, rows: int, columns: int, block: int, result: str, new: bool) -> Case:
    def make() -> Inputs:
        blocks = columns // block
        values = integers(0, 256, (rows, columns // 2), "u8")
        zeros = integers(0, 256, (rows, blocks // 2), "u8")
        return [room(result, rows, columns), values, scales(result, rows, blocks), zeros]

    return Case(title, "dequantize", make, new, 1, block, {1: "u4_packed", 3: "u4_packed"})


def scaled(title: str, kind: str, types: str, shape: tuple[int, ...], axis: int | None) -> Case:
    source, result = types.split()
    real = source if kind == "quantize" else result
    each = () if axis is None else (shape[axis],)
    return Case(
        title,
        kind,
        lambda: [room(result, *shape), numbers(source, *shape), scales(real, *each)],
        axis=axis or 0,
    )


HEADLINE = [
    Case(
        "TensorList, 10,000 appends of f32 {3}",
        "append",
        lambda: [room("f32", 10000, 3), numbers("f32", 3)],
        new=True,
    ),
    cast("f32 to f8e4m3, 2^24", "f32", "f8e4m3", 1 << 24),
    weights("dequantise packed u4, groups of 128, to f16, 2^24, new", 4096, 4096, 128, "f16", True),
    scaled("quantise f32 to i8 per row, 4096x4096", "quantize", "f32 i8", (4096, 4096), 0),
    Case(
        "quantise f32 to packed i4, groups of 32, 4096x4096",
        "quantize",
        lambda: [room("u8", 4096, 2048), numbers("f32", 4096, 4096), scales("f32", 4096, 128)],
        axis=1,
        block=32,
        packed={0: "i4_packed"},
    ),
    repeats("repeat each of 2^22 f32 twice, new", "f32", (1 << 22,), lambda: torch.tensor(2)),
    *(
        segments(f"segment sum 2^{power} f32, mean row {mean}", (1 << power,), mean)
        for power in (18, 24)
        for mean in (4, 32, 1024)
    ),
    segments("the same, one row holding 90%", (1 << 24,), 32, most=0.9),
    compared("allclose, 2^24 f32", "allclose", "f32", 4096),
    indexed("gather 4,096 rows of f32 50257x768", "gather", "f32", (50257, 768), 4096),
    joined("concat four f32 1x64x160x160 by channel", "f32", [(1, 64, 160, 160)] * 4, 1),
]

# Other sizes, types and axes.
OTHERS = [
    cast("f8e4m3 to bf16, 5,000,011", "f8e4m3", "bf16", 5000011),
    cast("bf16 to f8e4m3, 300,007", "bf16", "f8e4m3", 300007),
    weights("dequantise packed u4, groups of 32, to f32, 1531x1472", 1531, 1472, 32, "f32", False),
    weights("dequantise packed u4, groups of 64, to f16, 16x896", 16, 896, 64, "f16", False),
    scaled("quantise f32 to u8, 1x3x639x641", "quantize", "f32 u8", (1, 3, 639, 641), None),
    scaled("quantise f32 to i8 per column, 3001x777", "quantize", "f32 i8", (3001, 777), 1),
    scaled("quantise f16 to f8e4m3 per row, 2047x4097", "quantize", "f16 f8e4m3", (2047, 4097), 0),
    scaled("dequantise i8 to f32 per row, 1000x1003", "dequantize", "i8 f32", (1000, 1003), 0),
    scaled("dequantise i8 to f32, 1,000 values", "dequantize", "i8 f32", (1000,), None),
    repeats(
        "repeat 1,000,003 f32 from 0 to 4 times, new",
        "f32",
        (1000003,),
        lambda: integers(0, 5, (1000003,), "i64"),
    ),
    repeats(
        "repeat 999 rows of f16 1001 seven times, new", "f16", (999, 1001), lambda: torch.tensor(7)
    ),
    segments("segment sum 1,001 f32, mean row 10", (1001,), 10),
    segments("segment sum 3,000,017 f64, mean row 11", (3000017,), 11, name="f64"),
    segments("segment sum 700,001 i32, mean row 150", (700001,), 150, name="i32"),
    segments("segment max 5,000,011 f32, mean row 70", (5000011,), 70, "max"),
    segments("segment mean 1,000,003 f32 points {3}, mean row 20", (1000003, 3), 20, "mean"),
    segments("segment sum f32 30011x384, mean row 25", (30011, 384), 25),
    segments("segment sum 10 times 2^24 f32, mean row 32", (10 << 24,), 32),
    indexed("gather 13 rows of f32 30522x384", "gather", "f32", (30522, 384), 13),
    indexed("gather 1,000,003 of 100,003 f32", "gather", "f32", (100003,), 1000003),
    indexed("gather 200,003 rows of f16 500009x24", "gather", "f16", (500009, 24), 200003),
    indexed("gather 301 columns of f32 2001x1003", "gather", "f32", (2001, 1003), 301, 1),
    indexed("scatter 509 tokens into f16 8x4096x128", "scatter", "f16", (8, 4096, 128), 509, 1),
    indexed("scatter 50,021 rows into f32 200003x96", "scatter", "f32", (200003, 96), 50021),
    joined("concat f16 12x1023x64 and 12x1x64", "f16", [(12, 1023, 64), (12, 1, 64)], 1),
    joined("concat 200 f32 37x129", "f32", [(37, 129)] * 200, 0),
    joined("concat f32 300007x4 and 300007x1 by column", "f32", [(300007, 4), (300007, 1)], 1),
    Case(
        "stack 32 f32 3x224x224",
        "stack",
        lambda: [room("f32", 32, 3, 224, 224), *(numbers("f32", 3, 224, 224) for _ in range(32))],
    ),
    Case(
        "stack two f16 512x32x64 last",
        "stack",
        lambda: [room("f16", 512, 32, 64, 2), *(numbers("f16", 512, 32, 64) for _ in range(2))],
        axis=3,
    ),
    Case("fill f32 3x8x8", "fill", lambda: [room("f32", 3, 8, 8), room("f32", 1)]),
    Case("fill f16 4001x4099", "fill", lambda: [room("f16", 4001, 4099), room("f16", 1)]),
    joined("concat three f32 5x7", "f32", [(5, 7)] * 3, 1),
    compared("allclose f32 2001x2001, one transposed", "allclose", "f32", 2001, True),
    compared("equal bf16 3001x3001", "equal", "bf16", 3001),
    compared("equal i64 31x31", "equal", "i64", 31),
]
