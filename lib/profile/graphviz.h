#pragma once

#include <filesystem>

#include "stoker/profile.h"

// Outside the core library, which starts no process.
namespace stoker {

// Throws unless save_profile knows the extension and has what it needs, so that a caller can fail before a long run.
void check_profile_path(const std::filesystem::path& path);

// Profile::save, and ".svg" too, for which it runs Graphviz's `dot`.
void save_profile(const Profile& profile, const std::filesystem::path& path);

}  // namespace stoker
