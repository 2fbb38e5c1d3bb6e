#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <vector>

#include "datasets/format/sink.h"

namespace stoker {

// A file that is written under a hidden name, and removed unless it is published.
class OutputFile final : public Output {
 public:
  OutputFile(std::filesystem::path path, bool overwrite);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() override;

  void write(std::span<const std::byte> bytes) override;
  std::uint64_t size() const { return size_; }
  void sync();
  // Call `sync` first.
  void publish();

 private:
  std::filesystem::path path_;
  std::filesystem::path temporary_;
  bool overwrite_;
  std::uint64_t size_ = 0;
  std::vector<char> buffer_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace stoker
