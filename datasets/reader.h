#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "datasets/chain.h"

namespace stoker {

// The chains of all inputs, side by side. With Survey::sample, `next` may throw SampleTooSmall.
class Reader {
 public:
  Reader(const std::vector<Input>& inputs, const SourceOptions& options, Survey survey,
         const std::filesystem::path& destination = {});

  // Empty at the end. A column without a type stands for nothing but its count of rows.
  std::optional<Columns> next();

  double progress() const;
  const Findings& findings() const { return findings_; }
  // The files that the last block came from.
  std::string current() const;

 private:
  struct Cursor {
    std::unique_ptr<Chain> chain;
    std::shared_ptr<Columns> block{};
    std::int64_t used = 0;
  };

  std::optional<Columns> zip();
  // False at the chain's end.
  bool refill(Cursor& cursor);
  [[noreturn]] void fail_unequal();
  void check_all_found() const;
  void deliver_warnings();

  std::function<void(const std::string&)> warn_;
  std::mutex warnings_mutex_;
  std::vector<std::string> warnings_;  // From any thread, until the caller's takes them.
  SourceOptions options_;
  Helpers helpers_;
  Findings findings_;
  Columns without_rows_;  // The fields of empty blocks, which come last.
  bool failed_ = false;
  std::vector<Cursor> cursors_;
};

}  // namespace stoker
