#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace stoker {

enum class ErrorCode : std::uint8_t {
  invalid_argument,  // The call or its options make no sense.
  out_of_range,      // An index lies outside its container.
  mismatch,          // A value does not fit its field, or a saved state its loader.
  not_found,         // A file or a field is missing.
  already_exists,    // The destination is taken.
  corrupt,           // A file is damaged, cut short, or not of the format expected.
  unsupported,       // A file needs a version or a feature that this release lacks.
  limit,             // Input is past one of the limits in limits.h.
  locked,            // Another writer holds the dataset.
  replaced,          // The dataset was overwritten while it was open, or moved while it was written.
  io,                // The operating system refused.
};

// What every Stoker failure throws. The message says where, what, and what to do.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace stoker
