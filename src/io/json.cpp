#include "io/json.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "io/errors.hpp"

namespace ovl::io {

class Json::Builder final : public nlohmann::json_sax<nlohmann::json> {
 public:
  Builder(Json& json, std::size_t bytes, std::uint64_t offset)
      : json_(json), bytes_(bytes), offset_(offset) {}

  bool null() override { return add(Kind::null); }
  bool boolean(bool /*value*/) override { return add(Kind::other); }
  bool number_integer(number_integer_t /*value*/) override { return add(Kind::other); }
  bool number_unsigned(number_unsigned_t value) override { return add(Kind::count, 0, value); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override {
    return add(Kind::other);
  }
  bool binary(binary_t& /*value*/) override { return add(Kind::other); }
  bool string(string_t& value) override {
    json_.texts_ += value;
    return add(Kind::string, value.size(), json_.texts_.size() - value.size());
  }
  bool key(string_t& value) override { return string(value); }
  bool start_object(std::size_t /*size*/) override { return open(Kind::object); }
  bool start_array(std::size_t /*size*/) override { return open(Kind::array); }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    json_.nodes_[open_.back()].length =
        static_cast<std::uint32_t>(json_.nodes_.size() - open_.back() - 1);
    open_.pop_back();
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    if (dynamic_cast<const nlohmann::json::out_of_range*>(&error) != nullptr) {
      refuse(ErrorCode::bad_file, "its JSON holds a number that is too large.");
    }
    refuse(ErrorCode::bad_file, "its JSON is ", position > bytes_ ? "truncated" : "damaged",
           " at byte ", offset_ + position - 1, ".");
  }

 private:
  static constexpr std::size_t kMostNesting = 32;

  bool add(Kind kind, std::size_t length = 0, std::uint64_t value = 0) {
    json_.nodes_.push_back({kind, static_cast<std::uint32_t>(length), value});
    return true;
  }

  bool open(Kind kind) {
    if (open_.size() == kMostNesting) {
      refuse(ErrorCode::bad_file, "its JSON nests deeper than the limit of ", kMostNesting, ".");
    }
    open_.push_back(json_.nodes_.size());
    return add(kind);
  }

  Json& json_;
  std::size_t bytes_;
  std::uint64_t offset_;
  std::vector<std::size_t> open_;
};

Json::Json(std::string_view text, std::uint64_t offset) {
  // The parser would take it for the end.
  if (const std::size_t nul = text.find('\0'); nul != std::string_view::npos) {
    refuse(ErrorCode::bad_file, "its JSON is damaged at byte ", offset + nul, ", which is NUL.");
  }
  Builder builder(*this, text.size(), offset);
  nlohmann::json::sax_parse(text, &builder);
}

std::optional<Json::Value> Json::Value::find(std::string_view key) const {
  std::optional<Value> found;
  for_each_member([&](std::string_view name, const Value& value) {
    if (name == key && std::exchange(found, value)) {
      refuse(ErrorCode::bad_file, "its JSON has \"", key, "\" twice.");
    }
  });
  return found;
}

std::string json_string(std::string_view text) {
  try {
    return nlohmann::json(text).dump();
  } catch (const nlohmann::json::type_error&) {
    refuse(ErrorCode::invalid_argument, "names and metadata must be UTF-8.");
  }
}

}  // namespace ovl::io
