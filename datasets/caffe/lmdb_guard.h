#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace stoker {

bool starts_like_lmdb(std::string_view head);

// The LMDB library trusts its file, and crashes on one that is damaged or cut short. This throws unless all
// that a cursor over the main database would follow lies inside the file.
void check_lmdb_tree(std::span<const std::byte> file);

}  // namespace stoker
