"""The benchmark's cases. A new row of the table is a new line here."""

import itertools
import math
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class View:
    """A strided view of a buffer, in elements."""

    buffer: int
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    def __getitem__(self, parts: tuple[slice, ...]) -> "View":
        taken = [range(length)[part] for length, part in zip(self.shape, parts, strict=True)]
        pairs = list(zip(taken, self.strides, strict=True))
        return replace(
            self,
            offset=self.offset + sum(indices.start * stride for indices, stride in pairs),
            shape=tuple(map(len, taken)),
            strides=tuple(indices.step * stride for indices, stride in pairs),
        )

    def permute(self, *order: int) -> "View":
        return replace(
            self,
            shape=tuple(self.shape[axis] for axis in order),
            strides=tuple(self.strides[axis] for axis in order),
        )


def width_of(type: str) -> int:
    return int(type.lstrip("bfiu")) // 8


def dense(*shape: int) -> View:
    strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    return View(math.prod(shape), 0, shape, strides)


@dataclass(frozen=True)
class Case:
    title: str
    kind: str
    source_type: str
    result_type: str
    view: View
    result_strides: tuple[int, ...] = ()

    def line(self) -> str:
        """What a contestant reads: see `parse` in harness.cpp."""
        view = self.view
        buffer_bytes = view.buffer * width_of(self.source_type)
        result_strides = self.result_strides or dense(*view.shape).strides
        axes = zip(view.shape, view.strides, result_strides, strict=True)
        fields = [self.kind, self.source_type, self.result_type, buffer_bytes, view.offset]
        return " ".join(map(str, [*fields, len(view.shape), *itertools.chain(*axes)]))


def copy(title: str, types: str, view: View, kind: str = "copy") -> Case:
    """`types` is one name, or the source's and the result's."""
    return Case(title, kind, types.split()[0], types.split()[-1], view)


SMALL = dense(1, 3, 8, 8)
FRAME = dense(1080, 1920, 3)
CROP = FRAME[220:860, 640:1280, :].permute(2, 0, 1)
PLANES_ROI = dense(3, 1080, 1920)[:, 220:860, 640:1280]

HEADLINE = [
    copy("create and destroy f32 {1,3,8,8}", "f32", SMALL, "create"),
    copy("wrap a pointer", "f32", SMALL, "wrap"),
    copy("ROI view, rank 4", "f32", SMALL, "view"),
    copy("copy {1,3,8,8}", "f32", SMALL),
    copy("copy a 3x8x8 ROI", "f32", dense(1, 3, 16, 16)[:, :, 4:12, 4:12]),
    copy("f32 to f16, 192 values", "f32 f16", dense(192)),
    copy("new 64 MiB tensor, each page touched", "f32", dense(1 << 24), "fresh"),
    copy("transpose f32 4096x4096", "f32", dense(4096, 4096).permute(1, 0)),
    copy("transpose f32 1000x1003", "f32", dense(1000, 1003).permute(1, 0)),
    copy("transpose f16 4096x11008", "f16", dense(4096, 11008).permute(1, 0)),
    copy("transpose u8 4096x4096", "u8", dense(4096, 4096).permute(1, 0)),
    copy("NCHW to NHWC f32 8x64x112x112", "f32", dense(8, 64, 112, 112).permute(0, 2, 3, 1)),
    copy(
        "swap heads and tokens, f16 4x512x32x128", "f16", dense(4, 512, 32, 128).permute(0, 2, 1, 3)
    ),
    copy("copy ROI 3x640x640 of f32 3x1080x1920", "f32", PLANES_ROI),
    copy("u8 HWC to f32 CHW, 1080p", "u8 f32", FRAME.permute(2, 0, 1)),
    copy("crop 640x640, to CHW, normalise", "u8 f32", CROP, "normalize"),
    copy("the same, to f16", "u8 f16", CROP, "normalize"),
    copy("f32 to f16, 2^24 values", "f32 f16", dense(1 << 24)),
    copy("the same, new", "f32 f16", dense(1 << 24), "copy_new"),
    copy("f32 to bf16, 2^24", "f32 bf16", dense(1 << 24)),
]

# Odd sizes, unaligned offsets, other types and other ranks.
OTHERS = [
    copy("copy 2,500,003 bytes from an odd address", "u8", dense(2500004)[1:,]),
    copy("transpose f32 4001x4099", "f32", dense(4001, 4099).permute(1, 0)),
    copy("transpose f32 512x512", "f32", dense(512, 512).permute(1, 0)),
    copy("transpose f32 37x53", "f32", dense(37, 53).permute(1, 0)),
    copy("transpose f64 1531x997", "f64", dense(1531, 997).permute(1, 0)),
    copy("transpose bf16 3001x777", "bf16", dense(3001, 777).permute(1, 0)),
    copy("transpose u8 7919x5003", "u8", dense(7919, 5003).permute(1, 0)),
    copy("transpose f32 to f16 3072x4096", "f32 f16", dense(3072, 4096).permute(1, 0)),
    copy("NHWC to NCHW f16 2x57x57x24", "f16", dense(2, 57, 57, 24).permute(0, 3, 1, 2)),
    copy("f32 CHW to u8 HWC, 719x1279", "f32 u8", dense(3, 719, 1279).permute(1, 2, 0)),
    copy("BGR to RGB u8, 1080p", "u8", FRAME[:, :, ::-1]),
    copy("RGBA to RGB u8, 720p", "u8", dense(720, 1280, 4)[:, :, :3]),
    copy("rotate u8 HWC, 720p", "u8", dense(720, 1280, 3).permute(1, 0, 2)),
    copy(
        "crop 223x225 at an odd offset, normalise",
        "u8 f32",
        dense(481, 641, 3)[7:230, 13:238, :].permute(2, 0, 1),
        "normalize",
    ),
    copy(
        "4K RGBA to CHW f16, normalise",
        "u8 f16",
        dense(2160, 3840, 4)[:, :, :3].permute(2, 0, 1),
        "normalize",
    ),
    copy("patches 16x16 of f32 3x224x224", "f32", dense(3, 14, 16, 14, 16).permute(1, 3, 0, 2, 4)),
    copy(
        "pixel shuffle f32 16x2x2x135x240", "f32", dense(16, 2, 2, 135, 240).permute(0, 3, 1, 4, 2)
    ),
    copy("6-channel i16 audio to f32 planes", "i16 f32", dense(480000, 6).permute(1, 0)),
    copy("every second column, f32 999x2001", "f32", dense(999, 2001)[:, 1::2]),
    copy(
        "reverse the axes of f32 5x7x3x11x4x6x9",
        "f32",
        dense(5, 7, 3, 11, 4, 6, 9).permute(6, 5, 4, 3, 2, 1, 0),
    ),
    copy("f16 to f32, 100,003 values", "f16 f32", dense(100003)),
    copy("i64 to i32, 1,000,003 values", "i64 i32", dense(1000003)),
    copy("f64 to bf16, 5,000,011 values", "f64 bf16", dense(5000011)),
    copy("f32 to u8, 30,000,001 values", "f32 u8", dense(30000001)),
    copy("transpose f32 12953x12953", "f32", dense(12953, 12953).permute(1, 0)),
]

# Each with the place of its source and of its result.
TRANSFERS = [
    (copy("upload 64 MiB, pinned", "f32", dense(1 << 24)), "pinned", "device"),
    (copy("upload 64 MiB", "f32", dense(1 << 24)), "pageable", "device"),
    (copy("download 64 MiB", "f32", dense(1 << 24)), "device", "pageable"),
    (copy("upload 4 KiB", "f32", dense(1024)), "pageable", "device"),
    (copy("download 4 KiB", "f32", dense(1024)), "device", "pageable"),
    (copy("upload 602 KB", "f32", dense(3, 224, 224)), "pageable", "device"),
    (copy("download 602 KB", "f32", dense(3, 224, 224)), "device", "pageable"),
    (copy("upload 2^24 f32 as f16", "f32 f16", dense(1 << 24)), "pageable", "device"),
    (copy("upload ROI 3x640x640 of f32 1080p", "f32", PLANES_ROI), "pageable", "device"),
    (copy("download ROI 3x640x640 of f32 1080p", "f32", PLANES_ROI), "device", "pageable"),
    (
        copy("upload a crop, to CHW f16, normalise", "u8 f16", CROP, "normalize"),
        "pageable",
        "device",
    ),
]
