// Fails the n-th allocation, or the n-th plugin call, of each scenario, for every n.

#include <gmock/gmock.h>

#include "failures/failing_heap.hpp"
#include "failures/scenarios.hpp"
#include "support/fake_device.hpp"

namespace ovl::test {
namespace {

/// The simulated device's own allocations are not under test.
template <auto kEntry>
void spare(ovl_plugin& table) {
  static const auto kOriginal = table.*kEntry;
  table.*kEntry = [](auto... arguments) {
    const heap::Spared spared;
    return kOriginal(arguments...);
  };
}

Device simulated_device() {
  static const ovl_plugin kTable = []<auto... kEntries>() {
    ovl_plugin table = fake::table("SPARED");
    (spare<kEntries>(table), ...);
    return table;
  }
  .operator()<&ovl_plugin::submit, &ovl_plugin::allocate, &ovl_plugin::deallocate,
              &ovl_plugin::trim, &ovl_plugin::create_stream, &ovl_plugin::destroy_stream,
              &ovl_plugin::record_event, &ovl_plugin::wait_event, &ovl_plugin::destroy_event>();
  Core().register_plugin(kTable);
  return Core().get_device("SPARED:0");
}

struct Injection {
  std::function<void(std::size_t n)> start;
  /// Returns whether it struck.
  std::function<bool()> stop;
  /// What an error's message must hold.
  const char* cause;
};

Injection heap_failure(bool and_later) {
  return {[=](std::size_t n) { heap::fail_allocation(n, and_later); }, heap::stop_failing, "emory"};
}

class Failure : public testing::TestWithParam<Scenario> {
 protected:
  Failure() { set_log_level(LogLevel::off); }

  /// Returns how many failures it injected.
  static std::size_t fail_at_each_point(const Device& device, const Injection& injection) {
    const auto state_of = [&](bool acts) {
      const Trial trial = GetParam().prepare(device);
      acts ? trial.act() : void();
      return trial.state();
    };
    const std::string before = state_of(false);
    const std::string after = state_of(true);
    for (std::size_t n = 1;; ++n) {
      const Trial trial = GetParam().prepare(device);
      std::exception_ptr error;
      injection.start(n);
      try {
        trial.act();
      } catch (...) {
        error = std::current_exception();
      }
      const bool struck = injection.stop();
      SCOPED_TRACE(testing::Message() << "at point " << n << " on " << device);
      if (error) {
        EXPECT_TRUE(struck);
        expect_cause(error, injection.cause);
      }
      EXPECT_EQ(trial.state(), error ? before : after);
      {
        const heap::Spared spared;
        fake::drain();
      }
      EXPECT_THAT(fake::take_violations(), testing::IsEmpty());
      if (!struck || HasFailure()) {
        return n - 1;
      }
    }
  }

  static void expect_cause(const std::exception_ptr& error, const char* cause) {
    try {
      std::rethrow_exception(error);
    } catch (const Exception& thrown) {
      EXPECT_THAT(thrown.what(), testing::ContainsRegex(cause));
    } catch (const std::bad_alloc&) {
    }
  }

  /// The first round fills the caches, so that what a later one adds has leaked.
  static void check(const Device& device, const Injection& injection) {
    const auto held = [&] {
      device.trim();
      return std::array{GetParam().uses_libzip ? 0 : heap::live_blocks(),
                        static_cast<std::int64_t>(fake::counters().live_device_blocks),
                        static_cast<std::int64_t>(fake::counters().live_pinned_blocks),
                        static_cast<std::int64_t>(fake::counters().live_events)};
    };
    const std::size_t injected = fail_at_each_point(device, injection);
    const auto settled = held();
    if (!HasFailure()) {
      fail_at_each_point(device, injection);
      EXPECT_THAT(held(), testing::Pointwise(testing::Le(), settled))
          << "host blocks, device blocks, pinned blocks and events";
    }
    RecordProperty("injected", static_cast<int>(injected));
  }
};

TEST_P(Failure, OfOneAllocationOnTheHost) { check(Device(), heap_failure(false)); }

TEST_P(Failure, OfAllLaterAllocationsOnTheHost) { check(Device(), heap_failure(true)); }

TEST_P(Failure, OfOneAllocationWithADevice) { check(simulated_device(), heap_failure(false)); }

TEST_P(Failure, OfAllLaterAllocationsWithADevice) { check(simulated_device(), heap_failure(true)); }

TEST_P(Failure, OfOnePluginCall) {
  check(simulated_device(), {fake::fail_call, [] { return fake::fail_call(0); },
                             "injected failure|failed as it was destroyed"});
}

INSTANTIATE_TEST_SUITE_P(, Failure, testing::ValuesIn(all_scenarios()),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace ovl::test
