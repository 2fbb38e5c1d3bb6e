#include <array>
#include <set>
#include <utility>

#include "datasets/format/format.h"
#include "datasets/json/json.h"
#include "datasets/json/node.h"
#include "datasets/nesting/tree.h"
#include "lib/tensor/message.h"
#include "stoker/limits.h"

namespace stoker::json {
namespace {

constexpr std::size_t kMaxNodes = 50'000;

std::string_view described(Kind kind) {
  constexpr std::array kNames = {"null", "a boolean", "a number", "a string", "a list", "an object"};
  return kNames.at(static_cast<std::size_t>(kind));
}

template <typename... Parts>
[[noreturn]] void reject(ErrorCode code, const Node& node, const Parts&... cause) {
  if (node.name.empty()) fail(code, cause...);
  fail(code, "field ", in_quotes(node.name), ": ", cause..., ". Pass --cast ", printable(node.name),
       "=string to keep each value as text, or leave it out with --fields.");
}

void observe_number(Node& node, Value number) {
  if (is_fractional(number)) {
    node.fractional = true;
  } else {
    node.past_int64 |= !number.is_int64();
    node.negative |= !number.is_uint64();
    node.past_float64 |= !fits_float64(number);
  }
  if (node.fractional && node.past_float64) {
    reject(ErrorCode::mismatch, node, "it has both fractions and whole numbers that float64 would round");
  }
  if (!node.fractional && node.negative && node.past_int64) {
    reject(ErrorCode::mismatch, node, "it has both negative numbers and ones too large for int64");
  }
}

DType dtype_of_leaf(const Node& node) {
  if (node.kind == Kind::boolean) return DType::boolean;
  if (node.kind == Kind::string || node.kind == Kind::verbatim || node.kind == Kind::object) return DType::string;
  if (node.kind == Kind::unknown) return node.joined.value_or(DType::float64);
  if (node.fractional) return DType::float64;
  return node.past_int64 ? DType::uint64 : DType::int64;
}

// Whether the node is of this kind, or has been nothing but null and now becomes it.
bool take_kind(Node& node, Kind kind) {
  if (node.kind == Kind::unknown) node.kind = kind;
  return node.kind == kind;
}

// Gives a leaf the field's dtype, if that holds all that it has seen.
void take_dtype(Node& leaf, const Field& field) {
  leaf.joined = field.dtype;
  if (field.metadata.contains(kEmptyObjectKey)) take_kind(leaf, Kind::object);
  if (leaf.kind == Kind::number) {
    leaf.fractional |= field.dtype == DType::float64 && !leaf.past_float64;
    leaf.past_int64 |= field.dtype == DType::uint64 && !leaf.negative;
  }
}

// Gives the leaves their paths and dtypes. `names` holds the fields that are taken.
void settle(Node& node, NestedPath path, std::set<std::string>& names) {
  if (node.is_leaf() && !path.empty()) {
    if (node.name.empty()) fail(ErrorCode::invalid_argument, "a key is empty. Leave it out with --fields.");
    if (!names.insert(node.name).second) {
      fail(ErrorCode::mismatch, "field ", in_quotes(node.name), " comes both from a key with a dot and from an object");
    }
    node.dtype = dtype_of_leaf(node);
    node.path = std::move(path);
    return;
  }
  if (node.kind == Kind::list) ++path.back().lists;
  if (node.kind == Kind::object) path.emplace_back();
  for (Node& child : node.children) {
    if (node.kind == Kind::object) path.back().name = child.key;
    settle(child, path, names);
  }
}

void add_metadata(const Node& node, std::map<std::string, Metadata>& all) {
  if (node.path.size() > 1 || (node.path.size() == 1 && node.path.front().lists > 0)) {
    all[node.name].emplace(kNestedPathKey, encode_path(node.path));
  }
  if (node.kind == Kind::object && !node.path.empty()) all[node.name].emplace(kEmptyObjectKey, "true");
  for (const Node& child : node.children) add_metadata(child, all);
}

}  // namespace

class Surveyor::Impl {
 public:
  explicit Impl(const SourceOptions& options) : options_(options) {}

  void observe(std::string_view name, std::string_view text) {
    const Value value = parser_.parse(text);
    if (name.empty() && !value.is_object()) fail(ErrorCode::corrupt, "it is not an object");
    auto root = trees_.roots.find(name);
    if (root == trees_.roots.end()) {
      root = trees_.roots.emplace(name, name.empty() ? Node{trees_.nodes++} : member(std::string(name), name)).first;
    }
    ++document_;
    visit(root->second, value);
  }

  Types finish() {
    for (const NestedField& field : nested_fields(options_.joins)) conform_to(field);
    std::set<std::string> names;
    for (auto& [name, root] : trees_.roots) {
      NestedPath path;
      if (!name.empty()) path.push_back({name});
      settle(root, std::move(path), names);
    }
    return std::make_shared<const Trees>(std::move(trees_));
  }

 private:
  Node member(std::string name, std::string_view key) {
    if (name.size() > kMaxNameBytes) fail(ErrorCode::limit, "a name may have at most ", kMaxNameBytes, " bytes");
    Node node{trees_.nodes++, std::move(name), std::string(key)};
    const auto cast = options_.cast.find(node.name);
    if (cast != options_.cast.end() && cast->second == DType::string) node.kind = Kind::verbatim;
    if (!is_wanted(options_, node.name)) node.kind = Kind::unwanted;
    return node;
  }

  Node& element_of(Node& list) {
    if (list.children.empty()) list.children.push_back({.id = trees_.nodes++, .name = list.name, .regular = true});
    return list.children.front();
  }

  std::size_t place_in(Node& object, std::string_view key, std::size_t guess) {
    if (const std::optional<std::size_t> place = object.place_of(key, guess)) return *place;
    if (trees_.nodes >= kMaxNodes)
      reject(ErrorCode::limit, object, "there are more than ", kMaxNodes, " different keys");
    object.places.emplace(key, object.children.size());
    object.children.push_back(
        member(object.name.empty() ? std::string(key) : object.name + '.' + std::string(key), key));
    return object.children.size() - 1;
  }

  // Null unless the documents have it. Another source may.
  Node* outermost(const std::string& name) {
    if (const auto root = trees_.roots.find(name); root != trees_.roots.end()) return &root->second;
    const auto unnamed = trees_.roots.find("");
    const auto place = unnamed != trees_.roots.end() ? unnamed->second.place_of(name, 0) : std::nullopt;
    return place ? &unnamed->second.children[*place] : nullptr;
  }

  // As if the documents that gave this field had been shown too, as far as they agree with these.
  void conform_to(const NestedField& field) {
    Node* node = outermost(field.path.front().name);
    if (node == nullptr) return;
    Node* innermost_list = nullptr;
    for (const PathStep& step : field.path) {
      if (&step != field.path.data()) {
        if (!take_kind(*node, Kind::object)) return;
        node = &node->children[place_in(*node, step.name, 0)];
      }
      for (std::size_t level = 0; level < step.lists; ++level) {
        if (!take_kind(*node, Kind::list)) return;
        innermost_list = std::exchange(node, &element_of(*node));
      }
    }
    if (innermost_list != nullptr && field.parts.size() > 1) innermost_list->regular = false;
    take_dtype(*node, options_.joins[field.parts.back().values]);
  }

  void visit(Node& node, Value value) {
    if (node.kind == Kind::verbatim || node.kind == Kind::unwanted) return;
    const Kind kind = kind_of(value);
    if (kind == Kind::unknown) {
      node.regular = false;
      return;
    }
    if (!take_kind(node, kind))
      reject(ErrorCode::mismatch, node, "it is ", described(kind), ", but it was ", described(node.kind));
    if (kind == Kind::number) observe_number(node, value);
    if (kind == Kind::list) visit_list(node, value.get_array().value_unsafe());
    if (kind == Kind::object) visit_object(node, value.get_object().value_unsafe());
  }

  void visit_list(Node& node, simdjson::dom::array list) {
    Node& element = element_of(node);
    std::int64_t length = 0;
    for (const Value value : list) {
      visit(element, value);
      ++length;
    }
    if (node.last_document == document_ && node.last_length != length) node.regular = false;
    node.last_document = document_;
    node.last_length = length;
  }

  void visit_object(Node& node, simdjson::dom::object object) {
    std::size_t guess = 0;
    for (const auto& [key, value] : object) {
      const std::size_t place = place_in(node, key, guess);
      visit(node.children[place], value);
      guess = place + 1;
    }
  }

  const SourceOptions& options_;
  Parser parser_;
  Trees trees_;
  std::uint64_t document_ = 0;
};

Surveyor::Surveyor(const SourceOptions& options) : impl_(std::make_unique<Impl>(options)) {}
Surveyor::~Surveyor() = default;
void Surveyor::observe(std::string_view name, std::string_view text) { impl_->observe(name, text); }
Types Surveyor::finish() { return impl_->finish(); }

std::map<std::string, Metadata> field_metadata(const Types& types) {
  std::map<std::string, Metadata> all;
  for (const auto& [name, root] : types->roots) add_metadata(root, all);
  return all;
}

}  // namespace stoker::json
