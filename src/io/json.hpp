#pragma once

// JSON as a flat list of values. nlohmann-json parses and escapes it, but its tree is not used:
// that allocates in its destructor, which ends the process if memory has run out.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ovl::io {

class Json {
  struct Node;

 public:
  enum class Kind : std::uint8_t { null, count, string, array, object, other };

  /// Valid while its Json lives.
  class Value {
   public:
    Kind kind() const { return node().kind; }
    /// Of a whole number that is not negative.
    std::uint64_t count() const { return node().value; }
    std::string_view text() const {
      return std::string_view(json_->texts_).substr(node().value, node().length);
    }

    /// Calls `visit(value)` for each of an array's.
    template <class Visit>
    void for_each_item(const Visit& visit) const {
      for (Value item{json_, index_ + 1}; item.index_ < past(); item.index_ = item.past()) {
        visit(item);
      }
    }
    /// Calls `visit(key, value)` for each of an object's, in the file's order.
    template <class Visit>
    void for_each_member(const Visit& visit) const {
      for (std::size_t key = index_ + 1; kind() == Kind::object && key < past();) {
        const Value value{json_, key + 1};
        visit(Value{json_, key}.text(), value);
        key = value.past();
      }
    }
    /// Throws if two members have that name.
    std::optional<Value> find(std::string_view key) const;

   private:
    friend class Json;
    Value(const Json* json, std::size_t index) : json_(json), index_(index) {}
    const Node& node() const { return json_->nodes_[index_]; }
    std::size_t past() const { return index_ + 1 + (kind() == Kind::string ? 0 : node().length); }

    const Json* json_;
    std::size_t index_;
  };

  /// `text` is under 4 GiB. Errors give positions from `offset` on.
  Json(std::string_view text, std::uint64_t offset);

  Value root() const { return {this, 0}; }

 private:
  class Builder;

  struct Node {
    Kind kind;
    /// Of a string in bytes, and of a container in the nodes that follow it.
    std::uint32_t length;
    /// A count, or where a string starts.
    std::uint64_t value;
  };

  std::vector<Node> nodes_;
  std::string texts_;
};

/// With its quotation marks. Throws unless it is UTF-8.
std::string json_string(std::string_view text);

}  // namespace ovl::io
