#include "datasets/io/output_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <random>
#include <utility>

#include "lib/storage/file.h"
#include "lib/tensor/message.h"

namespace stoker {
namespace {

void check_vacant(const std::filesystem::path& path, bool overwrite) {
  std::error_code ignored;
  const std::filesystem::file_status status = std::filesystem::status(path, ignored);
  if (!exists(status)) return;
  if (!is_regular_file(status)) fail(ErrorCode::already_exists, path, ": this exists, and is not a regular file");
  if (!overwrite) fail(ErrorCode::already_exists, path, ": the file already exists. Pass --overwrite to replace it.");
}

}  // namespace

OutputFile::OutputFile(std::filesystem::path path, bool overwrite)
    : path_(std::move(path)),
      temporary_(path_.parent_path() / message(".stoker-", std::random_device()(), ".part")),
      overwrite_(overwrite),
      buffer_(kChunkBytes),
      file_(nullptr, std::fclose) {
  check_vacant(path_, overwrite_);
  const int descriptor = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, permissions_after(path_));
  if (descriptor >= 0) file_.reset(fdopen(descriptor, "w"));
  if (!file_) fail_system(path_, "create");
  std::setvbuf(file_.get(), buffer_.data(), _IOFBF, buffer_.size());
}

OutputFile::~OutputFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void OutputFile::write(std::span<const std::byte> bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, file_.get()) != 1) fail_system(path_, "write");
  size_ += bytes.size();
}

void OutputFile::sync() {
  if (std::fflush(file_.get()) != 0 || fsync(fileno(file_.get())) != 0) fail_system(path_, "write");
}

void OutputFile::publish() {
  check_vacant(path_, overwrite_);
  if (std::rename(temporary_.c_str(), path_.c_str()) != 0) fail_system(path_, "create");
  temporary_.clear();
}

}  // namespace stoker
