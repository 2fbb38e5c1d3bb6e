#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <iterator>
#include <memory>
#include <utility>
#include <vector>

#include "stoker/index_iterator.h"
#include "stoker/tensor.h"

namespace stoker {

// Where a vector's examples come from when they are made on demand. Safe to call from any thread.
class ExampleSource {
 public:
  virtual ~ExampleSource() = default;
  virtual Tensor example(std::size_t index) const = 0;
};

// One row's value of one field. `data` is undefined where the row lacks it.
struct TensorExample {
  TensorExample() = default;
  TensorExample(Tensor tensor) : data(std::move(tensor)) {}
  TensorExample(const ExampleSource& source, std::size_t index) : data(source.example(index)) {}  // With no move.

  friend bool operator==(const TensorExample&, const TensorExample&) = default;

  Tensor data;
};

// A sequence of examples: the counterpart of std::vector<torch::data::TensorExample>.
//
// One that comes from a dataset or a batch is made in O(1), and keeps its source alive. Editing it
// copies no tensor bytes, and changes neither the file nor other copies of the vector.
// Elements are returned by value, so change them with `set`. A bad index throws.
class TensorExampleVector {
 public:
  using value_type = TensorExample;
  using size_type = std::size_t;
  using iterator = IndexIterator<TensorExampleVector, TensorExample>;
  using const_iterator = iterator;
  using const_reference = iterator::reference;

  TensorExampleVector() = default;
  explicit TensorExampleVector(std::size_t count, const TensorExample& value = {}) { resize(count, value); }
  TensorExampleVector(std::initializer_list<TensorExample> values)
      : TensorExampleVector(values.begin(), values.end()) {}
  template <std::input_iterator It>
  TensorExampleVector(It first, It last) {
    for (; first != last; ++first) push_back(*first);
  }
  TensorExampleVector(std::shared_ptr<const ExampleSource> source, std::size_t count)
      : source_(std::move(source)), unedited_size_(count) {}

  std::size_t size() const { return source_ ? unedited_size_ + slots_.size() : slots_.size(); }
  bool empty() const { return size() == 0; }
  const_reference operator[](std::size_t index) const;
  const_reference front() const { return (*this)[0]; }
  const_reference back() const { return (*this)[size() - 1]; }
  iterator begin() const { return {this, 0}; }
  iterator end() const { return {this, static_cast<std::ptrdiff_t>(size())}; }

  void set(std::size_t index, const TensorExample& value);
  void push_back(const TensorExample& value);
  void pop_back();
  void resize(std::size_t count, const TensorExample& value = {});
  void clear() { *this = TensorExampleVector(); }
  void swap(TensorExampleVector& other) noexcept { std::swap(*this, other); }

  void assign(std::size_t count, const TensorExample& value) { *this = TensorExampleVector(count, value); }
  void assign(std::initializer_list<TensorExample> values) { *this = TensorExampleVector(values); }
  template <std::input_iterator It>
  void assign(It first, It last) {
    *this = TensorExampleVector(first, last);
  }

  iterator insert(iterator where, const TensorExample& value) { return insert(where, 1, value); }
  iterator insert(iterator where, std::size_t count, const TensorExample& value) {
    return splice(where, where, TensorExampleVector(count, value));
  }
  template <std::input_iterator It>
  iterator insert(iterator where, It first, It last) {
    return splice(where, where, TensorExampleVector(first, last));
  }
  iterator erase(iterator where) { return erase(where, where + 1); }
  iterator erase(iterator first, iterator last) { return splice(first, last, {}); }

  friend bool operator==(const TensorExampleVector& a, const TensorExampleVector& b);

 private:
  // A tensor that was put here, or else the source's example `index`.
  struct Slot {
    std::shared_ptr<const Tensor> tensor;
    std::size_t index = 0;
  };

  std::size_t unedited() const { return source_ ? unedited_size_ : 0; }
  void make_slots_from(std::size_t index);
  iterator splice(iterator first, iterator last, const TensorExampleVector& values);

  // The elements are the source's first `unedited_size_`, then the slots.
  std::shared_ptr<const ExampleSource> source_;
  std::size_t unedited_size_ = 0;
  std::vector<Slot> slots_;
};

std::ostream& operator<<(std::ostream& out, const TensorExample& example);
std::ostream& operator<<(std::ostream& out, const TensorExampleVector& examples);

}  // namespace stoker
