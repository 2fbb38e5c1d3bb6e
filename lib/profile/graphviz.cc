#include "lib/profile/graphviz.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <string>

#include "lib/profile/save.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

struct Close {
  void operator()(std::FILE* file) const { static_cast<void>(std::fclose(file)); }
};

// Nameless files, unlike pipes, can neither fill up nor raise SIGPIPE.
std::string render_svg(const std::string& dot, const std::filesystem::path& path) {
  const std::unique_ptr<std::FILE, Close> in(std::tmpfile());
  const std::unique_ptr<std::FILE, Close> out(std::tmpfile());
  if (!in || !out || pwrite(fileno(in.get()), dot.data(), dot.size(), 0) != std::ssize(dot)) {
    fail_system(path, "write a temporary file for Graphviz");
  }

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(in.get()), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(out.get()), STDOUT_FILENO);
  std::string program = "dot";
  std::string format = "-Tsvg";
  const std::array<char*, 3> arguments{program.data(), format.data(), nullptr};
  pid_t child = 0;
  const int error = posix_spawnp(&child, program.c_str(), &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    fail(ErrorCode::not_found, path, ": cannot run `dot`, which draws the SVG. Install Graphviz, or save a .dot file.");
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0) fail(ErrorCode::io, path, ": Graphviz's `dot` failed. Save a .dot file instead.");

  std::string svg(std::max<off_t>(lseek(fileno(out.get()), 0, SEEK_END), 0), '\0');
  if (pread(fileno(out.get()), svg.data(), svg.size(), 0) != std::ssize(svg))
    fail_system(path, "read what Graphviz drew");
  return svg;
}

}  // namespace

void check_profile_path(const std::filesystem::path& path) {
  if (profile_format(path) == ProfileFormat::svg) render_svg("digraph {}", path);
  expect_replaceable(path);
  if (access(std::filesystem::absolute(path).parent_path().c_str(), F_OK) != 0) fail_system(path, "write the profile");
}

void save_profile(const Profile& profile, const std::filesystem::path& path) {
  if (profile_format(path) == ProfileFormat::svg) {
    write_profile_file(path, render_svg(profile.dot(), path));
  } else {
    profile.save(path);
  }
}

}  // namespace stoker
