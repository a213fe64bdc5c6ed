#pragma once

#include <cstdint>

namespace ovl::numeric {

/// While it lives, this thread rounds to nearest, keeps subnormals and traps on nothing. Engines
/// often flush subnormals on their threads, and a result must not depend on which one computed it.
/// It costs a read of the control register, unless the mode differs.
class StandardFloatMode {
 public:
  StandardFloatMode() : given_(read()) {
    if (differs()) [[unlikely]] {
      write(kStandard);
    }
  }
  StandardFloatMode(const StandardFloatMode&) = delete;
  StandardFloatMode& operator=(const StandardFloatMode&) = delete;
  ~StandardFloatMode() {
    if (differs()) [[unlikely]] {
      write(given_);
    }
  }

 private:
  // <cfenv> knows nothing of flushing, and its calls take longer than a small conversion.
#if defined(__x86_64__)
  using Bits = std::uint32_t;
  static constexpr Bits kStandard = 0x1F80;
  static constexpr Bits kStatusFlags = 0x3F;
  static Bits read() {
    Bits bits = 0;
    asm volatile("stmxcsr %0" : "=m"(bits));
    return bits;
  }
  static void write(Bits bits) { asm volatile("ldmxcsr %0" : : "m"(bits) : "memory"); }
#elif defined(__aarch64__)
  using Bits = std::uint64_t;
  static constexpr Bits kStandard = 0;
  static constexpr Bits kStatusFlags = 0;
  static Bits read() {
    Bits bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void write(Bits bits) { asm volatile("msr fpcr, %0" : : "r"(bits) : "memory"); }
#else
  using Bits = unsigned;
  static constexpr Bits kStandard = 0;
  static constexpr Bits kStatusFlags = 0;
  static Bits read() { return kStandard; }
  static void write(Bits /*bits*/) {}
#endif

  bool differs() const { return (given_ & ~kStatusFlags) != kStandard; }

  Bits given_;
};

}  // namespace ovl::numeric
