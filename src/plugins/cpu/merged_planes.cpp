#include "plugins/cpu/merged_planes.hpp"

#include "plugins/cpu/threads.hpp"

namespace ovl::cpu {

bool try_to_merge_planes(const Kernels& kernels, std::span<const ovl_op* const> copies,
                         const ovl_context& context) {
  Planes planes{};
  if (copies.size() < 2 || copies.size() > planes.size()) {
    return false;
  }
  const auto& first = *reinterpret_cast<const ovl_copy_op*>(copies.front());
  const element::Type type = numeric::type_of(first.dst);
  const auto width = static_cast<std::int64_t>(type.size());
  const std::int64_t channels = std::ssize(copies);
  const std::int64_t count = first.extents[0];
  const Merger merge = kernels.interleave.find_merger(width, copies.size());
  if (merge == nullptr || type.is_packed() || count < kLineBytes) {
    return false;
  }
  for (std::size_t k = 0; k < copies.size(); ++k) {
    const auto& copy = *reinterpret_cast<const ovl_copy_op*>(copies[k]);
    if (!numeric::is_plain(copy) || copy.dst.type != first.dst.type || copy.rank != 1 ||
        copy.extents[0] != count || copy.src.strides[0] != 1 || copy.dst.strides[0] != channels ||
        copy.dst.base != first.dst.base ||
        copy.dst.offset != first.dst.offset + static_cast<std::int64_t>(k)) {
      return false;
    }
    planes[k] = numeric::first_element(copy.src);
  }

  const std::int64_t groups = count / kLineBytes;
  for_each_range(context, groups, 2 * count * channels * width,
                 [&](std::int64_t begin, std::int64_t end) {
                   const std::int64_t skipped = begin * kLineBytes;
                   Planes own = planes;
                   for (const std::byte*& plane : std::span(own).first(copies.size())) {
                     plane += skipped * width;
                   }
                   merge(numeric::first_element(first.dst) + skipped * channels * width, own,
                         (end == groups ? count : end * kLineBytes) - skipped);
                 });
  return true;
}

}  // namespace ovl::cpu
