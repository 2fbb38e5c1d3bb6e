#include "stoker/tensor_example_vector.h"

#include <algorithm>

#include "lib/tensor/message.h"

namespace stoker {
namespace {

void check_index(std::size_t index, std::size_t size) {
  if (index >= size) {
    fail(ErrorCode::out_of_range, "there is no example ", static_cast<std::ptrdiff_t>(index), " among ", size);
  }
}

}  // namespace

TensorExampleVector::const_reference TensorExampleVector::operator[](std::size_t index) const {
  check_index(index, size());
  if (index < unedited()) return {*source_, index};
  const Slot& slot = slots_[index - unedited()];
  return slot.tensor ? *slot.tensor : source_->example(slot.index);
}

void TensorExampleVector::make_slots_from(std::size_t index) {
  if (index >= unedited()) return;
  // At least doubling the slots keeps a run of edits from the back linear.
  const std::size_t count = std::clamp(slots_.size(), unedited_size_ - index, unedited_size_);
  slots_.insert(slots_.begin(), count, {});
  unedited_size_ -= count;
  for (std::size_t i = 0; i < count; ++i) slots_[i].index = unedited_size_ + i;
}

void TensorExampleVector::set(std::size_t index, const TensorExample& value) {
  check_index(index, size());
  make_slots_from(index);
  slots_[index - unedited()].tensor = std::make_shared<const Tensor>(value.data);
}

void TensorExampleVector::push_back(const TensorExample& value) { resize(size() + 1, value); }

void TensorExampleVector::pop_back() {
  check_index(0, size());
  resize(size() - 1);
}

void TensorExampleVector::resize(std::size_t count, const TensorExample& value) {
  const Slot added{count > size() ? std::make_shared<const Tensor>(value.data) : nullptr};
  unedited_size_ = std::min(unedited(), count);
  slots_.resize(count - unedited_size_, added);
}

TensorExampleVector::iterator TensorExampleVector::splice(iterator first, iterator last,
                                                          const TensorExampleVector& values) {
  if (first < begin() || last < first || last > end()) {
    fail(ErrorCode::out_of_range, "positions ", first - begin(), " to ", last - begin(), " do not lie among ", size(),
         " examples");
  }
  const std::ptrdiff_t index = first - begin();
  make_slots_from(index);
  const auto where = slots_.begin() + (index - static_cast<std::ptrdiff_t>(unedited()));
  slots_.insert(slots_.erase(where, where + (last - first)), values.slots_.begin(), values.slots_.end());
  return begin() + index;
}

bool operator==(const TensorExampleVector& a, const TensorExampleVector& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end());
}

}  // namespace stoker
