#include "datasets/arrow/flatten.h"

#include <algorithm>
#include <cstring>

#include "datasets/arrow/slots.h"
#include "datasets/arrow/tensor_types.h"
#include "lib/tensor/message.h"
#include "stoker/limits.h"

namespace stoker::arrow {
namespace {

std::string_view kind_of(std::string_view format) {
  if (format.starts_with('t')) return "a date, time or duration";
  if (format.starts_with("d:")) return "a decimal";
  if (format.starts_with("+u")) return "a union";
  return format == "+r" ? "run-end encoded" : "unknown";
}

// A column's way down from the record batch to one array.
struct Descent {
  Slots slots;
  NestedPath path{};
  // For each list inside a list on the way: the lengths, and which of them are not null.
  std::vector<std::pair<Column, Column>> lengths{};
};

class Flattener {
 public:
  explicit Flattener(const Schema& known) : known_(&known) {}

  void visit(const InputArray& array, Descent way) {
    if (way.path.size() > kMaxRank || (!way.path.empty() && way.path.back().lists > kMaxRank)) {
      fail(ErrorCode::limit, "the type is nested more than ", kMaxRank, " deep");
    }
    field_ = dotted(way.path);
    way.slots.take_nulls(array);
    const std::size_t rank = way.slots.shape.rank();
    if (const std::optional<InputArray> elements = enter_tensor(array, way.slots)) {
      way.path.back().lists += way.slots.shape.rank() - rank;
      visit(*elements, std::move(way));
    } else if (array.schema().dictionary != nullptr) {
      look_up(array, way.slots);
      visit(array.dictionary(), std::move(way));
    } else if (array.format() == "+s") {
      visit_members(array, std::move(way));
    } else if (array.is_list()) {
      enter_list(array, way);
      visit(array.child(0), std::move(way));
    } else {
      add_field(array, std::move(way));
    }
  }

  const std::string& field() const { return field_; }
  Flattened take() { return std::move(result_); }

 private:
  static void look_up(const InputArray& indices, Slots& slots) {
    Runs runs;
    slots.runs.each([&](std::int64_t i) {
      const std::int64_t index = i == Run::kNull ? i : indices.integer(i);
      if (i != Run::kNull && index < 0) fail(ErrorCode::corrupt, "a dictionary index is negative");
      runs.add({index, 1});
    });
    slots.runs = std::move(runs);
  }

  void visit_members(const InputArray& array, Descent way) {
    Runs runs;
    for (const Run& run : way.slots.runs)
      runs.add({run.first == Run::kNull ? run.first : run.first + array.offset(), run.count});
    way.slots.runs = std::move(runs);
    way.path.emplace_back();
    for (std::int64_t i = 0; i < array.schema().n_children; ++i) {
      const InputArray member = array.child(i);
      way.path.back().name = member.name();
      visit(member, way);
    }
  }

  void enter_list(const InputArray& array, Descent& way) {
    Slots& slots = way.slots;
    ++way.path.back().lists;
    Runs runs;
    if (const std::int64_t size = array.fixed_size(); size >= 0) {
      for (const Run& run : slots.runs) {
        runs.add({run.first == Run::kNull ? run.first : array.elements(run.first).first, run.count * size});
      }
      slots.add_dimension(size);
    } else {
      std::vector<std::int64_t> lengths;
      slots.runs.each([&](std::int64_t i) {
        const Run run = i == Run::kNull ? Run{} : array.elements(i);
        lengths.push_back(run.count);
        runs.add(run);
      });
      if (slots.shape.rank() > 0) {
        way.lengths.emplace_back(slots.column(DType::int64, result_.gathered.emplace_back(Tensor::of(lengths)).bytes()),
                                 slots.validity());
      }
      slots.join(lengths);
    }
    slots.runs = std::move(runs);
  }

  void add_field(const InputArray& array, Descent way) {
    const bool null_type = array.format() == "n";
    if (null_type && way.lengths.empty() && std::ranges::count(way.slots.present, true) == 0) {
      result_.columns.emplace_back(field_, Column()).second.push_absent(way.slots.rows());
      return;
    }
    const std::optional<DType> dtype = null_type ? dtype_for_nulls() : dtype_of_format(array.format());
    if (!dtype) {
      fail(ErrorCode::unsupported, "its type is ", kind_of(array.format()), " (", in_quotes(array.format()),
           "), which has no dtype. Cast the column to numbers or strings, or drop it.");
    }
    add(field_,
        is_text(*dtype) ? texts(array, way.slots, *dtype) : way.slots.column(*dtype, numbers(array, way.slots, *dtype)),
        way.slots.validity());
    for (std::size_t level = 0; level < way.lengths.size(); ++level) {
      add(lengths_name(field_, level), std::move(way.lengths[level].first), std::move(way.lengths[level].second));
    }
    result_.paths[field_] = std::move(way.path);
  }

  // A list is a value even if it is empty or holds only nulls, so it cannot be written without a dtype.
  DType dtype_for_nulls() const {
    const std::optional<std::size_t> index = known_->find(field_);
    return index ? (*known_)[*index].dtype : DType::uint8;
  }

  void add(const std::string& name, Column values, Column validity) {
    result_.columns.emplace_back(name, std::move(values));
    if (validity.typed()) result_.columns.emplace_back(valid_name(name), std::move(validity));
  }

  static Column texts(const InputArray& array, const Slots& slots, DType dtype) {
    std::vector<std::string_view> values;
    values.reserve(slots.offsets.back());
    slots.runs.each([&](std::int64_t i) { values.push_back(i == Run::kNull ? "" : array.text(i)); });
    return slots.column(dtype, values);
  }

  std::span<const std::byte> numbers(const InputArray& array, const Slots& slots, DType dtype) {
    const std::size_t width = dtype_info(dtype).bits / 8;
    const std::int64_t count = slots.offsets.back();
    if (dtype != DType::boolean && slots.runs.size() == 1 && slots.runs.begin()->first != Run::kNull) {
      return {array.numbers(slots.runs.begin()->first, width), count * width};
    }
    const std::span<std::byte> all = result_.gathered.emplace_back(Tensor::zeros(dtype, {count})).mutable_bytes();
    std::byte* next = all.data();
    if (dtype == DType::boolean) {
      slots.runs.each([&](std::int64_t i) { *next++ = static_cast<std::byte>(i != Run::kNull && array.bit(1, i)); });
      return all;
    }
    for (const Run& run : slots.runs) {
      if (run.first != Run::kNull) std::memcpy(next, array.numbers(run.first, width), run.count * width);
      next += run.count * width;
    }
    return all;
  }

  const Schema* known_;
  Flattened result_;
  std::string field_;
};

}  // namespace

Flattened flatten(const InputArray& batch, Run rows, const Schema& known) {
  if (batch.format() != "+s")
    fail(ErrorCode::mismatch, "the Arrow stream holds one array, not a table of named columns");
  Flattener flattener(known);
  try {
    flattener.visit(batch, {Slots(rows)});
  } catch (const Error& error) {
    fail(error.code(), "Arrow column ", in_quotes(flattener.field()), ": ", error.what());
  }
  return flattener.take();
}

}  // namespace stoker::arrow
