"""Draws fresh copies from a seed: any rank, size and layout, and those that models use."""

import math
import random
from dataclasses import replace

from cases import Case, View, copy, dense, width_of

WIDTHS = ["u8", "f16", "bf16", "f32", "f32", "i32", "f64", "i64"]
CONVERSIONS = [
    *("u8 f32", "u8 f16", "i8 f32", "i16 f32", "i32 f32", "f32 u8", "i64 i32", "i32 i64"),
    *("f32 f16", "f16 f32", "f32 bf16", "bf16 f32", "f16 bf16", "f64 f32", "f32 f64"),
]


def is_prime(number: int) -> bool:
    return all(number % divisor for divisor in range(2, math.isqrt(number) + 1))


class Drawer:
    """Each method that takes a number of elements gives a name and a view of about that many."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)

    def extent(self, near: float) -> int:
        """A power of two, a prime or any number."""
        number = max(2, round(near))
        kind = self.random.randrange(3)
        if kind == 0:
            return 1 << round(math.log2(number))
        while kind == 1 and not is_prime(number):
            number += 1
        return number

    def shape(self, size: float, rank: int) -> list[int]:
        rank = max(1, min(rank, int(math.log2(max(size, 2)))))
        extents = []
        if rank > 1 and self.random.random() < 0.3:
            extents.append(self.random.randint(2, 8))
        while (left := rank - len(extents)) > 0:
            rest = max(size / math.prod(extents), 2)
            share = 1 if left == 1 else self.random.uniform(0.5, 1.5) / left
            extents.insert(0, self.extent(rest**share))
        return extents

    def lengths(self, size: float, count: int) -> list[int]:
        return [self.extent(max(size, 1) ** (1 / count)) for _ in range(count)]

    def rank(self, least: int) -> int:
        return self.random.choice(
            [r for r in (1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 7, 8, 9) if r >= least]
        )

    def shuffled(self, view: View) -> View:
        order = list(range(len(view.shape)))
        while len(order) > 1 and order == sorted(order):
            self.random.shuffle(order)
        return view.permute(*order)

    def run(self, size: float) -> tuple[str, View]:
        offset = self.random.randrange(32)
        return "run", dense(self.extent(size) + offset)[offset:,]

    def permutation(self, size: float) -> tuple[str, View]:
        return "permutation", self.shuffled(dense(*self.shape(size, self.rank(2))))

    def region(self, size: float) -> tuple[str, View]:
        shape = self.shape(size, self.rank(1))
        whole, parts = list(shape), [slice(None)] * len(shape)
        for axis in self.random.sample(range(len(shape)), min(len(shape), 2)):
            step = self.random.choice([1, 1, 1, 1, 2, 3, -1, -2])
            margin = self.random.randint(1, max(1, shape[axis] // 2))
            whole[axis] = shape[axis] * abs(step) + margin
            parts[axis] = slice(margin, None, step) if step > 0 else slice(-1 - margin, None, step)
        view = dense(*whole)[tuple(parts)]
        return "region", self.shuffled(view) if self.random.random() < 0.25 else view

    def heads(self, size: float) -> tuple[str, View]:
        depth, heads = self.random.choice([32, 64, 80, 128]), self.random.choice([4, 12, 32])
        view = dense(self.extent(size / depth / heads), self.random.choice([1, 3]), heads, depth)
        return "heads", view[:, :1, :, :].permute(*self.random.choice([(1, 2, 0, 3), (1, 2, 3, 0)]))

    def patches(self, size: float) -> tuple[str, View]:
        side = self.random.choice([4, 8, 14, 16, 32])
        rows, cols = self.lengths(size / 3 / side**2, 2)
        order = self.random.choice([(1, 3, 0, 2, 4), (1, 3, 2, 4, 0)])
        return "patches", dense(3, rows, side, cols, side).permute(*order)

    def pixel_shuffle(self, size: float) -> tuple[str, View]:
        factor = self.random.choice([2, 3, 4])
        rows, cols = self.lengths(size / 3 / factor**2, 2)
        if self.random.random() < 0.5:
            return "pixel shuffle", dense(3, factor, factor, rows, cols).permute(0, 3, 1, 4, 2)
        return "pixel unshuffle", dense(3, rows, factor, cols, factor).permute(0, 2, 4, 1, 3)

    def audio(self, size: float) -> tuple[str, View]:
        channels = self.random.choice([2, 2, 6, 8])
        shape = [channels, self.extent(size / channels)]
        self.random.shuffle(shape)
        return "audio", dense(*shape).permute(1, 0)

    def image(self, size: float) -> tuple[str, View]:
        channels = self.random.choice([3, 3, 4])
        rows, cols = self.lengths(size / channels, 2)
        pixels = dense(rows + 5, cols + 9, channels)[5:, 9:, :]
        return "image", self.random.choice(
            [
                pixels.permute(2, 0, 1),
                pixels[:, :, 2::-1].permute(2, 0, 1),
                dense(channels, rows, cols).permute(1, 2, 0),
                pixels[:, ::-1, :],
                pixels.permute(1, 0, 2),
            ]
        )

    def cache_append(self, size: float) -> tuple[str, View]:
        depth, heads = self.random.choice([64, 128]), self.random.choice([2, 8, 32])
        return "cache append", dense(self.extent(size / depth / heads), heads, depth).permute(
            1, 0, 2
        )

    def case(self, most_bytes: int) -> Case:
        types = self.random.choice(self.random.choice([WIDTHS, CONVERSIONS]))
        size = 100 * (most_bytes / 100) ** self.random.random() / max(map(width_of, types.split()))
        general = [self.run, self.permutation, self.permutation, self.region, self.region]
        of_models = [
            self.heads,
            self.patches,
            self.pixel_shuffle,
            self.audio,
            self.image,
            self.cache_append,
        ]
        name, view = self.random.choice(self.random.choice([general, of_models]))(size)
        shape, strides = (",".join(map(str, dims)) for dims in (view.shape, view.strides))
        case = copy(f"{name} {types.replace(' ', ' to ')} [{shape}] by [{strides}]", types, view)
        if name == "cache append":
            heads, tokens, depth = view.shape
            case = replace(case, result_strides=dense(heads, tokens + 64, depth).strides)
        return case


def draw(seed: int, count: int, most_bytes: int) -> list[Case]:
    drawer = Drawer(seed)
    return [drawer.case(most_bytes) for _ in range(count)]
