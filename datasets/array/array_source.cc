#include "datasets/array/array_source.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "datasets/format/blocks.h"
#include "datasets/format/context.h"
#include "datasets/format/format.h"
#include "lib/tensor/prefetch.h"
#include "stoker/limits.h"

namespace stoker {
namespace {

// Transposing uses each cache line whole only if a chunk has enough rows.
constexpr std::uint64_t kMostTransposedBytes = std::uint64_t{16} << 20;

// Reads an array some rows at a time.
class Cursor {
 public:
  Cursor(Array array, bool one_row) : name_(std::move(array.name)), items_(std::move(array.items)) {
    ArrayLayout& layout = array.layout;
    named([&] {
      if (one_row) layout.shape = layout.shape.stacked(1);
      if (layout.shape.rank() == 0) {
        fail(ErrorCode::mismatch, "a scalar has no rows. Pass --one-row to keep each array whole.");
      }
      if (layout.shape[0] > kMaxRows) fail(ErrorCode::limit, "a dataset may have at most ", kMaxRows, " rows");
      row_bytes_ = bytes_of_items(layout.shape.unstacked(), layout.item_size);
      if (!layout.shape.is_fixed()) return;
      const std::uint64_t size = bytes_of_items(layout.shape, layout.item_size);
      items_->expect(size, "the array");
      if (layout.fortran_order) whole_ = items_->map(size, "the array");
    });
    for (Member& member : layout.members) {
      member.name = name_.empty() || member.name.empty() ? name_ + member.name : name_ + '.' + member.name;
    }
    layout_ = std::make_shared<const ArrayLayout>(std::move(layout));
  }

  const std::string& name() const { return name_; }
  std::int64_t rows() const { return layout_->shape[0]; }
  std::uint64_t row_bytes() const { return row_bytes_; }
  std::uint64_t least_rows() const { return layout_->fortran_order ? kCacheLine / layout_->item_size : 1; }
  double progress() const { return items_->progress(); }

  // Lowers `count` at the end of an array of unknown length.
  std::function<Columns()> read(std::int64_t first, std::int64_t& count) {
    SharedBytes bytes = whole_;
    named([&] {
      if (rows() == kFree) {
        bytes = read_some(first, count);
      } else if (!layout_->fortran_order) {
        bytes = items_->take(count * row_bytes_, message("the part from row ", first, " on"));
      }
      if (first + count == rows() && !items_->at_end()) fail(ErrorCode::corrupt, "more bytes follow the array's end");
    });
    return [layout = layout_, bytes = std::move(bytes), first, count] {
      return decode_items(*layout, layout->shape.unstacked().stacked(count),
                          layout->fortran_order ? share(transpose_rows(*layout, bytes.bytes, first, count)) : bytes);
    };
  }

 private:
  template <typename Body>
  void named(Body body) const {
    name_.empty() ? body() : in_context(body, "array ", Quoted{name_});
  }

  SharedBytes read_some(std::int64_t first, std::int64_t& count) {
    ByteBuffer buffer;
    count = static_cast<std::int64_t>(items_->append_to(buffer, count * row_bytes_) / row_bytes_);
    if (buffer.size() % row_bytes_ != 0) {
      fail(ErrorCode::corrupt, "record ", first + count, ": the file is cut short: a record takes ", row_bytes_,
           " bytes, and ", buffer.size() % row_bytes_, " are left");
    }
    return share(std::move(buffer));
  }

  std::string name_;
  std::unique_ptr<Stream> items_;
  std::shared_ptr<const ArrayLayout> layout_;
  std::uint64_t row_bytes_ = 0;
  SharedBytes whole_;
};

class ArraySource final : public Source {
 public:
  ArraySource(std::vector<Array> arrays, bool one_row) {
    std::uint64_t least = 1;
    for (Array& array : arrays) {
      const Cursor& cursor = cursors_.emplace_back(std::move(array), one_row);
      const Cursor& first = cursors_.front();
      if (cursor.rows() != first.rows()) {
        fail(ErrorCode::mismatch, "array ", in_quotes(first.name()), " has ", first.rows(), " rows, and array ",
             in_quotes(cursor.name()), " has ", cursor.rows(),
             ". Pass --one-row to keep each array whole, or --fields to choose arrays of one length.");
      }
      row_bytes_ += cursor.row_bytes();
      least = std::max(least, cursor.least_rows());
    }
    const std::uint64_t unit = std::max<std::uint64_t>(row_bytes_, 1);
    step_ = static_cast<std::int64_t>(
        std::max<std::uint64_t>({1, kChunkBytes / unit, std::min(least, kMostTransposedBytes / unit)}));
  }

  std::optional<Chunk> next() override {
    if (finished_) return std::nullopt;
    const std::int64_t rows = cursors_.front().rows();
    std::int64_t count = rows == kFree ? step_ : std::min(step_, rows - done_);
    std::vector<std::function<Columns()>> parts;
    parts.reserve(cursors_.size());
    for (Cursor& cursor : cursors_) parts.push_back(cursor.read(done_, count));
    done_ += count;
    finished_ = done_ == rows || count < step_;
    auto decode = [parts = std::move(parts)] {
      Columns block;
      for (const auto& part : parts) std::ranges::move(part(), std::back_inserter(block));
      return block;
    };
    return Chunk{std::move(decode), count * row_bytes_,
                 rows == kFree ? cursors_.front().progress() : share_of(done_, rows)};
  }

 private:
  std::vector<Cursor> cursors_;
  std::uint64_t row_bytes_ = 0;
  std::int64_t step_ = 0;
  std::int64_t done_ = 0;
  bool finished_ = false;
};

}  // namespace

std::unique_ptr<Source> array_source(std::vector<Array> arrays, bool one_row) {
  if (arrays.empty()) return source_of({});
  return std::make_unique<ArraySource>(std::move(arrays), one_row);
}

std::unique_ptr<Source> array_source(Array array, bool one_row) {
  std::vector<Array> arrays;
  arrays.push_back(std::move(array));
  return array_source(std::move(arrays), one_row);
}

Columns read_whole(Array array) {
  std::int64_t count = 1;
  return Cursor(std::move(array), true).read(0, count)();
}

}  // namespace stoker
