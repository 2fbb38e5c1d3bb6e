#include <algorithm>
#include <limits>

#include "lib/dataset/packing_plan.h"
#include "lib/storage/digest.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"
#include "stoker/dataset.h"

namespace stoker {
namespace {

// Makes segment or position ids. Its cells point to a row's excerpts, whose count is their key.
class IdSource final : public CellSource {
 public:
  explicit IdSource(bool positions) : positions_(positions) {}

  void list_ranges(const Cell& /*cell*/, std::uint64_t /*offset*/, std::uint64_t /*size*/,
                   Ranges& /*ranges*/) const override {}
  void read_ahead(const Cell& /*cell*/) const override {}

  void copy(const Cell& cell, std::uint64_t offset, std::span<std::byte> out) const override {
    constexpr std::size_t kWidth = sizeof(std::int32_t);
    auto to_skip = static_cast<std::int64_t>(offset / kWidth);
    std::int32_t segment = 0;
    for (const Excerpt& excerpt : std::span(reinterpret_cast<const Excerpt*>(cell.data), cell.key)) {
      const auto skipped = static_cast<std::int32_t>(std::min(to_skip, excerpt.count));
      const auto count =
          static_cast<std::int32_t>(std::min<std::int64_t>(excerpt.count - skipped, out.size() / kWidth));
      const std::int32_t first = positions_ ? skipped : ++segment;
      const std::int32_t step = positions_ ? 1 : 0;
      std::byte* ids = out.data();
      for (std::int32_t i = 0; i < count; ++i) store<std::int32_t>(ids + i * kWidth, first + i * step);
      to_skip -= skipped;
      out = out.subspan(count * kWidth);
    }
    std::ranges::fill(out, std::byte{0});
  }

 private:
  bool positions_;
};

class PackedTable final : public Table {
 public:
  PackedTable(std::shared_ptr<const Table> source, std::size_t field, Schema schema, PackingPlan plan, Tensor padding)
      : Table(std::ssize(plan.ends), std::move(schema), source->metadata()),
        source_(std::move(source)),
        field_(field),
        plan_(std::move(plan)),
        padding_(std::move(padding)) {}

  void locate_each(std::span<const std::int64_t> rows, std::span<const std::size_t> fields, std::span<Cells> out,
                   Pins& pins) const override {
    for (std::size_t f = 0; f < fields.size(); ++f) {
      if (fields[f] == 0) {
        locate_tokens(rows, out[f], pins);
        continue;
      }
      out[f].reset(schema()[fields[f]], rows.size());
      out[f].settled = false;
      std::ranges::transform(rows, out[f].cells.begin(), [&](std::int64_t row) {
        return Cell{std::as_bytes(excerpts_of(row)).data(), padding_.size() * sizeof(std::int32_t),
                    fields[f] == 1 ? &segments_ : &positions_, std::ssize(excerpts_of(row))};
      });
    }
  }

  Footprint own_footprint(std::size_t /*field*/) const override { return {.is_scattered = true}; }
  std::vector<Origin> origins(std::size_t /*field*/) const override { return {{source_.get(), field_}}; }

  std::uint64_t digest(std::size_t field, std::int64_t rows) const override {
    return derive_digest(source_->digest(field_, source_->size()),
                         message("packed ", field, ' ', rows, ' ', padding_.size(), ' ',
                                 read_number(padding_.dtype(), padding_.bytes().data(), 0)));
  }
  double mean_bytes(std::size_t field) const override {
    return static_cast<double>(byte_size(schema()[field].dtype, schema()[field].shape));
  }

 private:
  std::span<const Excerpt> excerpts_of(std::int64_t row) const {
    return std::span(plan_.excerpts).first(plan_.ends[row]).subspan(row == 0 ? 0 : plan_.ends[row - 1]);
  }

  void locate_tokens(std::span<const std::int64_t> rows, Cells& out, Pins& pins) const {
    std::vector<Excerpt> excerpts;
    std::vector<std::size_t> ends;
    ends.reserve(rows.size());
    for (const std::int64_t row : rows) {
      excerpts.append_range(excerpts_of(row));
      ends.push_back(excerpts.size());
    }
    locate_pieces(*source_, field_, excerpts, ends, schema()[0], padding_.bytes().data(), out, pins);
  }

  std::shared_ptr<const Table> source_;
  std::size_t field_;
  PackingPlan plan_;
  Tensor padding_;  // A whole row of it.
  IdSource segments_{false};
  IdSource positions_{true};
};

}  // namespace

Dataset Dataset::packed(std::string_view field, std::int64_t length, const Number& pad) const {
  const std::size_t index = token_field(*table_, field, length);
  if (length > std::numeric_limits<std::int32_t>::max())
    fail(ErrorCode::limit, "a packed row's positions must fit int32");
  const Field& tokens = schema()[index];
  Tensor padding = Tensor::uninitialized(tokens.dtype, {length});
  for (std::int64_t i = 0; i < length; ++i) {
    if (!write_number(tokens.dtype, padding.mutable_bytes().data(), i, pad)) {
      fail(ErrorCode::invalid_argument, "pad: field ", in_quotes(field), " is ", tokens.dtype, ", which cannot hold ",
           pad);
    }
  }
  Schema packed{{tokens.name, tokens.dtype, {length}, false, tokens.metadata},
                {"segment_ids", DType::int32, {length}},
                {"position_ids", DType::int32, {length}}};
  return Dataset(std::make_shared<PackedTable>(table_, index, std::move(packed), plan_packing(lengths(field), length),
                                               std::move(padding)));
}

}  // namespace stoker
