#pragma once

#include <cstdint>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "datasets/format/sink.h"

struct archive;

namespace stoker {

// Writes through libarchive to another Output, which must outlive it. The bytes hold no timestamp.
class ArchiveWriter final : public Output {
 public:
  // A zip archive whose members are stored. Call `start_member` before each.
  static std::unique_ptr<ArchiveWriter> zip(Output& output);
  // One compressed stream. `extension` is a compressor's, such as ".gz".
  static std::unique_ptr<ArchiveWriter> compress(Output& output, std::string_view extension);

  ArchiveWriter(const ArchiveWriter&) = delete;
  ArchiveWriter& operator=(const ArchiveWriter&) = delete;
  ~ArchiveWriter() override;

  void start_member(const std::string& name, std::optional<std::uint64_t> size);
  void write(std::span<const std::byte> bytes) override;
  void finish();

 private:
  explicit ArchiveWriter(Output& output);
  void open();
  void check(std::int64_t status) const;

  Output& output_;
  std::exception_ptr failure_;  // Of the output, which must not unwind through libarchive.
  archive* archive_;
};

}  // namespace stoker
