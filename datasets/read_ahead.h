#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "lib/storage/threads.h"
#include "stoker/source.h"

namespace stoker {

// Reads and decodes a list of sources on several threads, and hands their chunks over in order.
// Later sources are read only while the first has no work for a thread, and within a budget of bytes.
class ReadAhead {
 public:
  using Open = std::function<std::unique_ptr<Source>(std::size_t index)>;

  // A chunk's rows, or the end of a source.
  struct Piece {
    Columns rows;
    double progress = 0;
    bool ends_source = false;
    Metadata metadata;
    std::map<std::string, Metadata> field_metadata;
  };

  // `helpers` must outlive this.
  ReadAhead(std::size_t sources, Open open, const Helpers& helpers, std::uint64_t budget);
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  // Waits for the work that has begun.
  ~ReadAhead();

  // Throws what a source threw, at the place where it did. Not to be called after that, or after the last end.
  Piece next();

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace stoker
