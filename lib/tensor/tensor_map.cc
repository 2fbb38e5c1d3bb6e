#include "stoker/tensor_map.h"

#include "lib/tensor/message.h"

namespace stoker {

TensorMap::TensorMap(std::initializer_list<value_type> entries) {
  for (const value_type& entry : entries) {
    if (!entries_.insert(entry).second) {
      fail(ErrorCode::invalid_argument, "the name ", in_quotes(entry.first), " comes twice in one row");
    }
  }
}

const Tensor& TensorMap::at(std::string_view name) const& {
  const auto entry = find(name);
  if (entry == end()) fail(ErrorCode::not_found, "the row has no tensor named ", in_quotes(name));
  return entry->second;
}

std::size_t TensorMap::erase(std::string_view name) {
  const auto entry = find(name);
  if (entry == end()) return 0;
  erase(entry);
  return 1;
}

}  // namespace stoker
