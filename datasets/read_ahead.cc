#include "datasets/read_ahead.h"

#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>

#include "lib/tensor/message.h"
#include "stoker/interrupt.h"

namespace stoker {
namespace {

// What a chunk costs beyond its rows, so that a run of empty ones is bounded too.
constexpr std::uint64_t kChunkOverhead = 4096;
constexpr std::chrono::milliseconds kPollInterval{50};

struct Slot {
  std::function<Columns()> decode;
  std::uint64_t bytes = kChunkOverhead;
  bool ready = false;
  ReadAhead::Piece piece;
  std::exception_ptr error;
};

// One source, and what has been read of it.
struct Lane {
  std::size_t index = 0;
  std::unique_ptr<Source> source;
  std::deque<Slot> slots;
  std::size_t started = 0;  // The slots, from the front, that a thread has decoded or is decoding.
  std::uint64_t bytes = 0;
  bool reading = false;
  bool ended = false;
};

}  // namespace

class ReadAhead::State : public std::enable_shared_from_this<State> {
 public:
  State(std::size_t sources, Open open, const Helpers& helpers, std::uint64_t budget)
      : sources_(sources), open_(std::move(open)), helpers_(helpers), threads_(helpers.threads()), budget_(budget) {}

  Piece next() {
    if (inherited()) fail(ErrorCode::invalid_argument, "a reader of sources cannot be used in a forked child");
    poll_interrupt();
    Lock lock(mutex_);
    while (lanes_.empty() || lanes_.front().slots.empty() || !lanes_.front().slots.front().ready) {
      if (work(lock) || changed_.wait_for(lock, kPollInterval) == std::cv_status::no_timeout) continue;
      lock.unlock();
      poll_interrupt();
      lock.lock();
    }
    Lane& lane = lanes_.front();
    Slot slot = std::move(lane.slots.front());
    lane.slots.pop_front();
    --lane.started;
    lane.bytes -= slot.bytes;
    bytes_ -= slot.bytes;
    if (slot.error) std::rethrow_exception(slot.error);
    if (slot.piece.ends_source) lanes_.pop_front();
    call_helper();
    return std::move(slot.piece);
  }

  void stop() {
    Lock lock(mutex_);
    stopped_ = true;
    changed_.wait(lock, [this] { return working_ == 0; });
    lanes_.clear();
    open_ = nullptr;
  }

  bool inherited() const { return generation_ != process_generation(); }

 private:
  using Lock = std::unique_lock<std::mutex>;

  // Helpers leave when there is no work, since the Writer needs the same threads.
  void call_helper() {
    if (called_ + 1 >= threads_) return;
    ++called_;
    helpers_.offer([self = shared_from_this()] {
      Lock lock(self->mutex_);
      while (self->work(lock)) {
      }
      --self->called_;
    });
  }

  // Does one job, if there is one.
  bool work(Lock& lock) {
    if (stopped_) return false;
    std::size_t open = 0;
    for (Lane& lane : lanes_) {
      if (lane.started < lane.slots.size()) return decode(lock, lane.slots[lane.started++]);
      if (lane.ended) continue;
      const bool first = &lane == &lanes_.front();
      const bool room = first ? lane.slots.size() < 4 * threads_ && lane.bytes < budget_ : bytes_ < budget_;
      if (!room) return false;
      if (!lane.reading) return read(lock, lane);
      ++open;
    }
    const bool room = lanes_.empty() || (bytes_ < budget_ && open < threads_ && lanes_.size() < 4 * threads_);
    if (!room || opened_ >= sources_) return false;
    return read(lock, lanes_.emplace_back(Lane{.index = opened_++}));
  }

  // Runs `job` without the lock. What it throws goes into the slot.
  template <typename Job>
  void run(Lock& lock, Slot& slot, Job job) {
    call_helper();
    ++working_;
    lock.unlock();
    try {
      job();
    } catch (...) {
      slot.error = std::current_exception();
    }
    lock.lock();
    --working_;
    changed_.notify_all();
  }

  bool decode(Lock& lock, Slot& slot) {
    if (slot.decode) run(lock, slot, [&] { slot.piece.rows = std::exchange(slot.decode, nullptr)(); });
    slot.ready = true;
    changed_.notify_all();
    return true;
  }

  bool read(Lock& lock, Lane& lane) {
    Slot slot;
    lane.reading = true;
    run(lock, slot, [&] {
      if (!lane.source) lane.source = open_(lane.index);
      if (std::optional<Chunk> chunk = lane.source->next()) {
        slot.decode = std::move(chunk->decode);
        slot.bytes += chunk->bytes;
        slot.piece.progress = chunk->progress;
      } else {
        slot.piece = {{}, 1, true, lane.source->metadata(), lane.source->field_metadata()};
        lane.source.reset();
      }
    });
    lane.reading = false;
    lane.ended = slot.error || slot.piece.ends_source;
    lane.bytes += slot.bytes;
    bytes_ += slot.bytes;
    lane.slots.push_back(std::move(slot));
    return true;
  }

  const std::size_t sources_;
  Open open_;
  const Helpers& helpers_;
  const std::size_t threads_;
  const std::uint64_t budget_;
  const std::uint64_t generation_ = process_generation();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Lane> lanes_;
  std::size_t opened_ = 0;
  std::uint64_t bytes_ = 0;
  std::size_t called_ = 0;
  int working_ = 0;
  bool stopped_ = false;
};

ReadAhead::ReadAhead(std::size_t sources, Open open, const Helpers& helpers, std::uint64_t budget)
    : state_(std::make_shared<State>(sources, std::move(open), helpers, budget)) {}

ReadAhead::~ReadAhead() {
  if (!state_->inherited()) state_->stop();
}

ReadAhead::Piece ReadAhead::next() { return state_->next(); }

}  // namespace stoker
