#include "lib/dataset/pieces.h"

#include <algorithm>

#include "lib/tensor/message.h"
#include "lib/tensor/prefetch.h"

namespace stoker {
namespace {

struct Piece {
  Cell cell;
  std::uint64_t offset;
  std::uint64_t size;
};

// Whether one copy can take both, as it can for consecutive documents that are plain and checked.
bool continues(const Piece& first, const Piece& next) {
  return first.cell.source == nullptr && next.cell.source == nullptr &&
         first.cell.data + first.offset + first.size == next.cell.data + next.offset;
}

// Its cells point to a list of pieces, whose length is their key.
class PieceSource final : public CellSource {
 public:
  void copy(const Cell& cell, std::uint64_t offset, std::span<std::byte> out) const override {
    visit(cell, offset, out.size(), [&](const Piece& piece) {
      piece.cell.copy(piece.offset, out.first(piece.size));
      out = out.subspan(piece.size);
    });
  }

  void list_ranges(const Cell& cell, std::uint64_t offset, std::uint64_t size, Ranges& ranges) const override {
    visit(cell, offset, size, [&](const Piece& piece) {
      if (piece.cell.source != nullptr) piece.cell.source->list_ranges(piece.cell, piece.offset, piece.size, ranges);
    });
  }

 private:
  // Calls `use` with the part of each piece that lies in the range.
  template <typename Use>
  static void visit(const Cell& cell, std::uint64_t offset, std::uint64_t size, const Use& use) {
    for (const Piece& piece : std::span(reinterpret_cast<const Piece*>(cell.data), cell.key)) {
      const std::uint64_t skipped = std::min(offset, piece.size);
      const std::uint64_t count = std::min(piece.size - skipped, size);
      if (count > 0) use(Piece{piece.cell, piece.offset + skipped, count});
      offset -= skipped;
      size -= count;
    }
  }
};

const PieceSource* piece_source() {
  static const auto* const kSource = new PieceSource;  // Never destroyed: workers may run during exit.
  return kSource;
}

}  // namespace

std::size_t token_field(const Table& table, std::string_view name, std::int64_t length) {
  const Field& field = table.schema().at(name);
  if (field.shape.rank() != 1 || dtype_info(field.dtype).bits < 8) {
    fail(ErrorCode::mismatch, "field ", in_quotes(name), " is ", field.type(),
         ", but tokens need one dimension of numbers");
  }
  if (length < 1) fail(ErrorCode::invalid_argument, "length must be at least 1, not ", length);
  byte_size(field.dtype, {length});
  return table.schema().index_of(name);
}

void locate_pieces(const Table& source, std::size_t field, const std::vector<Excerpt>& excerpts,
                   const std::vector<std::size_t>& ends, const Field& like, const std::byte* padding, Cells& out,
                   Pins& pins) {
  std::vector<std::int64_t> rows(excerpts.size());
  std::ranges::transform(excerpts, rows.begin(), &Excerpt::row);
  Cells found;
  found.for_planning = out.for_planning;
  source.locate(rows, {&field, 1}, {&found, 1}, pins);

  const std::uint64_t width = dtype_info(like.dtype).bits / 8;
  const std::uint64_t size = byte_size(like.dtype, like.shape);
  const auto pieces = std::make_shared<std::vector<Piece>>();
  pieces->reserve(excerpts.size() + ends.size());  // Cells point into it, so it must not move.
  pins.push_back(pieces);
  out.reset(like, ends.size());
  for (std::size_t value = 0, next = 0; value < ends.size(); ++value) {
    const Piece* first = pieces->data() + pieces->size();
    std::uint64_t filled = 0;
    for (; next < ends[value]; ++next) {
      const Piece piece{found.cells[next], excerpts[next].first * width, excerpts[next].count * width};
      if (piece.offset + piece.size > piece.cell.size)
        fail(ErrorCode::corrupt, "row ", rows[next], " changed while it was open");
      if (filled > 0 && continues(pieces->back(), piece)) {
        pieces->back().size += piece.size;
      } else {
        pieces->push_back(piece);
        // The copy prefetches a value's own cell, which here may be only the list.
        if (piece.cell.source == nullptr) prefetch(piece.cell.data + piece.offset);
      }
      filled += piece.size;
    }
    if (filled < size) pieces->push_back({{padding, size, nullptr, 0}, 0, size - filled});
    const std::int64_t count = pieces->data() + pieces->size() - first;
    if (count == 1 && first->cell.source == nullptr) {
      out.cells[value] = {first->cell.data + first->offset, size, nullptr, 0};
    } else {
      out.cells[value] = {reinterpret_cast<const std::byte*>(first), size, piece_source(), count};
      out.settled = false;
    }
  }
}

}  // namespace stoker
