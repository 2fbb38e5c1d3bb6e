#include "datasets/arrow/nesting.h"

#include <algorithm>
#include <map>

#include "datasets/arrow/levels.h"
#include "lib/tensor/message.h"

namespace stoker::arrow {
namespace {

// A field's levels, of which some have been placed in the tree.
struct Branch {
  const NestedPath* path;
  std::vector<OutputArray> levels;
  std::size_t placed = 0;
};

OutputArray struct_of(const std::vector<Branch*>& branches, std::size_t depth, std::int64_t length);

// The branches share the step at `depth`, and so its lists. `lists` of those are still to come.
OutputArray member_of(const std::vector<Branch*>& branches, std::size_t depth, std::size_t lists) {
  Branch& first = *branches.front();
  const PathStep& step = (*first.path)[depth];
  const auto disagree = [&] {
    fail(ErrorCode::mismatch, "the fields inside ", in_quotes(step.name),
         " no longer have one structure. Select fewer.");
  };
  for (const Branch* branch : branches) {
    if ((*branch->path)[depth].lists != step.lists) disagree();
    if (branches.size() > 1 && branch->path->size() == depth + 1) disagree();
  }
  OutputArray& level = first.levels[first.placed];
  if (lists == 0)
    return first.path->size() == depth + 1 ? std::move(level) : struct_of(branches, depth + 1, level.length);

  for (Branch* branch : branches) {
    const OutputArray& own = branch->levels[branch->placed++];
    if (own.format != level.format || own.buffers != level.buffers) disagree();
  }
  level.children.push_back(member_of(branches, depth, lists - 1));
  return std::move(level);
}

OutputArray struct_of(const std::vector<Branch*>& branches, std::size_t depth, std::int64_t length) {
  std::vector<std::vector<Branch*>> groups;
  std::map<std::string_view, std::size_t> places;
  for (Branch* branch : branches) {
    const auto [place, added] = places.try_emplace((*branch->path)[depth].name, groups.size());
    (added ? groups.emplace_back() : groups[place->second]).push_back(branch);
  }
  OutputArray result{"+s", length};
  for (const std::vector<Branch*>& group : groups) {
    const PathStep& step = (*group.front()->path)[depth];
    result.children.push_back(member_of(group, depth, step.lists));
    result.children.back().name = step.name;
  }
  // A struct is null where all its members are.
  const auto has_nulls = [](const OutputArray& member) { return !member.valid.empty(); };
  for (std::int64_t i = 0; depth > 0 && i < length && std::ranges::all_of(result.children, has_nulls); ++i) {
    result.valid.push_back(
        std::ranges::any_of(result.children, [&](const OutputArray& member) { return member.valid[i]; }));
  }
  return result;
}

}  // namespace

OutputArray Nesting::record_batch(Columns block) const {
  const auto columns = std::make_shared<const Columns>(std::move(block));
  std::vector<Branch> branches;
  std::vector<Branch*> all;
  branches.reserve(leaves_.size());
  for (const NestedField& leaf : leaves_) {
    std::vector<MaskedColumn> parts;
    parts.reserve(leaf.parts.size());
    for (const auto& [values, valid] : leaf.parts) {
      parts.push_back(
          {&schema_[values], {columns, &(*columns)[values].second}, valid ? &(*columns)[*valid].second : nullptr});
    }
    Branch& branch = branches.emplace_back(Branch{&leaf.path, levels_of(parts)});
    const Shape& shape = parts.back().field->shape;
    if (leaf.path.size() == 1 && parts.size() == 1 && shape.rank() > 1 && !shape.unstacked().is_fixed()) {
      branch.levels.front().metadata.emplace(kTensorKey, "true");
    }
    all.push_back(&branch);
  }
  return struct_of(all, 0, columns->empty() ? 0 : columns->front().second.size());
}

}  // namespace stoker::arrow
