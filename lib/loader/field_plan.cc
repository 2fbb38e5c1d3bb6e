#include "lib/loader/field_plan.h"

#include <algorithm>
#include <cstring>

#include "lib/tensor/message.h"
#include "stoker/limits.h"

namespace stoker {
namespace {

[[noreturn]] void refuse(std::string_view option, const Field& field, std::string_view cause) {
  fail(ErrorCode::invalid_argument, option, ": field ", in_quotes(field.name), " is ", field.type(), ", ", cause);
}

void expect_whole_bytes(std::string_view option, const Field& field) {
  if (dtype_info(field.dtype).bits < 8) refuse(option, field, "and this option is for numbers of a byte or more");
}

std::optional<Filler> filler_for(std::string_view option, const ByField<Number>& values, const Field& field) {
  const auto entry = values.find(field.name);
  if (entry == values.end()) return std::nullopt;
  expect_whole_bytes(option, field);
  Filler filler;
  for (std::int64_t i = 0; i < std::ssize(filler.repeated) * 8 / dtype_info(field.dtype).bits; ++i) {
    if (!write_number(field.dtype, filler.repeated.data(), i, entry->second)) {
      refuse(option, field, message("which cannot hold ", entry->second));
    }
  }
  filler.one_byte = std::ranges::count(filler.repeated, filler.repeated[0]) == std::ssize(filler.repeated);
  return filler;
}

}  // namespace

void Filler::fill(std::span<std::byte> out) const {
  if (out.empty()) return;
  if (one_byte) {
    std::memset(out.data(), std::to_integer<int>(repeated[0]), out.size());
    return;
  }
  const auto pattern = repeated;  // A local cannot alias the output, so it stays in registers.
  for (; out.size() >= pattern.size(); out = out.subspan(pattern.size()))
    std::memcpy(out.data(), pattern.data(), pattern.size());
  std::memcpy(out.data(), pattern.data(), out.size());
}

FieldPlan::FieldPlan(const Field& field, const CollateOptions& options)
    : field(field),
      pad(filler_for("pad", options.pad, field)),
      fill(filler_for("fill", options.fill, field)),
      pad_multiple(options.pad_multiple),
      pad_side(options.pad_side) {
  for (std::size_t axis = 0; axis < field.shape.rank(); ++axis) {
    if (field.shape[axis] == kFree) ragged_axes.push_back(axis);
  }
  // Rows that happen to be of one length, as in a small test set, take the same options as any.
  if (ragged_axes.empty() && field.shape.rank() > 0) ragged_axes.push_back(0);

  if (const auto entry = options.pad_to.find(field.name); entry != options.pad_to.end()) {
    if (!pad) refuse("pad_to", field, "and has no value to pad with. Set `pad` for it too.");
    if (entry->second < 0) refuse("pad_to", field, message("and cannot be padded to ", entry->second));
    pad_to = entry->second;
  }
  const bool flat = std::ranges::contains(options.flat, field.name);
  if ((pad || flat) && ragged_axes.empty()) refuse(pad ? "pad" : "flat", field, "a scalar, which has no length");
  if (flat) {
    expect_whole_bytes("flat", field);
    if (pad || fill) refuse("flat", field, "and cannot be both flat and padded or filled");
    if (ragged_axes.back() != 0) refuse("flat", field, "but only its first dimension may vary");
    layout = Layout::flat;
  } else if (pad) {
    if (field.optional && !fill) refuse("pad", field, "so set `fill` for it too, for the rows that lack it");
    layout = Layout::padded;
  } else if (!is_text(field.dtype) && field.shape.is_fixed() && (fill || !field.optional)) {
    layout = Layout::fixed;
  } else if (fill) {
    refuse("fill", field, "so set `pad` for it too");
  }
}

std::string FieldPlan::advice() const {
  const std::string start = message("field ", in_quotes(field.name), " is ", field.type(), ", so it does not stack. ");
  if (is_text(field.dtype)) return start + "Read its examples.";
  if (field.shape.is_fixed()) return start + "Set `fill` for it, or read its examples.";
  return start + (field.optional ? "Set `pad` and `fill`" : "Set `pad`") + ", or `flat`, for it, or read its examples.";
}

std::vector<FieldPlan> plan_fields(const Schema& schema, const CollateOptions& options) {
  if (options.pad_multiple < 1 || static_cast<std::uint64_t>(options.pad_multiple) > kMaxTensorBytes) {
    fail(ErrorCode::invalid_argument, "pad_multiple must be from 1 to ", kMaxTensorBytes, ", not ",
         options.pad_multiple);
  }
  for (const auto& [name, value] : options.pad) schema.index_of(name);
  for (const auto& [name, value] : options.pad_to) schema.index_of(name);
  for (const auto& [name, value] : options.fill) schema.index_of(name);
  for (const std::string& name : options.flat) schema.index_of(name);
  std::vector<FieldPlan> plans;
  plans.reserve(schema.size());
  for (const Field& field : schema) plans.emplace_back(field, options);
  return plans;
}

}  // namespace stoker
