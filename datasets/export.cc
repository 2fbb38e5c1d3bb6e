#include <fmt/ranges.h>

#include <deque>
#include <memory>

#include "datasets/format/context.h"
#include "datasets/format/file_names.h"
#include "datasets/formats.h"
#include "datasets/io/archive_writer.h"
#include "datasets/io/output_file.h"
#include "datasets/recognize.h"
#include "lib/storage/file.h"
#include "lib/storage/manifest.h"
#include "lib/storage/preamble.h"
#include "stoker/interrupt.h"
#include "stoker/pack.h"

namespace stoker {
namespace {

class Files final : public Destination {
 public:
  Files(const std::filesystem::path& path, const ExportOptions& options, std::int64_t rows)
      : path_(path), options_(options), rows_(rows) {
    files_.emplace_back(path, options.overwrite);
    const std::string_view extension = compressor_extension(path);
    if (!extension.empty()) compressor_ = ArchiveWriter::compress(files_.front(), extension);
  }

  const std::filesystem::path& path() const override { return path_; }
  const ExportOptions& options() const override { return options_; }
  Output& file() override { return compressor_ ? *compressor_ : static_cast<Output&>(files_.front()); }
  Output& sibling(const std::filesystem::path& filename) override {
    return files_.emplace_back(path_.parent_path() / filename, options_.overwrite);
  }

  void advance(double fraction) override {
    poll_interrupt();
    if (options_.progress) options_.progress(progress(fraction));
  }

  // The main file gets its name last, so that whoever finds it finds the others.
  Progress publish() {
    if (compressor_) compressor_->finish();
    for (OutputFile& file : files_) file.sync();
    poll_interrupt();
    for (auto file = files_.rbegin(); file != files_.rend(); ++file) file->publish();
    sync_folder(std::filesystem::absolute(path_).parent_path());
    return progress(1);
  }

 private:
  Progress progress(double fraction) const {
    Progress progress{static_cast<std::int64_t>(fraction * static_cast<double>(rows_)), 0, fraction};
    for (const OutputFile& file : files_) progress.bytes += file.size();
    return progress;
  }

  const std::filesystem::path& path_;
  const ExportOptions& options_;
  std::int64_t rows_;
  std::deque<OutputFile> files_;
  std::unique_ptr<ArchiveWriter> compressor_;
};

const Format& sink_format(const std::filesystem::path& destination, const std::string& name) {
  for (const Format& format : all_formats()) {
    const bool meant = name.empty() ? &format == format_by_extension(destination) : format.name == name;
    if (meant && format.sink != nullptr) return format;
  }
  fail(ErrorCode::unsupported,
       name.empty() ? "the extension names no format that can be written" : "there is no writer for " + in_quotes(name),
       fmt::format(". Pass --format with one of {}.", fmt::join(export_format_names(), ", ")));
}

}  // namespace

std::vector<std::string> export_format_names() {
  std::vector<std::string> names;
  for (const Format& format : all_formats()) {
    if (format.sink != nullptr) names.emplace_back(format.name);
  }
  return names;
}

Progress export_dataset(const Dataset& dataset, const std::filesystem::path& destination,
                        const ExportOptions& options) {
  const auto write = [&] {
    const Format& format = sink_format(destination, options.format);
    if (destination.filename() == kManifestName || is_shard_name(destination.filename().native())) {
      fail(ErrorCode::invalid_argument, "this name is for a dataset's own files. Choose another.");
    }
    if (options.one_row && dataset.size() != 1) {
      fail(ErrorCode::mismatch, "--one-row needs a dataset of one row, and this has ", dataset.size());
    }
    Files files(destination, options, dataset.size());
    format.sink(dataset, files);
    return files.publish();
  };
  return in_context(write, destination);
}

}  // namespace stoker
