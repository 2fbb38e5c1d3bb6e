#include <iostream>
#include <sstream>

#include "tests/support/fixtures.h"

// Only a program's own `main` may end without a value.
// NOLINTNEXTLINE(readability-identifier-naming)
#define main() \
  unused();    \
  void readme_program()
namespace readme {
#include "tests/manual/readme/program.inc"
}  // namespace readme
#undef main

namespace stoker::testing {
namespace {

// Runs in an empty folder, and keeps what is printed.
class Shell {
 public:
  Shell() { std::filesystem::current_path(folder_.path); }
  ~Shell() {
    std::cout.rdbuf(terminal_);
    std::filesystem::current_path(before_);
  }

  std::string printed() const { return out_.str(); }

 private:
  Folder folder_;
  std::filesystem::path before_ = std::filesystem::current_path();
  std::stringbuf out_;
  std::streambuf* terminal_ = std::cout.rdbuf(&out_);
};

std::string printed_by(const std::function<void()>& program) {
  const Shell shell;
  program();
  return shell.printed();
}

TEST_CASE("the README's example runs") {
  CHECK_THAT(printed_by(readme::readme_program), ContainsSubstring("int32[2] {999, 998001}"));
}

TEST_CASE("the examples of the C++ page run") {
  const std::string printed = printed_by([] {
  // clang-format off: they run in this order.
#include "tests/manual/cpp/writing.inc"
#include "tests/manual/cpp/reading.inc"
#include "tests/manual/cpp/loading.inc"
#include "tests/manual/cpp/padding.inc"
#include "tests/manual/cpp/resuming.inc"
#include "tests/manual/cpp/errors.inc"
    // clang-format on
  });
  for (const char* part : {"7 a coat 0", "[4,8]int64[4] {1, 2, 3, 4}", " steps are left", "nowhere"}) {
    CHECK_THAT(printed, ContainsSubstring(part));
  }
}

}  // namespace
}  // namespace stoker::testing
