#include "lib/storage/codec_choice.h"

#include <zdict.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <vector>

#include "lib/storage/byte_planes.h"
#include "lib/storage/row_chunks.h"
#include "lib/storage/value_codec.h"
#include "lib/tensor/message.h"
#include "stoker/writer.h"

namespace stoker {
namespace {

using Sample = std::vector<std::span<const std::byte>>;

constexpr double kWorthCompressing = 0.9;
constexpr double kWorthAnotherStep = 0.99;
constexpr std::uint64_t kSmallestMeanValue = 12;  // A frame's own header takes nine bytes.
constexpr std::uint64_t kLargestDictionaryValue = 16 << 10;
constexpr std::uint64_t kMeasuredBytes = 512 << 10;
constexpr std::uint64_t kTrainingBytes = 2 << 20;
constexpr std::uint64_t kLargestDictionary = 96 << 10;
constexpr std::uint64_t kSmallestDictionary = 512;

// The frames that lie at evenly spaced bytes of the column, starting `phase` of the way into the first gap.
Sample sample_frames(const Column& column, std::uint64_t mean_frame, std::uint64_t budget, double phase) {
  const std::uint64_t total = column.bytes().size();
  const std::uint64_t gap = std::max(total / std::max<std::uint64_t>(budget / mean_frame, 16), mean_frame);
  Sample sample;
  std::uint64_t taken = 0;
  for (auto at = static_cast<std::uint64_t>(phase * static_cast<double>(gap)); at < total; at += gap) {
    const std::int64_t row = longest_run(0, column.size() - 1, [&](std::int64_t r) { return column.offset(r) <= at; });
    const auto rest = column.bytes(row).subspan((at - column.offset(row)) / kFrameSize * kFrameSize);
    if (!sample.empty() && sample.back().data() == rest.data()) continue;
    sample.push_back(rest.first(std::min(rest.size(), kFrameSize)));
    taken += sample.back().size();
    // Picking by byte favours long rows, so space the picks by what they brought.
    if (taken > 4 * budget) at += gap * (sample.back().size() / mean_frame);
  }
  return sample;
}

ByteBuffer train_dictionary(const Sample& sample, std::uint32_t planes, std::size_t capacity) {
  ByteBuffer frames;
  std::vector<std::size_t> sizes;
  for (const auto frame : sample) {
    if (planes > 1) {
      split_planes(frame, planes, frames.extend(frame.size()).data());
    } else {
      frames.append(frame);
    }
    sizes.push_back(frame.size());
  }
  ByteBuffer dictionary;
  dictionary.extend(capacity);
  errno = 0;  // zstd reports some failures to allocate as generic ones.
  const std::size_t size = ZDICT_trainFromBuffer(dictionary.data(), capacity, frames.data(), sizes.data(),
                                                 static_cast<unsigned>(sizes.size()));
  if (ZDICT_isError(size) != 0 && errno == ENOMEM) throw std::bad_alloc();
  dictionary.truncate(ZDICT_isError(size) != 0 ? 0 : size);  // It refuses too few samples.
  return dictionary;
}

// What the column would take, as a share of what it takes now.
double estimate(const Column& column, const Sample& sample, int level, const CodecChoice& choice) {
  const ValueEncoder encoder(level, choice.planes, choice.dictionary.bytes());
  ByteBuffer out;
  double shares = 0;
  for (const auto frame : sample) {
    out.truncate(0);
    encoder.encode(frame, out);
    // A frame is picked in proportion to its size already, so each counts the same.
    shares += static_cast<double>(out.size()) / static_cast<double>(frame.size());
  }
  const std::uint64_t added_index = column.uniform() || is_text(column.dtype()) ? 4 * column.size() : 0;
  return shares / static_cast<double>(sample.size()) +
         static_cast<double>(choice.dictionary.size() + added_index) / static_cast<double>(column.bytes().size());
}

}  // namespace

std::optional<CodecChoice> choose_codec(const Column& column, int level) {
  const std::uint64_t total = column.bytes().size();
  const std::uint64_t mean_frame = std::min(total / (column.size() - column.absent_count()), kFrameSize);
  if (mean_frame < kSmallestMeanValue) return std::nullopt;
  const Sample sample = sample_frames(column, mean_frame, kMeasuredBytes, 0);

  CodecChoice best;
  double best_share = estimate(column, sample, level, best);
  const auto consider = [&](CodecChoice choice) {
    const double share = estimate(column, sample, level, choice);
    if (share >= best_share * kWorthAnotherStep) return;
    best = std::move(choice);
    best_share = share;
  };
  if (const auto width = static_cast<std::uint32_t>(dtype_info(column.dtype()).bits / 8); width > 1) consider({width});
  const std::uint64_t capacity = std::min(total / 64, kLargestDictionary);
  if (mean_frame <= kLargestDictionaryValue && capacity >= kSmallestDictionary) {
    const Sample training = sample_frames(column, mean_frame, std::min(kTrainingBytes, total / 2), 0.5);
    // Planes help to code values, but hide the runs of them that a dictionary would find.
    const std::uint32_t planes = best.planes;
    consider({1, train_dictionary(training, 1, capacity)});
    if (planes > 1) consider({planes, train_dictionary(training, planes, capacity)});
  }
  return best_share <= kWorthCompressing ? std::optional(std::move(best)) : std::nullopt;
}

}  // namespace stoker
