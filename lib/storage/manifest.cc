#include "lib/storage/manifest.h"

#include <fcntl.h>

#include <algorithm>

#include "lib/storage/digest.h"
#include "lib/storage/field_union.h"
#include "lib/storage/file.h"
#include "lib/storage/header_codec.h"
#include "lib/storage/mapping.h"
#include "lib/tensor/shared_bytes.h"
#include "stoker/limits.h"

namespace stoker {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_no_manifest(const fs::path& folder) {
  const fs::file_type type = type_of(folder);
  if (type == fs::file_type::not_found) fail(ErrorCode::not_found, folder, ": no such dataset: the folder is missing");
  if (type != fs::file_type::directory) {
    fail(ErrorCode::corrupt, folder, ": not a Stoker dataset, which is a folder. Make one with `stoker pack`.");
  }
  const std::set<std::string> names = list_folder(folder);
  if (names.contains(std::string(kJournalName))) {
    fail(ErrorCode::not_found, folder, ": no dataset yet: its writer is still running, or stopped before it committed");
  }
  if (std::ranges::any_of(names, is_shard_name)) fail_manifest_lost(folder);
  fail(ErrorCode::not_found, folder, ": not a Stoker dataset: there is no ", kManifestName);
}

Manifest decode(const fs::path& path, const format::Manifest& header) {
  Manifest manifest;
  manifest.metadata = decode_metadata(header.metadata());
  for (const auto& entry : header.fields()) {
    if (manifest.schema.find(entry.field().name())) fail_damaged(path, "a field comes twice");
    manifest.schema.add(decode_field(path, entry.field()));
    manifest.totals.push_back(
        {0, entry.value_bytes(), entry.stored_bytes(), {entry.encodings().begin(), entry.encodings().end()}});
  }
  for (const auto& shard : header.shards()) {
    if (shard.rows() == 0 || shard.rows() > static_cast<std::uint64_t>(kMaxRows - manifest.rows)) {
      fail_damaged(path, "a shard's row count is out of range");
    }
    manifest.shards.push_back(
        {static_cast<std::int64_t>(shard.rows()), shard.file_size(), {shard.id_low(), shard.id_high()}});
    manifest.rows += manifest.shards.back().rows;
  }
  for (const auto& commit : header.commits()) {
    if (commit.digests_size() > header.fields_size()) fail_damaged(path, "a commit has more digests than fields");
    if (commit.rows() > static_cast<std::uint64_t>(manifest.rows) ||
        (!manifest.commits.empty() && static_cast<std::int64_t>(commit.rows()) <= manifest.commits.back().rows)) {
      fail_damaged(path, "the commits' row counts do not rise to that of the shards");
    }
    manifest.commits.push_back(
        {static_cast<std::int64_t>(commit.rows()), {commit.digests().begin(), commit.digests().end()}});
  }
  if (manifest.commits.empty() || manifest.commits.back().rows != manifest.rows ||
      manifest.commits.back().digests.size() != manifest.schema.size()) {
    fail_damaged(path, "the last commit does not cover the shards and fields");
  }
  const std::vector<std::uint64_t>& digests = manifest.commits.back().digests;
  for (std::size_t i = 0; i < digests.size(); ++i) manifest.totals[i].digest = digests[i];
  return manifest;
}

// `read` gives the bytes at an offset. What is not a manifest may be of any size, so the preamble comes first.
Manifest read_manifest(const fs::path& path, std::uint64_t size, const auto& read) {
  const Preamble preamble = decode_preamble(kManifestMagic, path, bytes_of(read(0, kPreambleSize)), size);
  if (preamble.header_offset != kPreambleSize) fail_damaged(path, "the header does not fit the file");
  const auto header = read(kPreambleSize, preamble.header_size);
  return decode(path,
                parse_header<format::Manifest>(path, preamble, bytes_of(header), format::Manifest::kFieldsFieldNumber));
}

Manifest describe_lone_shard(const fs::path& path) {
  Manifest manifest;
  manifest.is_lone_shard = true;
  manifest.adopt_shard(path, read_shard_header(path, Mapping(path).bytes()));
  manifest.record_commit();
  return manifest;
}

}  // namespace

std::string ordinal_name(std::size_t ordinal) {
  const std::string digits = std::to_string(ordinal);
  return std::string(5 - std::min<std::size_t>(digits.size(), 5), '0') + digits;
}

std::string shard_name(std::size_t ordinal, const ShardEntry& shard) {
  return ordinal_name(ordinal) + '-' + hex(shard.id.low) + ".shard";
}

bool is_shard_name(std::string_view name) {
  const std::size_t dash = name.find_first_not_of("0123456789");
  if (dash < 5 || dash == std::string_view::npos || name[dash] != '-') return false;
  name.remove_prefix(dash + 1);
  return name.find_first_not_of("0123456789abcdef") == 16 && name.substr(16) == ".shard";
}

std::set<std::string> list_folder(const fs::path& folder) {
  std::set<std::string> names;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    names.insert(entry->path().filename());
  }
  if (error) fail(ErrorCode::io, folder, ": cannot list the folder: ", error.message());
  return names;
}

std::vector<std::string> list_shards(const fs::path& folder) {
  std::vector<std::string> names;
  std::ranges::copy_if(list_folder(folder), std::back_inserter(names), is_shard_name);
  std::ranges::stable_sort(names, {}, &std::string::size);  // Ordinals outgrow their five digits.
  return names;
}

void fail_manifest_lost(const fs::path& folder) {
  fail(ErrorCode::corrupt, folder, ": there are shards, but ", kManifestName,
       " is missing. Restore it from a copy, or rebuild it with `stoker repair`.");
}

fs::path Manifest::shard_path(const fs::path& folder, std::size_t ordinal) const {
  return is_lone_shard ? folder : folder / shard_name(ordinal, shards[ordinal]);
}

Manifest Manifest::read(const fs::path& folder) {
  if (folder.extension() == ".shard" && type_of(folder) == fs::file_type::regular) return describe_lone_shard(folder);
  const fs::path path = folder / kManifestName;
  const fs::file_type type = type_of(path);
  if (type == fs::file_type::not_found) fail_no_manifest(folder);
  if (type != fs::file_type::regular) fail_damaged(path, "not a Stoker manifest");
  const File file(path, O_RDONLY);
  return read_manifest(path, file.size(), [&](std::uint64_t at, std::size_t size) { return file.read(at, size); });
}

Manifest Manifest::parse(const fs::path& path, std::string_view bytes) {
  return read_manifest(path, bytes.size(), [&](std::size_t at, std::size_t size) { return bytes.substr(at, size); });
}

std::string Manifest::encode(const fs::path& path) const {
  format::Manifest header;
  for (std::size_t i = 0; i < schema.size(); ++i) {
    auto& entry = *header.add_fields();
    encode_field(schema[i], *entry.mutable_field());
    entry.set_value_bytes(totals[i].value_bytes);
    entry.set_stored_bytes(totals[i].stored_bytes);
    for (const std::string& encoding : totals[i].encodings) entry.add_encodings(encoding);
  }
  for (const ShardEntry& shard : shards) {
    auto& entry = *header.add_shards();
    entry.set_rows(shard.rows);
    entry.set_file_size(shard.file_size);
    entry.set_id_low(shard.id.low);
    entry.set_id_high(shard.id.high);
  }
  for (const Commit& commit : commits) {
    auto& entry = *header.add_commits();
    entry.set_rows(commit.rows);
    entry.mutable_digests()->Add(commit.digests.begin(), commit.digests.end());
  }
  encode_metadata(metadata, *header.mutable_metadata());
  const std::string bytes = serialize_header(path, header);
  const auto preamble = encode_preamble(kManifestMagic, {kPreambleSize, bytes.size(), hash128(bytes_of(bytes))});
  return std::string(as_text(preamble)) + bytes;
}

void Manifest::widen_schema(const fs::path& path, const Schema& fields, std::int64_t added) {
  if (added > kMaxRows - rows) fail(ErrorCode::limit, path, ": a dataset may have at most ", kMaxRows, " rows");
  for (Field field : Schema(schema)) {
    if (const auto index = fields.find(field.name)) {
      const Field& other = fields[*index];
      if (!same_kind(field, other)) {
        fail(ErrorCode::mismatch, path, ": field ", in_quotes(field.name), " is ", other.type(),
             ", but in the rows before it is ", field.type());
      }
      widen(field, other);
      join_metadata(field.metadata, other.metadata, message(path, ": field ", in_quotes(field.name)));
    } else if (added > 0) {
      field.optional = true;
    }
    schema.put(std::move(field));
  }
  for (Field field : fields) {
    field.optional = field.optional || rows > 0;
    if (!schema.find(field.name)) schema.add(std::move(field));
  }
  totals.resize(schema.size());
}

void Manifest::add_shard(const ShardHeader& shard) {
  totals.resize(schema.size());
  for (const ColumnHeader& column : shard.columns) {
    FieldTotals& field = totals[schema.index_of(column.field.name)];
    field.digest = join_digests(field.digest, rows, column.digest);
    field.value_bytes += column.value_bytes;
    field.stored_bytes += column.data.size + column.index.size + column.dictionary.size;
    field.encodings.insert(column.encoding());
  }
  shards.push_back(shard.entry);
  rows += shard.entry.rows;
}

void Manifest::adopt_shard(const fs::path& path, const ShardHeader& shard) {
  Schema fields;
  for (const ColumnHeader& column : shard.columns) fields.add(column.field);
  widen_schema(path, fields, shard.entry.rows);
  add_shard(shard);
}

void Manifest::record_commit() {
  totals.resize(schema.size());
  if (!commits.empty() && commits.back().rows == rows) commits.pop_back();
  commits.push_back({rows, {}});
  for (const FieldTotals& field : totals) commits.back().digests.push_back(field.digest);
}

}  // namespace stoker
