#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace stoker {

// A loader's place, as plain data that JSON can hold exactly. It counts the rows that the consumer
// received, is equal on all ranks, and loads at any world size, batch size and thread count.
struct LoaderState {
  using Value = std::variant<std::int64_t, std::string, std::vector<std::int64_t>>;

  // As bytes for a checkpoint, and back.
  std::string serialize() const;
  static LoaderState parse(const std::string& bytes);

  friend bool operator==(const LoaderState&, const LoaderState&) = default;

  std::map<std::string, Value> values;
};

}  // namespace stoker
