#include <algorithm>

#include "lib/dataset/pieces.h"
#include "lib/storage/boundaries.h"
#include "lib/storage/digest.h"
#include "lib/tensor/message.h"
#include "stoker/dataset.h"

namespace stoker {
namespace {

class WindowsTable final : public Table {
 public:
  WindowsTable(std::shared_ptr<const Table> source, std::size_t field, Boundaries documents, const Field& window,
               std::int64_t stride)
      : Table(documents.total() < window.shape[0] ? 0 : (documents.total() - window.shape[0]) / stride + 1, {window},
              source->metadata()),
        source_(std::move(source)),
        field_(field),
        documents_(std::move(documents)),
        length_(window.shape[0]),
        stride_(stride) {}

  void locate_each(std::span<const std::int64_t> rows, std::span<const std::size_t> /*fields*/, std::span<Cells> out,
                   Pins& pins) const override {
    if (!out[0].for_planning && locate_in_arrays(rows, out[0])) return;
    // Finding every first document before using any lets the cache misses overlap.
    std::vector<std::size_t> ends(rows.size());
    std::ranges::transform(rows, ends.begin(), [&](std::int64_t row) { return documents_.find(row * stride_); });
    std::vector<Excerpt> excerpts;
    excerpts.reserve(2 * rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      std::int64_t at = rows[i] * stride_;
      const std::int64_t end = at + length_;
      for (std::size_t document = ends[i]; at < end; ++document) {
        const std::int64_t count = std::min(end, documents_.start(document + 1)) - at;
        if (count > 0)
          excerpts.push_back({static_cast<std::int64_t>(document), at - documents_.start(document), count});
        at += count;
      }
      ends[i] = excerpts.size();
    }
    locate_pieces(*source_, field_, excerpts, ends, schema()[0], nullptr, out[0], pins);
  }

  std::vector<Origin> origins(std::size_t /*field*/) const override { return {{source_.get(), field_}}; }

  std::uint64_t digest(std::size_t /*field*/, std::int64_t rows) const override {
    return derive_digest(source_->digest(field_, source_->size()),
                         message("windows ", rows, ' ', length_, ' ', stride_));
  }
  double mean_bytes(std::size_t /*field*/) const override {
    return static_cast<double>(byte_size(schema()[0].dtype, schema()[0].shape));
  }

 private:
  // Across documents of one length, a window is one piece unless it crosses from one array to the next.
  bool locate_in_arrays(std::span<const std::int64_t> rows, Cells& out) const {
    const RowArrays* arrays = source_->arrays(field_);
    if (arrays == nullptr) return false;
    const std::int64_t document = source_->schema()[field_].shape[0];
    const std::uint64_t width = dtype_info(schema()[0].dtype).bits / 8;
    out.reset(schema()[0], rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::int64_t at = rows[i] * stride_;
      const std::byte* first = arrays->unbroken(at / document, (at + length_ - 1) / document);
      if (first == nullptr) return false;
      out.cells[i] = {first + at % document * width, length_ * width, nullptr, 0};
    }
    return true;
  }

  std::shared_ptr<const Table> source_;
  std::size_t field_;
  Boundaries documents_;
  std::int64_t length_;
  std::int64_t stride_;
};

}  // namespace

Dataset Dataset::windows(std::string_view field, std::int64_t length, std::int64_t stride) const {
  const std::size_t index = token_field(*table_, field, length);
  if (stride < 0) fail(ErrorCode::invalid_argument, "stride must not be negative, unlike ", stride);
  const Field& tokens = schema()[index];
  return Dataset(std::make_shared<WindowsTable>(table_, index, Boundaries(lengths(field)),
                                                Field{tokens.name, tokens.dtype, {length}, false, tokens.metadata},
                                                stride == 0 ? length : stride));
}

}  // namespace stoker
