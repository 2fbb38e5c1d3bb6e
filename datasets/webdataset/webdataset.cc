#include "datasets/webdataset/webdataset.h"

#include <optional>
#include <utility>

#include "datasets/format/context.h"
#include "datasets/format/number_text.h"
#include "datasets/format/row_builder.h"
#include "datasets/json/json.h"
#include "datasets/numpy/numpy.h"
#include "datasets/webdataset/samples.h"
#include "stoker/interrupt.h"

namespace stoker {
namespace {

using webdataset::Content;
using webdataset::Member;
using webdataset::SampleReader;
using webdataset::Samples;

// Calls visit(member, data, whether it is the last of its sample).
template <typename Visit>
void for_each_member(const Samples& samples, Visit visit) {
  const std::vector<Member>& members = samples.members;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const bool last = i + 1 == members.size() || members[i + 1].key != members[i].key;
    in_context([&] { visit(members[i], as_text(samples.data[i]), last); }, "sample ", Quoted{members[i].key},
               ", member ", Quoted{members[i].field});
  }
}

void add_array(const std::string& field, std::string_view data, RowBuilder& rows) {
  for (const auto& [name, column] : read_whole(open_npy(open_memory({bytes_of(data), {}})))) {
    rows.set(rows.field(name.empty() ? field : field + '.' + name), column[0]);
  }
}

Columns decode(const Samples& samples, const json::Types& types) {
  RowBuilder rows;
  json::Flattener flattener(types, rows);
  const std::size_t key = rows.field("__key__");
  for_each_member(samples, [&](const Member& member, std::string_view data, bool last) {
    if (!member.wanted) {
      rows.field(member.field);
    } else if (member.content == Content::json) {
      flattener.add(member.field, data);
    } else if (member.content == Content::npy) {
      add_array(member.field, data, rows);
    } else if (member.content == Content::integer) {
      rows.set_scalar(rows.field(member.field), number_in<std::int64_t>(without_bom(data)));
    } else {
      rows.set_text(rows.field(member.field), member.content == Content::text ? DType::string : DType::bytes, data);
    }
    if (!last) return;
    rows.set_text(key, DType::string, member.key);
    rows.end_row();
  });
  return rows.finish();
}

class TarSource final : public Source {
 public:
  TarSource(const std::filesystem::path& path, const SourceOptions& options, json::Types types)
      : reader_(path, options), types_(std::move(types)) {}

  std::optional<Chunk> next() override {
    Samples samples = reader_.next();
    if (samples.members.empty()) return std::nullopt;
    const std::uint64_t bytes = samples.data.buffer().size() + samples.members.size() * sizeof(Member);
    return Chunk{[samples = std::move(samples), types = types_] { return decode(samples, types); }, bytes,
                 reader_.progress()};
  }

  std::map<std::string, Metadata> field_metadata() const override { return json::field_metadata(types_); }

 private:
  SampleReader reader_;
  json::Types types_;
};

Opener survey_samples(std::span<const std::filesystem::path> files, const SourceOptions& options, Survey survey) {
  json::Surveyor surveyor(options);
  SourceOptions quiet = options;
  quiet.warn = nullptr;
  survey_files(files, survey, [&](const std::filesystem::path& path, std::int64_t& budget) {
    SampleReader reader(path, quiet);
    for (Samples samples; budget > 0 && !(samples = reader.next()).members.empty(); poll_interrupt()) {
      for_each_member(samples, [&](const Member& member, std::string_view data, bool /*last*/) {
        if (member.wanted && member.content == Content::json) surveyor.observe(member.field, data);
        budget -= std::ssize(data) + 512;
      });
    }
  });
  return [types = in_context([&] { return surveyor.finish(); }, files.front())](const std::filesystem::path& path,
                                                                                const SourceOptions& own) {
    return std::make_unique<TarSource>(path, own, types);
  };
}

}  // namespace

Format webdataset_format() {
  return {
      .name = "webdataset",
      .extensions = {".tar", ".tgz", ".tbz2", ".txz", ".tzst"},
      .starts_like = starts_like_tar,
      .survey = survey_samples,
  };
}

}  // namespace stoker
