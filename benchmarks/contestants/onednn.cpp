#include <map>
#include <oneapi/dnnl/dnnl.hpp>

#include "harness.hpp"

namespace bench {

std::string version() {
  return std::to_string(DNNL_VERSION_MAJOR) + "." + std::to_string(DNNL_VERSION_MINOR);
}

std::vector<Form> forms_of(const Case& c) {
  using Type = dnnl::memory::data_type;
  static const std::map<std::string, Type> kTypes{{"u8", Type::u8},   {"i8", Type::s8},
                                                  {"i32", Type::s32}, {"f16", Type::f16},
                                                  {"f32", Type::f32}, {"bf16", Type::bf16}};
  if ((c.kind != Kind::copy && c.kind != Kind::normalize) || c.has_negative_stride() ||
      !kTypes.contains(c.from) || !kTypes.contains(c.to)) {
    return {};
  }
  static const dnnl::engine kEngine(dnnl::engine::kind::cpu, 0);
  try {
    const dnnl::memory source({c.shape, kTypes.at(c.from), c.strides}, kEngine, c.source);
    const dnnl::memory destination({c.shape, kTypes.at(c.to), c.result_strides}, kEngine,
                                   c.destination);
    const Form form([reorder = dnnl::reorder(source, destination), stream = dnnl::stream(kEngine),
                     arguments = std::unordered_map<int, dnnl::memory>{
                         {DNNL_ARG_FROM, source}, {DNNL_ARG_TO, destination}}] {
      reorder.execute(stream, arguments);
    });
    // A reorder cannot subtract a mean for each channel, so oneDNN is spared the normalising.
    return {c.kind == Kind::normalize ? unchecked(form) : form};
  } catch (const dnnl::error&) {
    return {};
  }
}

}  // namespace bench
