// The commands that print either text or JSON: info and bench.
#include <fmt/ranges.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "datasets/nesting/nesting.h"
#include "lib/profile/graphviz.h"
#include "lib/tensor/message.h"
#include "stoker/maintenance.h"
#include "tools/bench/measure.h"
#include "tools/stoker/commands.h"
#include "tools/stoker/text.h"

namespace stoker::tool {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t kMetadataWidth = 100;

// In ASCII, so that no character of a user's can drive the terminal.
void print_json(const Json& json) { std::cout << json.dump(2, ' ', true) << '\n'; }

// A value that is not text is given by its size.
Json json_of(const Metadata& metadata) {
  nlohmann::json object = nlohmann::json::object();
  for (const auto& [name, value] : metadata) {
    object[is_utf8(name) ? name : printable(name)] =
        is_utf8(value) ? nlohmann::json(value) : nlohmann::json{{"bytes", value.size()}};
  }
  return object;
}

Json json_of(const DatasetInfo& info) {
  Json fields = Json::array();
  for (const FieldInfo& each : info.fields) {
    Json shape = Json::array();
    for (const std::int64_t dim : each.field.shape) shape.push_back(dim == kFree ? Json() : Json(dim));
    fields.push_back({{"name", each.field.name},
                      {"dtype", dtype_info(each.field.dtype).name},
                      {"shape", shape},
                      {"optional", each.field.optional},
                      {"bytes", each.bytes},
                      {"stored_bytes", each.stored_bytes},
                      {"encodings", each.encodings},
                      {"metadata", json_of(each.field.metadata)}});
  }
  return {{"rows", info.rows},
          {"shards", info.shards.size()},
          {"stored_bytes", info.stored_bytes},
          {"format_version", info.format_version},
          {"fingerprint", info.fingerprint},
          {"fields", fields},
          {"metadata", json_of(info.metadata)}};
}

void list_metadata(const std::string& prefix, const Metadata& metadata, std::vector<std::vector<std::string>>& lines) {
  for (const auto& [name, value] : metadata) {
    if (name == kNestedPathKey) continue;  // It would repeat each field's name.
    lines.push_back(
        {printable(prefix + name), is_utf8(value) ? clipped(value, kMetadataWidth) : counted(value.size(), "byte")});
  }
}

std::string rate_text(double rows_per_second) {
  return grouped(static_cast<std::uint64_t>(rows_per_second)) + " rows/s";
}

}  // namespace

void execute(const Info& command) {
  const DatasetInfo info = inspect(command.dataset);
  if (command.json) return print_json(json_of(info));
  std::cout << message(command.dataset, ": ", counted(info.rows, "row"), ", ", counted(info.shards.size(), "shard"),
                       ", ", size_text(info.stored_bytes), ", format ", info.format_version, ", fingerprint ",
                       info.fingerprint, "\n\n");
  std::vector<std::vector<std::string>> fields{{"field", "type", "values", "stored", "ratio", "encoding"}};
  std::vector<std::vector<std::string>> metadata{{"metadata", "value"}};
  list_metadata("", info.metadata, metadata);
  for (const FieldInfo& each : info.fields) {
    const double ratio = static_cast<double>(each.bytes) / static_cast<double>(each.stored_bytes);
    fields.push_back({printable(each.field.name), each.field.type(), size_text(each.bytes),
                      size_text(each.stored_bytes), each.stored_bytes == 0 ? "-" : fmt::format("{:.2f}", ratio),
                      printable(fmt::to_string(fmt::join(each.encodings, ", ")))});
    list_metadata(each.field.name + ": ", each.field.metadata, metadata);
  }
  print_table(fields, "<<>>>");
  if (metadata.size() == 1) return;
  std::cout << '\n';
  print_table(metadata, "");
}

void execute(const Bench& command) {
  if (!command.profile.empty()) check_profile_path(command.profile);
  const Measurement result = measure(command.dataset, command.options, command.cold);
  const Profile profile(result.costs);
  if (!command.profile.empty()) save_profile(profile, command.profile);
  const std::optional<double> limit = result.limit_rows_per_second;
  if (command.json) {
    return print_json({{"rows_per_second", result.rows_per_second},
                       {"bytes_per_second", result.bytes_per_second},
                       {"first_rows_per_second", result.first_rows_per_second},
                       {"limit", command.cold ? "disk" : "gather"},
                       {"limit_rows_per_second", limit ? Json(*limit) : Json()},
                       {"epochs", result.epochs},
                       {"threads", result.costs.threads},
                       {"batch_size", command.options.batch_size}});
  }
  const std::string limit_name = command.cold ? "disk limit" : "gather limit";
  const auto share = [&](double rate) {
    return limit > 0.0 ? fmt::format("{:.0f}% of the {}", 100 * rate / *limit, limit_name) : "";
  };
  std::cout << message(command.dataset, ": ", counted(result.epochs, "epoch"), ", batches of ",
                       command.options.batch_size, ", ", counted(result.costs.threads, "thread"), '\n');
  std::vector<std::vector<std::string>> lines{
      {"first epoch", rate_text(result.first_rows_per_second), "", share(result.first_rows_per_second)},
      {command.cold ? "cold epochs" : "steady epochs", rate_text(result.rows_per_second),
       size_text(result.bytes_per_second) + "/s", share(result.rows_per_second)}};
  if (limit) lines.push_back({limit_name, rate_text(*limit)});
  print_table(lines, "<>>");
  if (!command.profile.empty()) std::cout << '\n' << profile;
}

}  // namespace stoker::tool
