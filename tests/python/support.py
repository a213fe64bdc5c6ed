import subprocess
import sys
import textwrap

import ml_dtypes
import numpy as np
import openvino_like as ovl

NUMPY_TYPES = {
    ovl.boolean: np.bool_,
    ovl.i8: np.int8,
    ovl.i16: np.int16,
    ovl.i32: np.int32,
    ovl.i64: np.int64,
    ovl.u8: np.uint8,
    ovl.u16: np.uint16,
    ovl.u32: np.uint32,
    ovl.u64: np.uint64,
    ovl.f16: np.float16,
    ovl.f32: np.float32,
    ovl.f64: np.float64,
    ovl.c64: np.complex64,
    ovl.c128: np.complex128,
}
ML_TYPES = {
    ovl.bf16: ml_dtypes.bfloat16,
    ovl.f8e4m3: ml_dtypes.float8_e4m3fn,
    ovl.f8e5m2: ml_dtypes.float8_e5m2,
    ovl.f8e8m0: ml_dtypes.float8_e8m0fnu,
    ovl.i4: ml_dtypes.int4,
    ovl.u4: ml_dtypes.uint4,
}


def counting(*shape, dtype=np.int32):
    return np.arange(np.prod(shape, dtype=int)).astype(dtype).reshape(shape)


def assert_same(tensor, expected):
    """The type, the shape and the values."""
    np.testing.assert_array_equal(np.asarray(tensor), expected, strict=True)


def run_alone(code):
    """Runs `code` in a new interpreter, which must end cleanly and say nothing on stderr."""
    program = "import numpy as np\nimport openvino_like as ovl\n" + textwrap.dedent(code)
    result = subprocess.run([sys.executable, "-B", "-c", program], capture_output=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, b""), result.stderr.decode()
