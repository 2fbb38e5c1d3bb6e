#include "tools/stoker/run.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <iostream>
#include <new>

#include "lib/tensor/message.h"
#include "stoker/interrupt.h"
#include "tools/stoker/command_line.h"

namespace stoker {
namespace {

constexpr int kFailed = 1;
constexpr std::array kSignals = {SIGINT, SIGTERM, SIGHUP};

std::atomic<int> caught_signal{0};

struct Interrupted {};

// Turns a signal into an exception, so that what was being written is cleared up, and then lets it end the process.
class Signals {
 public:
  Signals() {
    struct sigaction action{};
    action.sa_handler = [](int number) { caught_signal = number; };
    action.sa_flags = SA_RESTART | SA_RESETHAND;  // A second one ends the process at once.
    for (std::size_t i = 0; i < kSignals.size(); ++i) {
      sigaction(kSignals[i], nullptr, &previous_[i]);
      if (previous_[i].sa_handler != SIG_IGN) sigaction(kSignals[i], &action, nullptr);
    }
  }
  Signals(const Signals&) = delete;
  Signals& operator=(const Signals&) = delete;
  ~Signals() {
    if (caught_signal != 0) std::raise(caught_signal);
    for (std::size_t i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &previous_[i], nullptr);
  }

 private:
  std::array<struct sigaction, kSignals.size()> previous_{};
  InterruptScope scope_{[] {
    if (caught_signal != 0) throw Interrupted();
  }};
};

// Where one of them is closed, a dataset's file would get its number, and with it whatever is printed.
void occupy_standard_descriptors() {
  int descriptor = 0;
  while (descriptor >= 0 && descriptor <= STDERR_FILENO) descriptor = open("/dev/null", O_RDONLY);
  close(descriptor);
}

int run_command(tool::Command command) {
  occupy_standard_descriptors();
  std::signal(SIGXFSZ, SIG_IGN);  // A write past `ulimit -f` then fails like any other.
  const Signals signals;
  try {
    std::visit([](auto& chosen) { tool::execute(std::move(chosen)); }, command);
    if (!std::cout.flush()) fail_system("standard output", "write");
    return 0;
  } catch (const Interrupted&) {
    std::cerr << "stoker: interrupted\n";
  } catch (const std::bad_alloc&) {
    std::cerr << "stoker: out of memory\n";
  } catch (const std::exception& error) {
    std::cerr << "stoker: " << printable(error.what()) << '\n';
  }
  return kFailed;
}

}  // namespace

int run(const std::vector<std::string>& args) {
  std::variant<tool::Command, int> parsed = tool::parse_command_line(args);
  const int* code = std::get_if<int>(&parsed);
  std::cout.flush();
  return code != nullptr ? *code : run_command(std::get<tool::Command>(std::move(parsed)));
}

}  // namespace stoker
