#include "openvino_like/allocators.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <sstream>

#include "openvino_like/memory_plan.hpp"
#include "python/arguments.hpp"
#include "python/gil.hpp"

namespace ovl::python {
namespace {

/// An Allocator that remembers its kind.
template <class Impl>
struct Handle : Allocator {
  explicit Handle(const std::shared_ptr<Impl>& made) : Allocator(made), impl(*made) {}

  Impl& impl;
};

template <class Impl, class... Arguments>
void construct(Handle<Impl>* self, const Arguments&... arguments) {
  new (self) Handle<Impl>(std::make_shared<Impl>(arguments...));
}

template <class Impl>
auto bind_kind(nb::module_& module, const char* name, const char* summary) {
  return nb::class_<Handle<Impl>, Allocator>(module, name, summary, nb::is_final())
      .def(
          "stats", [](const Handle<Impl>& self) { return self.impl.stats(); },
          "Its counts so far.");
}

void bind_stats(nb::module_& module) {
  using Stats = AllocatorStats;
  nb::class_<Stats>(module, "AllocatorStats", "An allocator's counts at one moment.")
      .def_ro("live_bytes", &Stats::live_bytes, "Asked for, and not yet given back.")
      .def_ro("peak_live_bytes", &Stats::peak_live_bytes)
      .def_ro("reserved_bytes", &Stats::reserved_bytes, "Held from upstream.")
      .def_ro("peak_reserved_bytes", &Stats::peak_reserved_bytes)
      .def_ro("allocations", &Stats::allocations)
      .def_ro("deallocations", &Stats::deallocations)
      .def_ro("hits", &Stats::hits, "The allocations that needed nothing from upstream.")
      .def("__repr__", [](const Stats& self) {
        return compose("AllocatorStats(live_bytes=", self.live_bytes,
                       ", reserved_bytes=", self.reserved_bytes, ", allocations=", self.allocations,
                       ", hits=", self.hits, ")");
      });
}

void bind_planner(nb::module_& module) {
  nb::class_<BufferRequest>(module, "BufferRequest",
                            "A buffer that is needed from one step to another, both included.")
      .def(nb::init<std::size_t, std::size_t, std::size_t, std::size_t>(), "bytes"_a, "first_use"_a,
           "last_use"_a, "alignment"_a = kDefaultAlignment)
      .def_ro("bytes", &BufferRequest::bytes)
      .def_ro("first_use", &BufferRequest::first_use)
      .def_ro("last_use", &BufferRequest::last_use)
      .def_ro("alignment", &BufferRequest::alignment);
  nb::class_<MemoryPlan>(module, "MemoryPlan", "Where each request lies in one slab.")
      .def_ro("offsets", &MemoryPlan::offsets)
      .def_ro("sizes", &MemoryPlan::sizes)
      .def_ro("slab_bytes", &MemoryPlan::slab_bytes)
      .def_ro("alignment", &MemoryPlan::alignment)
      .def_ro("lower_bound", &MemoryPlan::lower_bound, "The most bytes that are live at one step.");
  module.def("plan_memory", plan_memory, "requests"_a, nb::call_guard<Waits>(),
             "Places buffers in one slab, so that those that are live together never overlap.");
  nb::class_<Slab>(module, "Slab", "The memory of a plan, from one allocation.")
      .def(nb::init<MemoryPlan, const AllocatorLike&>(), "plan"_a, "allocator"_a = nb::none())
      .def(
          "tensor",
          [](const Slab& self, std::size_t index, TypeLike type, const ShapeLike& shape) {
            return self.tensor(index, type, shape);
          },
          "index"_a, "type"_a, "shape"_a, "A row-major view of a request, at any shape that fits.");
}

}  // namespace

void bind_allocators(nb::module_& module) {
  using Limit = std::optional<std::size_t>;
  bind_stats(module);
  nb::class_<Allocator>(module, "Allocator", "A source of memory. Tensors keep theirs alive.")
      .def_prop_ro("memory_space", &Allocator::memory_space);

  using Pool = Handle<PoolAllocator>;
  bind_kind<PoolAllocator>(module, "PoolAllocator", "Keeps freed memory for reuse, at any size.")
      .def(
          "__init__",
          [](Pool* self, const AllocatorLike& upstream, Limit max_bytes) {
            construct(self, upstream, max_bytes.value_or(unlimited));
          },
          "upstream"_a = nb::none(), "max_bytes"_a = nb::none())
      .def(
          "trim", [](const Pool& self) { self.impl.trim(); }, nb::call_guard<Waits>(),
          "Gives back every upstream block that holds nothing live.");

  using Arena = Handle<ArenaAllocator>;
  bind_kind<ArenaAllocator>(module, "ArenaAllocator", "Hands out one block from front to back.")
      .def("__init__", construct<ArenaAllocator, std::size_t, AllocatorLike>, "bytes"_a,
           "upstream"_a = nb::none())
      .def(
          "reset", [](const Arena& self) { self.impl.reset(); }, nb::call_guard<Waits>(),
          "Starts again from the front. Raises while any of its tensors is alive.");

  using Tracker = Handle<TrackingAllocator>;
  bind_kind<TrackingAllocator>(module, "TrackingAllocator",
                               "Counts and limits what passes through.")
      .def(
          "__init__",
          [](Tracker* self, const AllocatorLike& upstream, Limit limit, std::size_t trace_events) {
            construct(self, upstream, TrackingOptions{limit.value_or(unlimited), trace_events});
          },
          "upstream"_a = nb::none(), "limit"_a = nb::none(),
          "trace_events"_a = TrackingOptions().trace_events)
      .def(
          "write_trace",
          [](const Tracker& self, nb::handle file) {
            std::ostringstream trace;
            trace.exceptions(std::ios::badbit);
            self.impl.write_trace(trace);
            file.attr("write")(trace.str());
          },
          "file"_a, nb::sig("def write_trace(self, file: typing.TextIO) -> None"),
          "Writes live bytes over time to a text file, in Chrome's trace format.");
  bind_planner(module);
}

}  // namespace ovl::python
