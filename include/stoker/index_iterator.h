#pragma once

#include <compare>
#include <cstddef>
#include <iterator>
#include <type_traits>
#include <utility>

namespace stoker {

// The random-access iterator of a container whose operator[] makes its elements on demand.
// It points to the container, and is valid while that stays where it is.
template <typename Container, typename Value>
class IndexIterator {
 public:
  using value_type = Value;
  using difference_type = std::ptrdiff_t;
  using reference = const Value;  // Const, so that assigning to a temporary does not compile.
  using iterator_concept = std::random_access_iterator_tag;
  using iterator_category = std::random_access_iterator_tag;

  struct Arrow {
    const Value* operator->() const { return &value; }
    Value value;
  };
  using pointer = Arrow;

  IndexIterator() = default;
  IndexIterator(const Container* container, difference_type index) : container_(container), index_(index) {}

  reference operator*() const { return (*container_)[index_]; }
  reference operator[](difference_type n) const { return (*container_)[index_ + n]; }
  Arrow operator->() const { return {**this}; }

  IndexIterator& operator+=(difference_type n) {
    index_ += n;
    return *this;
  }
  IndexIterator& operator-=(difference_type n) { return *this += -n; }
  IndexIterator& operator++() { return *this += 1; }
  IndexIterator& operator--() { return *this -= 1; }
  IndexIterator operator++(int) { return std::exchange(*this, *this + 1); }
  IndexIterator operator--(int) { return std::exchange(*this, *this - 1); }

  friend IndexIterator operator+(IndexIterator it, difference_type n) { return it += n; }
  friend IndexIterator operator+(difference_type n, IndexIterator it) { return it += n; }
  friend IndexIterator operator-(IndexIterator it, difference_type n) { return it -= n; }
  friend difference_type operator-(const IndexIterator& a, const IndexIterator& b) { return a.index_ - b.index_; }
  friend bool operator==(const IndexIterator& a, const IndexIterator& b) { return a.index_ == b.index_; }
  friend auto operator<=>(const IndexIterator& a, const IndexIterator& b) { return a.index_ <=> b.index_; }

 private:
  const Container* container_ = nullptr;
  difference_type index_ = 0;
};

}  // namespace stoker
