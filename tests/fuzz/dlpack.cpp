#include <array>
#include <cmath>
#include <openvino_like/openvino_like.hpp>

#include "core/dlpack_abi.hpp"
#include "fuzz/targets.hpp"

namespace ovl::fuzz {
namespace {

constexpr std::int32_t kMostListedAxes = 70;
constexpr std::int64_t kBufferBytes = 4096;

/// The input's bytes.
struct Fields {
  dl::Version version = dl::kVersion;
  std::uint64_t flags = 0;
  std::uint64_t byte_offset = 0;
  dl::DataType type{dl::kFloat, 32, 1};
  std::int32_t rank = 2;
  std::int32_t device_type = dl::kCpu;
  std::uint8_t legacy = 0;
  std::uint8_t lacks_data = 0;
  std::uint8_t lacks_shape = 0;
  std::uint8_t lacks_strides = 0;
  /// Lengths and strides by turns.
  std::array<std::int64_t, 2 * kMostListedAxes> axes{3, 8, 4, -2};
};

/// DLPack gives no buffer length, so an import cannot know. Only then may the target read.
bool lies_in_the_buffer(const Tensor& tensor, std::uint64_t byte_offset) {
  const auto bytes = static_cast<long double>(tensor.get_element_type().storage_bits()) / 8;
  long double reach = static_cast<long double>(byte_offset) + bytes + 1;
  for (std::size_t axis = 0; axis < tensor.get_shape().size(); ++axis) {
    reach += bytes * tensor.get_shape()[axis] *
             std::fabs(static_cast<long double>(tensor.get_strides()[axis]));
  }
  return tensor.get_size() <= kBufferBytes && reach <= kBufferBytes;
}

template <class Managed>
void count_deletion(Managed* self) {
  ++*static_cast<int*>(self->context);
}

bool imports(std::string_view input) {
  Fields fields;
  input.copy(reinterpret_cast<char*>(&fields), sizeof fields);
  // Lists of the exact length let AddressSanitizer see a read past them.
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  for (std::int32_t axis = 0; axis < std::min(fields.rank, kMostListedAxes); ++axis) {
    shape.push_back(fields.axes[2 * shape.size()]);
    strides.push_back(fields.axes[2 * strides.size() + 1]);
  }
  std::vector<std::byte> buffer(2 * kBufferBytes);
  // Any other type of device would need its memory.
  const bool on_host = fields.device_type != dl::kCuda && fields.device_type != dl::kCudaHost &&
                       fields.device_type != dl::kCudaManaged;
  const dl::Tensor described{fields.lacks_data != 0 ? nullptr : buffer.data() + kBufferBytes,
                             {on_host ? fields.device_type : dl::kCpu, 0},
                             fields.rank,
                             fields.type,
                             fields.lacks_shape != 0 ? nullptr : shape.data(),
                             fields.lacks_strides != 0 ? nullptr : strides.data(),
                             fields.byte_offset};
  int deletions = 0;
  DLManagedTensor legacy{described, &deletions, count_deletion};
  DLManagedTensorVersioned versioned{fields.version, &deletions, count_deletion, fields.flags,
                                     described};
  bool accepted = false;
  try {
    const Tensor tensor = fields.legacy != 0 ? from_dlpack(&legacy) : from_dlpack(&versioned);
    accepted = true;
    const Tensor again = from_dlpack(to_dlpack(tensor));
    require(again.get_element_type() == tensor.get_element_type() &&
                again.get_size() == tensor.get_size() &&
                again.is_read_only() == tensor.is_read_only() && deletions == 0,
            "a round trip changed a tensor");
    if (lies_in_the_buffer(tensor, fields.byte_offset)) {
      require(equal(again.clone(), tensor), "a round trip changed values");
    }
  } catch (const Exception&) {
  }
  require(deletions == 1, "the deleter did not run exactly once");
  return accepted;
}

std::vector<std::string> dlpack_seeds() {
  std::vector<std::string> seeds;
  for (const Fields& fields :
       {Fields{}, Fields{.byte_offset = 16, .legacy = 1, .lacks_strides = 1},
        Fields{.flags = dl::kReadOnly, .type = {dl::kFloat4E2m1fn, 4, 2}, .lacks_strides = 1},
        Fields{.flags = dl::kPadded, .type = {dl::kInt, 4, 1}, .rank = 0}}) {
    seeds.emplace_back(reinterpret_cast<const char*>(&fields), 104);
  }
  return seeds;
}

}  // namespace

Target dlpack_target() { return {imports, dlpack_seeds}; }

}  // namespace ovl::fuzz
