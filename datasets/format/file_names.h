#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace stoker {

// Of ASCII letters.
std::string lower_case(std::string_view text);
std::string without_digits(std::string text);

// Such as ".gz", in lower case, or else empty.
std::string_view compressor_extension(const std::filesystem::path& path);
// The file's name in lower case, without a compressor's extension: "A.NPY.gz" gives "a.npy".
std::string plain_name(const std::filesystem::path& path);
// The file's name without either extension: "A.NPY.gz" gives "A".
std::string file_stem(const std::filesystem::path& path);

}  // namespace stoker
