// Loops that only read, and answer yes or no. The compiler vectorises them.

// clang-format off
#include "plugins/cpu/kernels/targets.hpp"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/cpu/kernels/checks.cpp"
#include <hwy/foreach_target.h>
#include "plugins/cpu/kernels/lines-inl.hpp"
// clang-format on

#if HWY_TARGET & OVL_SIMD_TARGETS
HWY_BEFORE_NAMESPACE();
namespace ovl::cpu::HWY_NAMESPACE {
namespace {

/// An entry that is negative, too high or falling sets the sign bit, so the loop has no branch.
template <class Entry>
bool check_run(const numeric::IndexRule& rule, std::int64_t begin, std::int64_t end,
               std::int64_t& longest) {
  using Bits = std::make_unsigned_t<Entry>;
  const auto at = [first = rule.entries.first](std::int64_t position) {
    return numeric::load<Bits>(first + position * kWidth<Entry>);
  };
  const auto highest =
      static_cast<Bits>(std::min<std::int64_t>(rule.highest, std::numeric_limits<Entry>::max()));
  Bits signs = 0;
  if (rule.kind != OVL_OP_REDUCE) {
    for (std::int64_t position = begin; position < end; ++position) {
      signs |= at(position) | (highest - at(position));
    }
    return static_cast<Entry>(signs) >= 0;
  }
  signs = at(begin) | (highest - at(end - 1));
  // This is at least the longest, and under twice that.
  Bits lengths = 0;
  for (std::int64_t position = std::max<std::int64_t>(begin, 1); position < end; ++position) {
    signs |= at(position);
    lengths |= at(position) - at(position - 1);
  }
  longest = std::max<std::int64_t>(longest, static_cast<Entry>(lengths));
  return static_cast<Entry>(signs | lengths) >= 0;
}

bool check_entries(const numeric::IndexRule& rule, std::int64_t begin, std::int64_t end,
                   std::int64_t& longest) {
  return rule.entries.wide ? check_run<std::int64_t>(rule, begin, end, longest)
                           : check_run<std::int32_t>(rule, begin, end, longest);
}

template <class T>
bool runs_are_close(const numeric::Closeness& given, const std::byte* actual,
                    const std::byte* expected, std::int64_t begin, std::int64_t end) {
  const numeric::Closeness is_close = given;
  constexpr std::int64_t kTurn = 256;
  for (; begin < end; begin += kTurn) {
    prefetch_run<T>(actual, begin, kTurn);
    prefetch_run<T>(expected, begin, kTurn);
    const std::int64_t last = std::min(begin + kTurn, end);
    const auto all = [&](const auto& test) {
      std::uint32_t failures = 0;
      for (std::int64_t index = begin; index < last; ++index) {
        failures |= test(numeric::load<T>(actual + index * kWidth<T>),
                         numeric::load<T>(expected + index * kWidth<T>))
                        ? 0U
                        : 1U;
      }
      return failures == 0;
    };
    if (!all([&](T left, T right) { return is_close.surely(left, right); }) && !all(is_close)) {
      return false;
    }
  }
  return true;
}

bool are_close(const ovl_compare_op& op, std::int64_t begin, std::int64_t end) {
  return numeric::visit(numeric::type_of(op.actual), [&]<class T>(numeric::Tag<T>) {
    return runs_are_close<T>(numeric::Closeness::of(op), numeric::first_element(op.actual),
                             numeric::first_element(op.expected), begin, end);
  });
}

CheckKernels kernels() { return {check_entries, are_close}; }

}  // namespace
}  // namespace ovl::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace ovl::cpu {

CheckKernels check_kernels(InstructionSet isa) { return OVL_CALL_FOR(isa, kernels, CheckKernels); }

}  // namespace ovl::cpu
#endif
