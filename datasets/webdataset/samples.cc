#include "datasets/webdataset/samples.h"

#include <utility>

#include "datasets/format/context.h"
#include "datasets/format/file_names.h"
#include "datasets/format/format.h"
#include "datasets/io/decompress.h"
#include "datasets/io/file.h"

namespace stoker::webdataset {
namespace {

// An archive in no order shows itself long before this many.
constexpr std::size_t kMostCheckedKeys = std::size_t{1} << 14;

Content content_of(std::string_view field) {
  if (field.ends_with(".gz")) field.remove_suffix(3);
  field = field.substr(field.rfind('.') + 1);
  if (field == "txt") return Content::text;
  if (field == "cls") return Content::integer;
  if (field == "json") return Content::json;
  return field == "npy" ? Content::npy : Content::bytes;
}

// Nothing for a hidden file, one without an extension, and the archive's own notes, such as __meta__/a.txt.
std::optional<Member> member_named(std::string_view name) {
  const std::size_t base = name.rfind('/') + 1;
  const std::size_t dot = name.find('.', base);
  const std::string_view top = name.substr(0, name.find('/'));
  if (dot == base || dot >= name.size() - 1 || (top.size() >= 4 && top.starts_with("__") && top.ends_with("__"))) {
    return std::nullopt;
  }
  std::string field = lower_case(name.substr(dot + 1));
  const Content content = content_of(field);
  return Member{std::string(name.substr(0, dot)), std::move(field), content};
}

// A member's name may look like a compressor's header, so that comes first.
std::unique_ptr<Stream> open_tar(const std::filesystem::path& path) {
  std::unique_ptr<Stream> stream = open_file(path);
  if (stream->at_end()) fail(ErrorCode::corrupt, "the file is empty");
  return starts_like_tar(stream->peek(512)) ? std::move(stream) : decompressed(std::move(stream));
}

}  // namespace

SampleReader::SampleReader(const std::filesystem::path& path, SourceOptions options)
    : path_(path), options_(std::move(options)), archive_(ArchiveReader::tar(open_tar(path))) {
  coming_ = find_member();
}

Samples SampleReader::next() {
  Samples samples;
  while (coming_) {
    if (samples.members.empty() || samples.members.back().key != coming_->key) {
      if (samples.data.full()) break;
      note_key(coming_->key);
    }
    const Member& member = samples.members.emplace_back(std::move(*coming_));
    in_context([&] { read_member(member, samples.data.buffer()); }, "sample ", Quoted{member.key}, ", member ",
               Quoted{member.field});
    samples.data.end_record();
    coming_ = in_context([&] { return find_member(); }, "after sample ", Quoted{member.key});
  }
  return samples;
}

std::optional<Member> SampleReader::find_member() {
  while (const std::optional<ArchiveReader::Member> entry = archive_->next()) {
    std::optional<Member> member = member_named(entry->name);
    if (!member) {
      if (strays_++ == 0) first_stray_ = entry->name;
      continue;
    }
    member->wanted = is_wanted(options_, member->field);
    if (entry->is_link && member->wanted) {
      fail(ErrorCode::unsupported, "member ", in_quotes(entry->name),
           " is a link. Make the archive with tar --dereference --hard-dereference.");
    }
    return member;
  }
  if (strays_ > 0) {
    warn(message("left out ", in_quotes(first_stray_), strays_ > 1 ? message(" and ", strays_ - 1, " more") : "",
                 ", which no sample has: hidden files, notes and names without an extension"));
  }
  return std::nullopt;
}

void SampleReader::read_member(const Member& member, ByteBuffer& buffer) {
  if (!member.wanted) return;
  const std::uint64_t size = archive_->remaining().value_or(0);
  check_record_size(size);
  if (member.content == Content::bytes || !member.field.ends_with(".gz")) {
    return archive_->append_exactly(buffer, size, "the member");
  }
  const std::unique_ptr<Stream> content = inflated(open_memory(archive_->take(size, "the member")), Wrapper::gzip);
  content->append_to(buffer, kMaxDelimitedBytes);
  if (!content->at_end()) fail(ErrorCode::limit, "it inflates to more than ", kMaxDelimitedBytes, " bytes");
}

void SampleReader::note_key(const std::string& key) {
  if (!checks_keys_) return;
  const bool again = !keys_.insert(key).second;
  if (again) {
    warn(message("the members of sample ", in_quotes(key),
                 " do not follow each other, so they make several rows. Make the archive with tar --sort=name."));
  }
  checks_keys_ = !again && keys_.size() < kMostCheckedKeys;
}

void SampleReader::warn(const std::string& text) const {
  if (options_.warn) options_.warn(message(path_, ": ", text));
}

}  // namespace stoker::webdataset
