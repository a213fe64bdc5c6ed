"""The CUDA plugin beside PyTorch and CuPy on a real GPU. The GPU bundle runs this."""

import gc
import os
import subprocess
import sys
import threading

import cupy
import openvino_like as ovl
import pytest
import torch

GPU = ovl.Device("cuda:0")
SLOW_CYCLES = 50_000_000


def borrowed(stream):
    return ovl.Stream.borrow(GPU, stream.cuda_stream)


def test_a_strided_tensor_makes_the_round_trip_on_the_same_memory():
    theirs = torch.arange(24.0, device="cuda").reshape(4, 6)[1:, ::2].T
    ours = ovl.from_dlpack(theirs)
    assert ours.tolist() == theirs.tolist()
    assert torch.from_dlpack(ours).data_ptr() == theirs.data_ptr()
    assert cupy.from_dlpack(ours).data.ptr == theirs.data_ptr()


@pytest.mark.parametrize("make_stream", [torch.cuda.default_stream, torch.cuda.Stream])
def test_an_import_waits_for_its_producer(make_stream):
    with torch.cuda.stream(make_stream()):
        theirs = torch.zeros(1000, device="cuda")
        torch.cuda._sleep(SLOW_CYCLES)
        theirs.fill_(7)
        assert ovl.from_dlpack(theirs).clone().tolist() == [7] * 1000


def filled_late():
    slow = torch.cuda.Stream()
    ours = ovl.zeros(ovl.f32, (1000,), allocator=GPU)
    with torch.cuda.stream(slow):
        torch.cuda._sleep(SLOW_CYCLES)
    ours.fill(7, stream=borrowed(slow))
    return ours


@pytest.mark.parametrize("make_stream", [torch.cuda.default_stream, torch.cuda.Stream])
def test_pytorch_waits_for_an_export(make_stream):
    ours = filled_late()
    with torch.cuda.stream(make_stream()):
        assert torch.from_dlpack(ours).sum().item() == 7000


@pytest.mark.parametrize("stream", [cupy.cuda.Stream.null, cupy.cuda.Stream.ptds])
def test_cupy_waits_for_an_export(stream):
    cupy.zeros(1000, "f4").sum().item()
    ours = filled_late()
    with stream:
        assert cupy.from_dlpack(ours).sum().item() == 7000


def test_pytorchs_default_stream_can_be_borrowed():
    theirs = torch.zeros(1000, device="cuda")
    stream = borrowed(torch.cuda.default_stream())
    ours = ovl.from_dlpack(theirs, stream=stream)
    torch.cuda._sleep(SLOW_CYCLES)
    theirs.fill_(1)
    ours.fill(7, stream=stream)
    assert theirs.sum().item() == 7000


def test_a_graph_replays_operations_on_new_values():
    side = torch.cuda.Stream()
    stream = borrowed(side)
    with torch.cuda.stream(side):
        table, rows = torch.zeros(5000, 70, device="cuda"), torch.zeros(9000, 70, device="cuda")
        indices = torch.randint(5000, (9000,), device="cuda")
        splits = torch.tensor([0, 10, 9000], device="cuda")
        sums, turned = torch.zeros(2, 70, device="cuda"), torch.zeros(70, 9000).half().cuda()
        t, r, i, s, o, u = (
            ovl.from_dlpack(x, stream=stream) for x in (table, rows, indices, splits, sums, turned)
        )

        def work():
            ovl.gather(t, i, out=r, stream=stream)
            ovl.segment_reduce(r, s, ovl.Reduction.sum, out=o, stream=stream)
            r.transpose().copy_to(u, stream=stream)

        work()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=side):
            work()
        for _ in range(2):
            table.random_(9)
            graph.replay()
            assert torch.equal(turned, table[indices].T.half())
            assert torch.equal(sums[1], table[indices[10:]].sum(0))


def test_another_threads_capture_survives_our_allocations_and_waits():
    value = torch.zeros(4, device="cuda")
    results = []

    def ours():
        results.append(ovl.ones(ovl.i32, (3_000_017,), allocator=GPU)[:2].tolist())
        GPU.trim()

    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        value += 1
        thread = threading.Thread(target=ours)
        thread.start()
        thread.join()
    graph.replay()
    assert (results, value.tolist()) == ([[1, 1]], [1] * 4)


def test_memory_returns_to_the_driver():
    torch.cuda.synchronize()
    live = GPU.memory_usage().live_bytes
    for _ in range(50):
        torch.from_dlpack(ovl.zeros(ovl.u8, (1 << 26,), allocator=GPU)).add_(1)
        ovl.zeros(ovl.u8, (1000,), allocator=GPU)
    gc.collect()
    torch.cuda.synchronize()
    usage = GPU.trim()
    assert usage.live_bytes == live
    assert usage.reserved_bytes <= live + (1 << 26)


SCRIPTS = {
    "with work pending": "t = ovl.zeros(ovl.f32, (1 << 28,), allocator='cuda:0'); t.fill(1)",
    "after a fork": """
t = ovl.ones(ovl.f32, (4,), allocator='cuda:0')
if os.fork() == 0:
    try:
        t.tolist()
    except ovl.Error:
        del t
        os._exit(0)
    os._exit(1)
assert os.wait()[1] == 0 and t.tolist() == [1] * 4
""",
}


@pytest.mark.parametrize("script", SCRIPTS)
def test_a_process_ends_cleanly(script):
    program = f"import os, openvino_like as ovl\n{SCRIPTS[script]}"
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60, env=os.environ)
