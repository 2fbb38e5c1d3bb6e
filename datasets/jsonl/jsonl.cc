#include "datasets/jsonl/jsonl.h"

#include <optional>
#include <utility>
#include <vector>

#include "datasets/format/context.h"
#include "datasets/format/number_text.h"
#include "datasets/format/records.h"
#include "datasets/io/decompress.h"
#include "datasets/json/json.h"
#include "stoker/interrupt.h"

namespace stoker {
namespace {

// Names the ways in which other JSON is usually mistaken for JSON Lines. `line` has no blanks around it.
void check_outline(std::string_view line) {
  if (line.front() == '[') {
    fail(ErrorCode::corrupt,
         "it starts a list, and each line must be an object. `jq -c '.[]'` converts a list of objects.");
  }
  if (line.front() != '{') {
    fail(ErrorCode::corrupt, "it starts with ", in_quotes(line.substr(0, 16)), ", and each line must be an object");
  }
  if (line == "{") fail(ErrorCode::corrupt, "the object goes on past its line. `jq -c .` puts each on one line.");
  if (line.ends_with("},")) fail(ErrorCode::corrupt, "not valid JSON: it ends with a comma");
}

// A chunk's worth of lines.
struct Lines {
  Records text;  // Each with its line end.
  std::int64_t first = 0;

  // Calls visit(line) for those that are not blank.
  template <typename Visit>
  void for_each(Visit visit) const {
    text.for_each("line ", first, [&](std::span<const std::byte> bytes) {
      const std::string_view line = trimmed(without_bom(as_text(bytes)));
      if (line.empty()) return;
      check_outline(line);
      visit(line);
    });
  }
};

class LineReader {
 public:
  explicit LineReader(const std::filesystem::path& path) : stream_(open_decompressed(path)) {
    const std::string_view head = stream_->peek(kWindow);
    if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF")) {
      fail(ErrorCode::unsupported, "the text is UTF-16. Save it as UTF-8.");
    }
    if (!head.contains('\n') && head.substr(0, head.size() - 1).contains('\r')) line_end_ = '\r';
  }

  // No lines at the end.
  Lines next() {
    Lines lines{{}, number_};
    for (; !lines.text.full() && read_line(lines.text.buffer()); ++number_) lines.text.end_record();
    return lines;
  }

  double progress() const { return stream_->progress(); }

 private:
  static constexpr std::size_t kWindow = std::size_t{64} << 10;

  bool read_line(ByteBuffer& buffer) {
    const std::size_t start = buffer.size();
    for (std::string_view text; !(text = stream_->buffered(1)).empty();) {
      const std::size_t end = text.find(line_end_);
      if (end != std::string_view::npos) text = text.substr(0, end + 1);
      if (buffer.size() - start + text.size() > kMaxDelimitedBytes) {
        fail(ErrorCode::limit, "line ", number_, ": it is longer than ", kMaxDelimitedBytes, " bytes");
      }
      buffer.append(bytes_of(text));
      stream_->skip(text.size());
      if (end != std::string_view::npos) break;
    }
    return buffer.size() > start;
  }

  std::unique_ptr<Stream> stream_;
  char line_end_ = '\n';
  std::int64_t number_ = 1;
};

class JsonlSource final : public Source {
 public:
  JsonlSource(const std::filesystem::path& path, json::Types types) : reader_(path), types_(std::move(types)) {}

  std::optional<Chunk> next() override {
    Lines lines = reader_.next();
    if (lines.text.size() == 0) return std::nullopt;
    const std::uint64_t bytes = lines.text.buffer().size();
    auto decode = [lines = std::move(lines), types = types_] {
      RowBuilder rows;
      json::Flattener flattener(types, rows);
      lines.for_each([&](std::string_view line) {
        flattener.add("", line);
        rows.end_row();
      });
      return rows.finish();
    };
    return Chunk{std::move(decode), bytes, reader_.progress()};
  }

  std::map<std::string, Metadata> field_metadata() const override { return json::field_metadata(types_); }

 private:
  LineReader reader_;
  json::Types types_;
};

Opener survey_lines(std::span<const std::filesystem::path> files, const SourceOptions& options, Survey survey) {
  json::Surveyor surveyor(options);
  survey_files(files, survey, [&](const std::filesystem::path& path, std::int64_t& budget) {
    LineReader reader(path);
    for (Lines lines; budget > 0 && (lines = reader.next()).text.size() > 0; poll_interrupt()) {
      lines.for_each([&](std::string_view line) { surveyor.observe("", line); });
      budget -= std::ssize(lines.text.buffer().bytes());
    }
  });
  return [types = in_context([&] { return surveyor.finish(); }, files.front())](const std::filesystem::path& path,
                                                                                const SourceOptions&) {
    return std::make_unique<JsonlSource>(path, types);
  };
}

bool starts_like_jsonl(std::string_view head) { return trimmed(without_bom(head)).starts_with("{\""); }

}  // namespace

Format jsonl_format() {
  return {
      .name = "jsonl",
      .extensions = {".jsonl", ".ndjson", ".jsonlines", ".json"},
      .starts_like = starts_like_jsonl,
      .survey = survey_lines,
      .sink = write_jsonl,
  };
}

}  // namespace stoker
