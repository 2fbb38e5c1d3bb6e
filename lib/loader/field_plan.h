#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "stoker/batch.h"
#include "stoker/schema.h"

namespace stoker {

// One element, ready to be repeated.
struct Filler {
  void fill(std::span<std::byte> out) const;

  std::array<std::byte, 64> repeated{};
  bool one_byte = true;  // All its bytes are equal.
};

// What the options say about stacking one field.
struct FieldPlan {
  enum class Layout : std::uint8_t { examples, fixed, padded, flat };

  // Throws if the options do not suit the field.
  FieldPlan(const Field& field, const CollateOptions& options);

  // Why a field of examples does not stack, and what to set.
  std::string advice() const;

  Field field;
  Layout layout = Layout::examples;
  std::vector<std::size_t> ragged_axes;  // The free ones, or else the first.
  std::optional<Filler> pad;
  std::optional<Filler> fill;
  std::optional<std::int64_t> pad_to;
  std::int64_t pad_multiple;
  PadSide pad_side;
};

// A plan for each field. Throws if the options name a field that the schema lacks.
std::vector<FieldPlan> plan_fields(const Schema& schema, const CollateOptions& options);

}  // namespace stoker
