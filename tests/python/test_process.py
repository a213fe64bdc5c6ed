import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openvino_like as ovl
import pytest
from support import run_alone


def test_large_work_releases_the_gil_and_small_work_keeps_it():
    def lets_another_thread_run(size, attempts):
        tensor = ovl.Tensor(ovl.f32, size)
        gate, ran = threading.Event(), []
        thread = threading.Thread(target=lambda: ran.append(gate.wait()))
        thread.start()
        gate.set()
        result = any(tensor.fill(1) or ran for _ in range(attempts))
        thread.join()
        return result

    # With no time slices, only a release lets the other thread in.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        assert lets_another_thread_run(1 << 22, 10_000)
        assert not lets_another_thread_run(100, 10_000)
    finally:
        sys.setswitchinterval(interval)


def test_threads_may_reshape_and_append_to_what_others_use():
    tensor = ovl.ones(ovl.f32, 1 << 16)
    rows = ovl.TensorList(20_000, ovl.u8)

    def work(number):
        for turn in range(100):
            tensor.set_shape((1 << 16) + 4096 * turn)
            tensor.astype(ovl.f16)
            rows.push_back(ovl.full(ovl.u8, 20_000, number))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert sorted(rows.as_tensor()[:, -1].tolist()) == sorted([*range(4)] * 100)


@pytest.mark.parametrize(
    "code",
    [
        """
        pool = ovl.PoolAllocator(ovl.TrackingAllocator())
        chain = np.from_dlpack(ovl.from_dlpack(np.asarray(ovl.ones(ovl.f32, 9, allocator=pool))))
        unused = ovl.Tensor.wrap(ovl.u8, 3, bytearray(3)).__dlpack__()
        cycle = [chain, unused, ovl.TensorList([chain])]
        cycle.append(cycle)
        np.kept = cycle
        """,
        """
        import threading, time
        def work():
            while True:
                ovl.Tensor.wrap(ovl.u8, 1 << 18, bytearray(1 << 18)).astype(ovl.f32)
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.1)
        """,
        """
        import tempfile, threading, time
        folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        def slowly(*_):
            time.sleep(0.01)
            return np.zeros(4, "f4")
        def save():
            entries = [ovl.TensorInfo(str(name), ovl.f32, 4) for name in range(10_000)]
            ovl.save_archive_from(folder.name + "/a.safetensors", entries, slowly)
        for work in (save, lambda: ovl.stack(map(slowly, range(10_000)))):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.1)
        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.1)
        np.slow = Slow()
        """,
        """
        class Late:
            def __del__(self, tensor=ovl.ones(ovl.f32, 1 << 20), error=ovl.Error):
                try:
                    tensor.clone()[1 << 20]
                except error:
                    pass
        late = Late()
        """,
        """
        import os, warnings
        warnings.simplefilter("ignore")
        tensor = ovl.ones(ovl.f32, 1 << 22)
        if os.fork():
            assert os.wait()[1] == 0
        assert ovl.equal(tensor.clone(), tensor)
        """,
    ],
    ids=["live tensors", "daemon threads", "daemon callbacks", "a late error", "fork"],
)
def test_the_interpreter_ends_cleanly(code):
    run_alone(code)


def test_the_stubs_check_a_users_program(tmp_path):
    sample = Path(__file__).parents[2] / "samples" / "preprocess.py"
    (tmp_path / "wrong.py").write_text("import openvino_like as ovl\novl.zeros(ovl.f32, 2.5)\n")
    command = [sys.executable, "-m", "mypy", "--strict", sample, "wrong.py"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert re.findall(r"(\S+): error", report) == ["wrong.py:2"], report


def test_everything_callable_has_a_docstring():
    owners = [ovl, *(item for item in vars(ovl).values() if isinstance(item, type))]
    for owner in owners:
        for name, item in vars(owner).items():
            if not name.startswith("_") and type(item).__name__ in ("nb_func", "nb_method"):
                assert any(signature[1] for signature in item.__nb_signature__), name
