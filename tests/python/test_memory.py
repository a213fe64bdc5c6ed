import io
import json

import openvino_like as ovl
import pytest


def test_a_pool_reuses_its_upstreams_memory_and_outlives_its_name():
    tracker = ovl.TrackingAllocator()
    pool = ovl.PoolAllocator(tracker)
    for _ in range(10):
        tensor = ovl.ones(ovl.f32, 100_000, allocator=pool)
        del tensor
    assert (pool.stats().hits, tracker.stats().allocations) == (9, 1)
    pool.trim()
    assert tracker.stats().live_bytes == 0
    tensor = ovl.ones(ovl.f32, 2, allocator=pool)
    del pool
    assert tensor.tolist() == [1, 1]


def test_limits_raise_memory_errors():
    for allocator in (
        ovl.PoolAllocator(max_bytes=4096),
        ovl.ArenaAllocator(4096),
        ovl.TrackingAllocator(limit=4096),
    ):
        with pytest.raises(MemoryError, match="8000"):
            ovl.zeros(ovl.u8, 8000, allocator=allocator)
        assert ovl.zeros(ovl.u8, 1000, allocator=allocator).size == 1000


def test_an_arena_resets_only_when_empty():
    arena = ovl.ArenaAllocator(1024)
    tensor = ovl.Tensor(ovl.u8, 100, arena)
    address = tensor.data()
    with pytest.raises(ovl.Error, match="live"):
        arena.reset()
    del tensor
    arena.reset()
    assert ovl.Tensor(ovl.u8, 100, arena).data() == address


def test_a_tracker_writes_a_trace():
    tracker = ovl.TrackingAllocator()
    ovl.Tensor(ovl.u8, 12345, tracker)
    tracker.write_trace(file := io.StringIO())
    assert "12345" in json.dumps(json.loads(file.getvalue()))


def test_a_plan_shares_memory_between_lives_that_do_not_meet():
    plan = ovl.plan_memory([ovl.BufferRequest(256, 0, 1), ovl.BufferRequest(256, 2, 3)])
    slab = ovl.Slab(plan)
    assert (plan.offsets, plan.slab_bytes) == ([0, 0], 256)
    assert slab.tensor(0, ovl.f32, 64).data() == slab.tensor(1, ovl.u8, (2, 3)).data()


def test_finds_the_cpu_plugin_and_lets_a_stream_choose():
    assert ovl.Core().get_available_devices()[0] == "CPU"
    assert ovl.Core().get_plugins()[0].path.exists()
    assert ovl.Core().get_device("cpu") == ovl.Device()
    for backend in (ovl.Backend.portable, ovl.Backend.plugin):
        stream = ovl.Stream(max_threads=1, backend=backend)
        ovl.ones(ovl.f32, 100, stream=stream)
        assert stream.last_backend is backend
        assert stream.record().is_complete()
