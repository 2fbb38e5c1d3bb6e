#include "lib/loader/resolve_options.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>

#include "lib/storage/machine.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

constexpr std::int64_t kMaxBatchSize = std::int64_t{1} << 31;
constexpr int kMaxPrefetch = 1 << 16;

// The variables that a launcher sets.
struct Launcher {
  const char* rank;
  const char* world_size;
  const char* local_size;
};

// The innermost first: torchrun and mpirun are often started by Slurm.
constexpr std::array kLaunchers{
    Launcher{"RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE"},
    Launcher{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
    Launcher{"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE"},
    Launcher{"PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS"},
};

constexpr std::array<std::string_view, 3> kLoopback{"localhost", "127.0.0.1", "::1"};

// The number that a variable starts with: Slurm writes "8(x4)" for eight tasks on each of four nodes.
std::optional<int> variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe)
  if (value == nullptr || *value == '\0') return std::nullopt;
  const std::string_view text = value;
  int number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ec != std::errc()) {
    fail(ErrorCode::invalid_argument, "the environment variable ", name, " is ", in_quotes(text), ", not a number");
  }
  return number;
}

const Launcher* find_launcher() {
  const auto* found =
      std::ranges::find_if(kLaunchers, [](const Launcher& l) { return variable(l.world_size).has_value(); });
  return found != kLaunchers.end() ? found : nullptr;
}

int ranks_on_machine(const Launcher* launcher) {
  return launcher != nullptr ? std::max(variable(launcher->local_size).value_or(1), 1) : 1;
}

void resolve_ranks(LoaderOptions& options, const Launcher* launcher) {
  const int launched = launcher != nullptr ? variable(launcher->world_size).value_or(1) : 1;
  if (options.distributed) {
    if (options.world_size || options.rank != 0) {
      fail(ErrorCode::invalid_argument, "set either distributed, or rank and world_size, but not both");
    }
    const std::optional<int> rank = launcher != nullptr ? variable(launcher->rank) : std::nullopt;
    if (!rank) {
      fail(ErrorCode::invalid_argument,
           "distributed is set, but the environment lacks RANK or WORLD_SIZE. "
           "Start the job with torchrun, srun or mpirun, or set rank and world_size. "
           "From Python, it is enough to make the loader after torch.distributed or jax.distributed has started.");
    }
    options.rank = *rank;
    options.distributed = false;
  } else if (!options.world_size && launched > 1) {
    fail(ErrorCode::invalid_argument, launcher->world_size, " shows ", launched,
         " ranks. Set distributed to share the "
         "rows among them, or world_size=1 to give each of them every row.");
  }
  options.world_size = options.world_size.value_or(launched);
  if (options.rank < 0 || options.rank >= *options.world_size) {
    fail(ErrorCode::invalid_argument, "rank ", options.rank, " is outside a world_size of ", *options.world_size);
  }
}

}  // namespace

LoaderOptions resolve_options(LoaderOptions options) {
  if (options.batch_size < 1 || options.batch_size > kMaxBatchSize) {
    fail(ErrorCode::invalid_argument, "batch_size must be from 1 to ", kMaxBatchSize, ", not ", options.batch_size);
  }
  if (options.prefetch < 0 || options.prefetch > kMaxPrefetch) {
    fail(ErrorCode::invalid_argument, "prefetch must be from 0 to ", kMaxPrefetch, ", not ", options.prefetch);
  }
  for (const Stage& stage : options.stages) {
    if (!stage.apply) fail(ErrorCode::invalid_argument, "the stage ", in_quotes(stage.name), " has no function");
  }
  const Launcher* launcher = find_launcher();
  resolve_ranks(options, launcher);
  if (options.threads == 0) options.threads = std::max(usable_cores() / ranks_on_machine(launcher), 1);
  if (options.prefetch == 0) options.prefetch = 4 * std::clamp(options.threads, 1, kMaxPrefetch / 4);
  return options;
}

double find_machine_share(int world_size) {
  const Launcher* launcher = find_launcher();
  const int launched = launcher != nullptr ? variable(launcher->world_size).value_or(1) : world_size;
  // Lightning and torch.multiprocessing give no count, but no other machine could reach such an address.
  const char* master = std::getenv("MASTER_ADDR");  // NOLINT(concurrency-mt-unsafe)
  const bool all_here = master != nullptr && std::ranges::contains(kLoopback, master);
  const double here = all_here ? launched : ranks_on_machine(launcher);
  return std::clamp(here / std::max(launched, world_size), 1.0 / world_size, 1.0);
}

}  // namespace stoker
