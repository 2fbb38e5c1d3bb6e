#include "python/native/stand_in.h"

#include <chrono>
#include <future>
#include <memory>
#include <semaphore>
#include <system_error>
#include <thread>
#include <utility>

#include "lib/storage/threads.h"
#include "lib/tensor/message.h"
#include "stoker/interrupt.h"

namespace stoker::python {
namespace {

constexpr std::chrono::milliseconds kInterruptInterval(50);

// The thread lasts, since libraries keep pools and handles for each one that has called them.
class StandIn {
 public:
  StandIn() try {
    std::thread([desk = desk_] {
      for (desk->has_task.acquire(); desk->task.valid(); desk->has_task.acquire()) std::exchange(desk->task, {})();
    }).detach();
  } catch (const std::system_error& error) {
    fail(ErrorCode::io, "cannot start a thread for a Python stage: ", error.what(), ". With threads=1 it needs none.");
  }
  StandIn(const StandIn&) = delete;
  StandIn& operator=(const StandIn&) = delete;
  ~StandIn() {
    if (is_of_this_process()) desk_->has_task.release();
  }

  bool is_of_this_process() const { return generation_ == process_generation(); }

  Batch run(std::move_only_function<Batch()> work) const {
    desk_->task = std::packaged_task<Batch()>(std::move(work));
    std::future<Batch> result = desk_->task.get_future();
    desk_->has_task.release();
    while (result.wait_for(kInterruptInterval) != std::future_status::ready) poll_interrupt();
    return result.get();
  }

 private:
  struct Desk {
    std::counting_semaphore<2> has_task{0};  // With none there, the thread ends.
    std::packaged_task<Batch()> task;
  };

  std::shared_ptr<Desk> desk_ = std::make_shared<Desk>();
  std::uint64_t generation_ = process_generation();
};

}  // namespace

Batch run_on_stand_in(std::move_only_function<Batch()> work) {
  thread_local std::unique_ptr<StandIn> idle;
  // It is kept only if all goes well: after an interrupt it is still at work.
  std::unique_ptr<StandIn> stand_in = std::move(idle);
  if (!stand_in || !stand_in->is_of_this_process()) stand_in = std::make_unique<StandIn>();
  Batch batch = stand_in->run(std::move(work));
  idle = std::move(stand_in);
  return batch;
}

}  // namespace stoker::python
