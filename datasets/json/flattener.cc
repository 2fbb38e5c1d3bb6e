#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

#include "datasets/format/format.h"
#include "datasets/io/stream.h"
#include "datasets/json/json.h"
#include "datasets/json/node.h"
#include "lib/tensor/bits.h"
#include "lib/tensor/message.h"

namespace stoker::json {
namespace {

// Each object in a list takes a zero for every key that it lacks, so a small input could take much memory.
constexpr std::uint64_t kMaxGaps = std::uint64_t{1} << 24;

// What one node has met inside the current outermost list.
struct Gathered {
  std::size_t field = 0;
  std::uint64_t last_object = 0;  // The last that had this member.
  bool declared = false;

  std::int64_t count = 0;
  ByteBuffer numbers;  // Of a list, the lengths.
  std::vector<std::string_view> texts;
  std::vector<std::int64_t> nulls;

  template <typename T>
  void push(T number) {
    store(numbers.extend(sizeof number).data(), number);
    ++count;
  }
  void push(std::string_view text) {
    texts.push_back(text);
    ++count;
  }
  void push_zero(DType dtype) {
    std::ranges::fill(numbers.extend(byte_size(dtype, {++count}) - numbers.bytes().size()), std::byte{0});
  }
  std::int64_t length(std::int64_t index) const { return load<std::int64_t>(&numbers.bytes()[index * sizeof(index)]); }

  void clear() {
    count = 0;
    numbers.truncate(0);
    texts.clear();
    nulls.clear();
  }
};

void expect(bool surveyed) {
  if (!surveyed) throw SampleTooSmall();
}

}  // namespace

class Flattener::Impl {
 public:
  Impl(Types types, RowBuilder& rows) : types_(std::move(types)), rows_(rows), gathered_(types_->nodes) {}

  void add(std::string_view name, std::string_view text) {
    const Value value = parser_.parse(text);
    const auto root = types_->roots.find(name);
    expect(root != types_->roots.end() && (!name.empty() || value.is_object()));
    if (!std::exchange(gathered_[root->second.id].declared, true)) declare(root->second);
    visit(root->second, value, false);
    spelled_.clear();
  }

 private:
  // So that the fields come in the survey's order, and those that are always null come too.
  void declare(const Node& node) {
    Gathered& own = gathered_[node.id];
    if (node.kind == Kind::unwanted || !node.path.empty()) own.field = rows_.field(node.name);
    if (!node.path.empty() && std::ranges::none_of(node.path, &PathStep::lists))
      rows_.declare(node.name, node.dtype, {});
    for (const Node& child : node.children) declare(child);
  }

  void visit(const Node& node, Value value, bool in_list) {
    if (node.kind == Kind::unwanted) return;
    const Kind kind = kind_of(value);
    if (kind == Kind::unknown) {
      expect(node.kind != Kind::list || !node.regular);
      if (in_list) add_null(node);
      return;
    }
    expect(node.kind == kind || node.kind == Kind::verbatim);
    if (node.kind == Kind::list) return visit_list(node, value.get_array().value_unsafe(), in_list);
    if (node.kind == Kind::object) visit_object(node, value.get_object().value_unsafe(), in_list);
    if (node.path.empty()) return;
    add_value(node, value);
    if (!in_list) set_values(node, {});
  }

  void visit_list(const Node& node, simdjson::dom::array list, bool in_list) {
    const Node& element = node.children.front();
    std::int64_t length = 0;
    for (const Value value : list) {
      element.kind == Kind::number&& value.is_number() ? add_value(element, value) : visit(element, value, true);
      ++length;
    }
    Gathered& own = gathered_[node.id];
    own.push(length);
    expect(!node.regular || own.length(0) == length);
    if (!in_list) set_all(node);
  }

  void visit_object(const Node& node, simdjson::dom::object object, bool in_list) {
    const std::uint64_t number = ++objects_;
    std::size_t guess = 0;
    for (const auto& [key, value] : object) {
      const std::optional<std::size_t> place = node.place_of(key, guess);
      expect(place.has_value());
      const Node& member = node.children[*place];
      if (std::exchange(gathered_[member.id].last_object, number) == number) {
        fail(ErrorCode::corrupt, "field ", in_quotes(member.name), ": it comes twice");
      }
      visit(member, value, in_list);
      guess = *place + 1;
    }
    for (std::size_t i = 0; in_list && i < node.children.size(); ++i) {
      if (gathered_[node.children[i].id].last_object != number) add_null(node.children[i]);
    }
  }

  void add_value(const Node& leaf, Value value) {
    Gathered& own = gathered_[leaf.id];
    if (leaf.dtype == DType::int64) {
      expect(value.is_int64());
      own.push(value.get_int64().value_unsafe());
    } else if (leaf.dtype == DType::float64) {
      expect(is_fractional(value) || fits_float64(value));
      own.push(parser_.real(value));
    } else if (leaf.dtype == DType::uint64) {
      expect(value.is_uint64());
      own.push(value.get_uint64().value_unsafe());
    } else if (leaf.dtype == DType::boolean) {
      own.push(value.get_bool().value_unsafe());
    } else {
      own.push(value.is_string() ? value.get_string().value_unsafe() : spelled_.emplace_back(parser_.text(value)));
    }
  }

  void add_null(const Node& node) {
    if (++gaps_ > kMaxGaps) {
      fail(ErrorCode::limit, "field ", in_quotes(node.name),
           ": the objects in its list have too few keys in common. "
           "Pass --cast with the list's name and string, to keep each list as text.");
    }
    if (node.kind == Kind::unwanted) return;
    if (node.kind == Kind::object && !node.is_leaf()) {
      for (const Node& member : node.children) add_null(member);
      return;
    }
    Gathered& own = gathered_[node.id];
    own.nulls.push_back(own.count);
    const DType dtype = node.kind == Kind::list ? DType::int64 : node.dtype;
    is_text(dtype) ? own.push(std::string_view()) : own.push_zero(dtype);
  }

  // Sets the fields at and below a node, at the end of the outermost list.
  void set_all(const Node& node) {
    if (node.is_leaf()) return set_list(node);
    if (node.kind == Kind::list) lists_.push_back(&node);
    for (const Node& child : node.children) set_all(child);
    if (node.kind == Kind::list) lists_.pop_back();
    gathered_[node.id].clear();
  }

  void set_list(const Node& leaf) {
    const auto inner = std::span(lists_).subspan(1);
    if (std::ranges::all_of(inner, &Node::regular)) {
      Shape shape;
      for (const Node* list : lists_)
        shape.push_back(gathered_[list->id].count == 0 ? 0 : gathered_[list->id].length(0));
      return set_values(leaf, shape);
    }
    set_values(leaf, {gathered_[leaf.id].count});
    for (std::size_t level = 0; level < inner.size(); ++level) {
      const Gathered& list = gathered_[inner[level]->id];
      const std::string name = lengths_name(leaf.name, level);
      rows_.set(rows_.field(name), DType::int64, {list.count}, list.numbers.bytes());
      set_mask(name, list, {list.count});
    }
  }

  void set_values(const Node& leaf, const Shape& shape) {
    Gathered& own = gathered_[leaf.id];
    if (!is_text(leaf.dtype)) {
      rows_.set(own.field, leaf.dtype, shape, own.numbers.bytes());
    } else if (own.count == 1) {
      rows_.set(own.field, leaf.dtype, shape, bytes_of(own.texts.front()));
    } else {
      rows_.set(own.field, Tensor::of_texts(own.texts, shape, leaf.dtype));
    }
    set_mask(leaf.name, own, shape);
    own.clear();
  }

  void set_mask(const std::string& name, const Gathered& values, const Shape& shape) {
    if (values.nulls.empty()) return;
    const std::span<std::byte> mask = rows_.emplace(rows_.field(valid_name(name)), DType::boolean, shape, values.count);
    std::ranges::fill(mask, std::byte{1});
    for (const std::int64_t index : values.nulls) mask[index] = std::byte{0};
  }

  Types types_;
  RowBuilder& rows_;
  Parser parser_;
  std::vector<Gathered> gathered_;  // By the nodes' ids.
  std::vector<const Node*> lists_;  // From the outermost down.
  std::deque<std::string> spelled_;
  std::uint64_t objects_ = 0;
  std::uint64_t gaps_ = 0;
};

Flattener::Flattener(Types types, RowBuilder& rows) : impl_(std::make_unique<Impl>(std::move(types), rows)) {}
Flattener::~Flattener() = default;
void Flattener::add(std::string_view name, std::string_view text) { impl_->add(name, text); }

}  // namespace stoker::json
