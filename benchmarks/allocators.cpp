// Replays traces from record_traces.py through each allocator, and plans them.
// Usage: bench_allocators TRACE...

#include <dlfcn.h>
#include <oneapi/tbb/scalable_allocator.h>

#include <algorithm>
#include <barrier>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <functional>
#include <openvino_like/openvino_like.hpp>
#include <random>
#include <thread>

namespace {

using Requests = std::vector<ovl::BufferRequest>;
constexpr std::size_t kAlignment = 64;

template <class Work>
double seconds(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

struct Contestant {
  const char* name;
  /// Takes the buffer's bytes, its index in the trace, and the thread's.
  std::function<void*(std::size_t, std::size_t, int)> allocate;
  std::function<void(void*, std::size_t)> free;
  double best = 1e9;
};

/// Each buffer appears twice: where it is allocated, and where it is freed.
std::vector<std::size_t> in_order(const Requests& requests) {
  std::vector<std::size_t> events(2 * requests.size());
  for (std::size_t index = 0; index < requests.size(); ++index) {
    events.at(requests[index].first_use) = events.at(requests[index].last_use) = index;
  }
  return events;
}

/// The seconds for one pass of each thread, after one to warm up.
double replay(const Requests& requests, const Contestant& contestant, int threads) {
  const std::vector<std::size_t> events = in_order(requests);
  const int passes = static_cast<int>(std::clamp<std::size_t>(40000 / requests.size(), 2, 100));
  std::barrier together(threads);
  double elapsed = 0;
  const auto work = [&](int thread) {
    std::vector<void*> blocks(requests.size());
    const auto pass = [&] {
      for (const std::size_t index : events) {
        const std::size_t bytes = requests[index].bytes;
        if (blocks[index] != nullptr) {
          contestant.free(std::exchange(blocks[index], nullptr), bytes);
          continue;
        }
        auto* block =
            static_cast<volatile char*>(blocks[index] = contestant.allocate(bytes, index, thread));
        for (std::size_t at = 0; at < bytes; at += 4096) {
          block[at] = 1;
        }
      }
    };
    pass();
    together.arrive_and_wait();
    const double time = seconds([&] {
      for (int turn = 0; turn < passes; ++turn) {
        pass();
      }
      together.arrive_and_wait();
    });
    if (thread == 0) {
      elapsed = time / passes;
    }
  };
  {
    std::vector<std::jthread> others;
    for (int index = 1; index < threads; ++index) {
      others.emplace_back(work, index);
    }
    work(0);
  }
  return elapsed;
}

void print_replay(const std::string& name, const Requests& requests, int threads) {
  const auto pool = std::make_shared<ovl::PoolAllocator>();
  // The limit does no work but touch the pages, at offsets planned in advance.
  const ovl::MemoryPlan plan = ovl::plan_memory(requests);
  const ovl::Tensor slabs(ovl::element::u8, {2, (plan.slab_bytes + 4095) & ~std::size_t{4095}});
  const std::array bases{slabs[0].data<std::uint8_t>(), slabs[1].data<std::uint8_t>()};
  std::vector<Contestant> contestants{
      {"pool", [&](std::size_t bytes, auto...) { return pool->allocate(bytes, kAlignment); },
       [&](void* block, std::size_t bytes) { pool->deallocate(block, bytes, kAlignment); }},
      {"limit",
       [&](std::size_t, std::size_t index, int thread) {
         return bases[static_cast<std::size_t>(thread)] + plan.offsets[index];
       },
       [](void*, std::size_t) {}},
      {"glibc",
       [](std::size_t bytes, auto...) {
         return std::aligned_alloc(kAlignment, (bytes + kAlignment - 1) & -kAlignment);
       },
       [](void* block, std::size_t) { std::free(block); }},
      {"oneTBB",
       [](std::size_t bytes, auto...) { return scalable_aligned_malloc(bytes, kAlignment); },
       [](void* block, std::size_t) { scalable_aligned_free(block); }}};
  // Linked, it would replace glibc's malloc.
  if (void* mimalloc = dlopen("libmimalloc.so", RTLD_NOW | RTLD_LOCAL)) {
    const auto allocate =
        reinterpret_cast<void* (*)(std::size_t, std::size_t)>(dlsym(mimalloc, "mi_malloc_aligned"));
    const auto free = reinterpret_cast<void (*)(void*)>(dlsym(mimalloc, "mi_free"));
    contestants.push_back({"mimalloc",
                           [=](std::size_t bytes, auto...) { return allocate(bytes, kAlignment); },
                           [=](void* block, std::size_t) { free(block); }});
  }
  for (int round = 0; round < 7; ++round) {
    for (Contestant& contestant : contestants) {
      contestant.best = std::min(contestant.best, replay(requests, contestant, threads));
    }
  }
  const ovl::AllocatorStats stats = pool->stats();
  const auto of_peak = [&](std::size_t bytes) {
    return static_cast<double>(bytes) / static_cast<double>(stats.peak_live_bytes);
  };
  std::printf("| %s | %d | %.0f us |", name.c_str(), threads, contestants[0].best * 1e6);
  for (std::size_t index = 1; index < contestants.size(); ++index) {
    std::printf(" %.2fx |", contestants[index].best / contestants[0].best);
  }
  std::printf("%s %.2fx | %.2fx |\n", contestants.size() < 5 ? " |" : "",
              of_peak(stats.reserved_bytes), of_peak(stats.peak_reserved_bytes));
}

void print_plan(const std::string& name, const Requests& requests) {
  ovl::MemoryPlan plan;
  const double time = seconds([&] { plan = ovl::plan_memory(requests); });
  std::printf(
      "| %s | %zu | %.3f s | %.2f%% |\n", name.c_str(), requests.size(), time,
      100 * (static_cast<double>(plan.slab_bytes) / static_cast<double>(plan.lower_bound) - 1));
}

Requests random_requests(std::size_t count, std::size_t longest_life) {
  std::mt19937_64 random(1);
  Requests requests;
  for (std::size_t step = 0; step < count; ++step) {
    requests.push_back({1 + random() % (std::size_t{1} << (10 + random() % 13)), step,
                        step + random() % longest_life});
  }
  return requests;
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<std::pair<std::string, Requests>> traces;
  for (int index = 1; index < argc; ++index) {
    Requests& requests =
        traces.emplace_back(std::filesystem::path(argv[index]).stem(), Requests()).second;
    std::ifstream file(argv[index]);
    for (ovl::BufferRequest request;
         file >> request.bytes >> request.first_use >> request.last_use;) {
      requests.push_back(request);
    }
    if (requests.empty()) {
      throw std::runtime_error(std::string(argv[index]) + " holds no trace.");
    }
  }
  std::puts(
      "| trace | threads | pool | speed-up on the limit | on glibc | on oneTBB | on mimalloc | "
      "reserved at the end | at most |");
  std::puts("| --- | --- | --- | --- | --- | --- | --- | --- | --- |");
  for (const auto& [name, requests] : traces) {
    print_replay(name, requests, 1);
    print_replay(name, requests, 2);
  }
  std::puts("\n| plan | buffers | time | above the lower bound |\n| --- | --- | --- | --- |");
  for (const auto& [name, requests] : traces) {
    print_plan(name, requests);
  }
  print_plan("random, lives of up to 50 steps", random_requests(100000, 50));
  print_plan("random, lives of up to 1,000 steps", random_requests(100000, 1000));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
