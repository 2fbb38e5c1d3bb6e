#include "lib/storage/cell.h"

#include "lib/tensor/gather.h"

namespace stoker {

void copy_and_check(const Cell& cell, std::byte* out, bool past_cache) {
  // Small enough for the nearest cache. A copy past the cache ends in a fence, which takes longer pieces to hide.
  const std::size_t most = past_cache ? 64 << 10 : 16 << 10;
  for (std::size_t done = 0; done < cell.size; done += most) {
    const Cell piece{cell.data + done, std::min(most, cell.size - done), cell.source, cell.key};
    if (past_cache) {
      gather(1, piece.size, [&](std::size_t /*row*/) { return piece.data; }, out + done, true);
    } else {
      std::memcpy(out + done, piece.data, piece.size);
    }
    if (cell.source != nullptr) cell.source->check(piece);
  }
}

}  // namespace stoker
