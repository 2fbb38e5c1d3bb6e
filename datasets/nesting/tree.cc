#include "datasets/nesting/tree.h"

#include <set>
#include <utility>

namespace stoker {
namespace {

std::optional<std::size_t> companion(const Schema& schema, const std::string& name, DType dtype) {
  const std::optional<std::size_t> found = schema.find(name);
  if (!found) return found;
  const Field& field = schema[*found];
  return field.dtype == dtype && field.shape.rank() > 0 && !field.metadata.contains(kNestedPathKey) ? found
                                                                                                    : std::nullopt;
}

NestedField::Part part_at(const Schema& schema, std::size_t index) {
  const std::optional<std::size_t> valid = companion(schema, valid_name(schema[index].name), DType::boolean);
  return {index, valid && schema[*valid].shape.rank() == schema[index].shape.rank() ? valid : std::nullopt};
}

NestedField nested_field(const Schema& schema, std::size_t index) {
  const Field& field = schema[index];
  const auto encoded = field.metadata.find(kNestedPathKey);
  NestedField nested{encoded == field.metadata.end() ? NestedPath() : parse_path(encoded->second), {}};
  std::size_t wanted = 0;
  for (const PathStep& step : nested.path) wanted += step.lists;
  std::size_t lists = field.shape.rank();
  while (lists > 0 && lists < wanted) {
    const auto lengths = companion(schema, lengths_name(field.name, nested.parts.size()), DType::int64);
    if (!lengths) break;
    nested.parts.push_back(part_at(schema, *lengths));
    lists += schema[*lengths].shape.rank();
  }
  const std::string name = dotted(nested.path);
  if (nested.path.empty() || lists != wanted || !field.name.ends_with(name)) {
    return {{{field.name, field.shape.rank()}}, {{index}}};
  }
  nested.path.front().name.insert(0, field.name, 0, field.name.size() - name.size());  // A source's NAME.
  nested.parts.push_back(part_at(schema, index));
  return nested;
}

}  // namespace

std::vector<NestedField> nested_fields(const Schema& schema) {
  std::vector<NestedField> fields;
  std::set<std::size_t> companions;
  for (std::size_t index = 0; index < schema.size(); ++index) {
    for (const NestedField::Part& part : fields.emplace_back(nested_field(schema, index)).parts) {
      if (part.values != index) companions.insert(part.values);
      if (part.valid) companions.insert(*part.valid);
    }
  }
  std::erase_if(fields, [&](const NestedField& field) { return companions.contains(field.parts.back().values); });
  return fields;
}

}  // namespace stoker
