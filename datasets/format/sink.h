#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>

#include "stoker/dataset.h"
#include "stoker/pack.h"

namespace stoker {

// Takes bytes in order.
class Output {
 public:
  virtual ~Output() = default;
  virtual void write(std::span<const std::byte> bytes) = 0;
  void write_text(std::string_view text) { write(std::as_bytes(std::span(text))); }
};

// Where an export goes. Its files get their names only after the Sink has returned.
class Destination {
 public:
  virtual ~Destination() = default;

  virtual const std::filesystem::path& path() const = 0;
  virtual const ExportOptions& options() const = 0;
  virtual Output& file() = 0;
  // Makes another file in the same folder, such as a model's external data.
  virtual Output& sibling(const std::filesystem::path& filename) = 0;
  // Reports the share that is done, and polls for an interrupt.
  virtual void advance(double fraction) = 0;
};

// Writes a dataset in one format, or throws if the format cannot hold it. The caller adds the path.
using Sink = void (*)(const Dataset& dataset, Destination& destination);

}  // namespace stoker
