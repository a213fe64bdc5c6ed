"""From Python: a frame that NumPy owns becomes a model's input in one pass."""

import numpy as np
import openvino_like as ovl


def main() -> None:
    frame = np.random.default_rng(0).integers(0, 256, (1080, 1920, 3), np.uint8)
    mean = np.array([123.675, 116.28, 103.53], np.float32).reshape(3, 1, 1)
    scale = np.array([58.395, 57.12, 57.375], np.float32).reshape(3, 1, 1)
    pool = ovl.PoolAllocator()
    stream = ovl.Stream()

    planes = ovl.from_dlpack(frame)[220:860, 640:1280].permute(2, 0, 1)
    result = ovl.normalize(planes, mean, scale, ovl.f16, allocator=pool, stream=stream)

    expected = ((np.asarray(planes) - mean) / scale).astype(np.float16)
    print("Result:", result.element_type, result.shape)
    print("Equal to NumPy's:", ovl.equal(result, expected))
    print("Back end:", stream.last_backend.name)
    print("Allocations:", pool.stats().allocations)


if __name__ == "__main__":
    main()
