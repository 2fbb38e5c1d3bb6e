#include "datasets/io/archive_writer.h"

#include <archive.h>
#include <archive_entry.h>

#include <map>
#include <new>

#include "datasets/io/thread_locale.h"
#include "lib/tensor/message.h"

namespace stoker {

ArchiveWriter::ArchiveWriter(Output& output) : output_(output), archive_(archive_write_new()) {
  if (archive_ == nullptr) throw std::bad_alloc();
}

ArchiveWriter::~ArchiveWriter() {
  // Closing pads an unfinished member to its size, unless the output refuses.
  failure_ = std::make_exception_ptr(std::exception());
  archive_write_free(archive_);
}

std::unique_ptr<ArchiveWriter> ArchiveWriter::zip(Output& output) {
  std::unique_ptr<ArchiveWriter> writer(new ArchiveWriter(output));
  writer->check(archive_write_set_format_zip(writer->archive_));
  writer->check(archive_write_zip_set_compression_store(writer->archive_));
  writer->open();
  return writer;
}

std::unique_ptr<ArchiveWriter> ArchiveWriter::compress(Output& output, std::string_view extension) {
  static const std::map<std::string_view, const char*> filters = {
      {".gz", "gzip"}, {".gzip", "gzip"}, {".zst", "zstd"}, {".zstd", "zstd"},
      {".xz", "xz"},   {".bz2", "bzip2"}, {".lz4", "lz4"}};
  const auto filter = filters.find(extension);
  if (filter == filters.end()) fail(ErrorCode::unsupported, extension, " files can be read, but not written. Use .gz.");
  std::unique_ptr<ArchiveWriter> writer(new ArchiveWriter(output));
  archive* handle = writer->archive_;
  writer->check(archive_write_set_format_raw(handle));
  writer->check(archive_write_add_filter_by_name(handle, filter->second));
  if (extension.starts_with(".gz")) writer->check(archive_write_set_options(handle, "!timestamp"));
  writer->open();
  writer->start_member("data", std::nullopt);
  return writer;
}

void ArchiveWriter::open() {
  const auto pass_on = [](archive*, void* data, const void* block, std::size_t size) -> la_ssize_t {
    auto* self = static_cast<ArchiveWriter*>(data);
    try {
      if (!self->failure_) self->output_.write({static_cast<const std::byte*>(block), size});
    } catch (...) {
      self->failure_ = std::current_exception();
    }
    return self->failure_ ? la_ssize_t{ARCHIVE_FATAL} : static_cast<la_ssize_t>(size);
  };
  check(archive_write_set_bytes_per_block(archive_, 0));
  check(archive_write_open(archive_, this, nullptr, pass_on, nullptr));
}

void ArchiveWriter::start_member(const std::string& name, std::optional<std::uint64_t> size) {
  const ThreadLocale locale(true);
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
  if (!entry) throw std::bad_alloc();
  archive_entry_set_pathname(entry.get(), name.c_str());
  archive_entry_set_mode(entry.get(), AE_IFREG | 0644);
  if (size) archive_entry_set_size(entry.get(), static_cast<la_int64_t>(*size));
  check(archive_write_header(archive_, entry.get()));
}

void ArchiveWriter::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const la_ssize_t count = archive_write_data(archive_, bytes.data(), bytes.size());
    check(count == 0 ? ARCHIVE_FATAL : count);
    bytes = bytes.subspan(count);
  }
}

void ArchiveWriter::finish() { check(archive_write_close(archive_)); }

void ArchiveWriter::check(std::int64_t status) const {
  if (failure_) std::rethrow_exception(failure_);
  if (status >= 0) return;
  const char* cause = archive_error_string(archive_);
  fail(ErrorCode::io, "cannot write the archive", cause == nullptr ? "" : ": " + printable(cause));
}

}  // namespace stoker
