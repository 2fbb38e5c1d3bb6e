#pragma once

#include <cstddef>
#include <cstdint>

// Input past these is refused with ErrorCode::limit.
namespace stoker {

inline constexpr std::size_t kMaxRank = 64;
inline constexpr std::size_t kMaxFields = std::size_t{1} << 20;
inline constexpr std::size_t kMaxNameBytes = 4096;
inline constexpr std::uint64_t kMaxTensorBytes = std::uint64_t{1} << 40;
inline constexpr std::uint64_t kMaxHeaderBytes = (std::uint64_t{1} << 31) - 1;  // What protobuf can hold.
inline constexpr std::int64_t kMaxRows = std::int64_t{1} << 56;

}  // namespace stoker
