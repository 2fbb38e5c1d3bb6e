#pragma once

#include <cstdint>
#include <deque>
#include <memory>

#include "lib/storage/shard_header.h"
#include "lib/storage/shard_writer.h"
#include "lib/storage/threads.h"
#include "stoker/column.h"
#include "stoker/writer.h"

namespace stoker {

// Writes shards in the background, several at once, and hands them back in order.
class ShardQueue {
 public:
  struct Written {
    ShardHeader header;
    Columns columns;  // For their memory.
  };

  // The options must outlive the queue.
  explicit ShardQueue(const WriterOptions& options) : options_(options), helpers_(options.threads) {}
  ShardQueue(const ShardQueue&) = delete;
  ShardQueue& operator=(const ShardQueue&) = delete;
  ~ShardQueue() { cancel(); }

  std::size_t size() const { return jobs_.size(); }
  // Whether it holds all the memory or threads that it should.
  bool full() const;

  void push(CreateFile create, std::int64_t rows, Columns columns, std::uint64_t bytes);
  // Waits for the oldest shard, writing it or a later one meanwhile. Throws what writing it threw.
  Written pop();
  // Drops the shards not begun, and waits for the others to stop.
  void cancel();

 private:
  struct Job;

  const WriterOptions& options_;
  Helpers helpers_;
  std::deque<std::shared_ptr<Job>> jobs_;
  std::uint64_t held_bytes_ = 0;
};

}  // namespace stoker
