#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "datasets/format/blocks.h"
#include "datasets/format/context.h"
#include "datasets/json/json.h"
#include "datasets/jsonl/jsonl.h"
#include "datasets/jsonl/spelling.h"
#include "datasets/nesting/tree.h"
#include "lib/tensor/bits.h"

namespace stoker {
namespace {

// Hands out one field of a row in the order of its JSON text: the length of each list, then what the list holds.
class Leaf {
 public:
  Leaf(NestedField field, const Field& values)
      : field_(std::move(field)),
        name_(values.name),
        empty_objects_(values.metadata.contains(json::kEmptyObjectKey)),
        parts_(field_.parts.size()) {}

  const NestedPath& path() const { return field_.path; }
  bool present() const { return parts_.back().values.defined(); }

  void start(const Columns& block, std::int64_t row) {
    levels_.clear();
    for (std::size_t i = 0; i < parts_.size(); ++i) {
      const NestedField::Part& part = field_.parts[i];
      parts_[i] = {block[part.values].second[row], part.valid ? block[*part.valid].second[row] : Tensor()};
      const Shape& shape = parts_[i].values.shape();
      check(!parts_[i].valid.defined() || parts_[i].valid.shape() == shape);
      // The lengths before it deal out its first dimension.
      for (std::size_t axis = i == 0 ? 0 : 1; axis < shape.rank(); ++axis) levels_.push_back({shape[axis]});
      if (i + 1 < parts_.size()) levels_.push_back({0, &parts_[i]});
    }
    for (const Part& part : parts_) check(part.values.defined() == present());
  }

  void finish() const {
    for (const Part& part : parts_) check(!present() || part.used == part.values.size());
  }

  // Whether the next list at a level is null, or below the last level, the next value.
  bool is_null(std::size_t level) const {
    const Part* part = level == levels_.size() ? &parts_.back() : levels_[level].lengths;
    if (part == nullptr) return false;
    check(part->used < part->values.size());
    return part->valid.defined() && part->valid.bytes()[part->used] == std::byte{0};
  }

  // These follow `is_null`.
  std::int64_t take_length(std::size_t level) {
    Part* part = levels_[level].lengths;
    if (part == nullptr) return levels_[level].fixed;
    return load<std::int64_t>(&part->values.bytes()[sizeof(std::int64_t) * part->used++]);
  }
  void take_value(std::string& out) {
    const std::size_t start = out.size();
    spell_element(parts_.back().values, parts_.back().used++, out);
    if (empty_objects_ && std::string_view(out).substr(start) == R"("{}")") out.replace(start, std::string::npos, "{}");
  }

  void check(bool agrees) const {
    if (!agrees) fail(ErrorCode::mismatch, "field ", in_quotes(name_), " does not agree with the lengths of its lists");
  }

 private:
  struct Part {
    Tensor values;
    Tensor valid;
    std::int64_t used = 0;
  };
  struct Level {
    std::int64_t fixed = 0;
    Part* lengths = nullptr;
  };

  NestedField field_;
  std::string name_;
  bool empty_objects_;
  std::vector<Part> parts_;
  std::vector<Level> levels_;
};

// A key, and the lists between it and either a leaf's values or an object. Parts that were packed apart may give one
// key several forms, such as null in one and an object in another.
struct Member {
  std::string name{};
  std::string key{};  // With its quotes and colon.
  std::size_t lists = 0;
  std::vector<Leaf*> leaves{};                 // All at or below it.
  std::vector<std::vector<Member>> members{};  // The forms of each key.
  std::map<std::string, std::size_t> places{};

  void add(Leaf& leaf, std::span<const PathStep> path) {
    leaves.push_back(&leaf);
    if (path.empty()) return;
    const PathStep& step = path.front();
    const auto [place, added] = places.try_emplace(step.name, members.size());
    std::vector<Member>& forms = added ? members.emplace_back() : members[place->second];
    auto form = std::ranges::find_if(forms, [&](const Member& other) {
      return path.size() > 1 && !other.members.empty() && other.lists == step.lists;
    });
    if (form == forms.end()) {
      form = forms.insert(form, {.name = step.name, .lists = step.lists});
      spell_string(step.name, form->key);
      form->key += ':';
    }
    form->add(leaf, path.subspan(1));
  }
};

class LineWriter {
 public:
  explicit LineWriter(const Schema& schema) {
    for (NestedField& field : nested_fields(schema)) {
      const Field& values = schema[field.parts.back().values];
      leaves_.emplace_back(std::move(field), values);
    }
    for (Leaf& leaf : leaves_) root_.add(leaf, leaf.path());
  }

  void write(const Columns& block, std::int64_t row) {
    for (Leaf& leaf : leaves_) leaf.start(block, row);
    if (!write_object(root_, 0)) text_ += "{}";
    text_ += '\n';
    for (const Leaf& leaf : leaves_) leaf.finish();
  }

  void flush(Output& output) {
    output.write_text(text_);
    text_.clear();
  }

 private:
  // These return false, and write nothing, for a null. `level` counts the lists around the place.

  bool write_object(const Member& object, std::size_t level) {
    const std::size_t start = text_.size();
    for (const std::vector<Member>& forms : object.members) {
      bool written = false;
      for (const Member& member : forms) {
        const std::size_t before = text_.size();
        text_ += before == start ? '{' : ',';
        text_ += member.key;
        if (!write_value(member, member.lists, level)) {
          text_.resize(before);
        } else if (std::exchange(written, true)) {
          fail(ErrorCode::mismatch, "two fields need the key ", in_quotes(member.name), ". Choose with --fields.");
        }
      }
    }
    if (text_.size() == start) return false;
    text_ += '}';
    return true;
  }

  bool write_value(const Member& member, std::size_t lists, std::size_t level) {
    if (lists > 0) return write_list(member, lists, level);
    if (!member.members.empty()) return write_object(member, level);
    Leaf& leaf = *member.leaves.front();
    if (!leaf.present()) return false;
    const std::size_t start = text_.size();
    const bool null = leaf.is_null(level);
    leaf.take_value(text_);
    if (null) text_.resize(start);
    return !null;
  }

  bool write_list(const Member& member, std::size_t lists, std::size_t level) {
    std::optional<std::int64_t> length;
    bool null = true;
    for (Leaf* leaf : member.leaves) {
      if (!leaf->present()) continue;
      null &= leaf->is_null(level);
      const std::int64_t own = leaf->take_length(level);
      leaf->check(own >= 0 && length.value_or(own) == own);
      length = own;
    }
    if (null) return false;
    text_ += '[';
    for (std::int64_t i = 0; i < *length; ++i) {
      if (i > 0) text_ += ',';
      if (!write_value(member, lists - 1, level + 1)) text_ += "null";
    }
    text_ += ']';
    return true;
  }

  std::vector<Leaf> leaves_;
  Member root_;
  std::string text_;
};

}  // namespace

void write_jsonl(const Dataset& dataset, Destination& destination) {
  LineWriter writer(dataset.schema());
  for_each_block(dataset, [&](const Columns& block, std::int64_t first) {
    destination.advance(share_of(first, dataset.size()));
    for (std::int64_t row = 0; row < row_count(block); ++row) {
      in_context([&] { writer.write(block, row); }, "row ", first + row);
    }
    writer.flush(destination.file());
  });
}

}  // namespace stoker
