#include <lmdb.h>

#include <optional>
#include <utility>
#include <vector>

#include "datasets/caffe/caffe.h"
#include "datasets/caffe/caffe.pb.h"
#include "datasets/caffe/lmdb_guard.h"
#include "datasets/format/blocks.h"
#include "datasets/format/context.h"
#include "datasets/format/records.h"
#include "datasets/format/row_builder.h"
#include "datasets/io/file.h"
#include "datasets/io/listing.h"
#include "lib/interop/wire.h"
#include "lib/storage/mapping.h"

namespace stoker {
namespace {

constexpr std::string_view kDataFile = "data.mdb";

struct Entry {
  std::string_view key;
  std::string_view value;
};

void check(int status) {
  if (status != MDB_SUCCESS) fail(ErrorCode::corrupt, "LMDB cannot read it: ", mdb_strerror(status));
}

// A cursor over the main database. It takes no lock, so that it writes nothing beside the file.
class Database {
 public:
  explicit Database(const std::filesystem::path& file) {
    const SharedBytes bytes = map_file(file);
    check_lmdb_tree(bytes.bytes);
    check(mdb_env_create(&environment_.handle));
    check(mdb_env_set_mapsize(environment_.handle, bytes.bytes.size()));  // Caffe's own is a terabyte.
    check(mdb_env_open(environment_.handle, file.c_str(), MDB_RDONLY | MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOTLS, 0));
    check(mdb_txn_begin(environment_.handle, nullptr, MDB_RDONLY, &transaction_.handle));
    MDB_dbi main = 0;
    check(mdb_dbi_open(transaction_.handle, nullptr, 0, &main));
    check(mdb_stat(transaction_.handle, main, &status_));
    check(mdb_cursor_open(transaction_.handle, main, &cursor_.handle));
  }

  std::uint64_t size() const { return status_.ms_entries; }

  // Call it `size` times. What it points to lasts as long as the database.
  Entry next() const {
    MDB_val key{};
    MDB_val value{};
    check(mdb_cursor_get(cursor_.handle, &key, &value, MDB_NEXT));
    return {{static_cast<const char*>(key.mv_data), key.mv_size},
            {static_cast<const char*>(value.mv_data), value.mv_size}};
  }

 private:
  template <typename T, void (*Close)(T*)>
  struct Owned {
    Owned() = default;
    Owned(const Owned&) = delete;
    Owned& operator=(const Owned&) = delete;
    ~Owned() { Close(handle); }
    T* handle = nullptr;
  };

  Owned<MDB_env, mdb_env_close> environment_;
  Owned<MDB_txn, mdb_txn_abort> transaction_;
  Owned<MDB_cursor, mdb_cursor_close> cursor_;
  MDB_stat status_{};
};

void add_datum(const Entry& entry, caffe::Datum& datum, RowBuilder& rows) {
  interop::parse(entry.value, datum, "a Caffe Datum");
  const std::size_t data = rows.field("data");
  const std::span floats(datum.float_data().data(), datum.float_data_size());
  const Shape shape{datum.channels(), datum.height(), datum.width()};
  if (datum.encoded()) {
    rows.set_text(data, DType::bytes, datum.data());
  } else if (datum.data().empty() && floats.empty()) {
    fail(ErrorCode::corrupt, "it is not a Caffe Datum, or one without data");
  } else if (datum.data().empty()) {
    rows.set_values(data, shape, floats);
  } else {
    rows.set(data, DType::uint8, shape, bytes_of(datum.data()));
  }
  rows.set_scalar<std::int32_t>(rows.field("label"), datum.label());
  // Caffe passes over floats that stand beside bytes, but people keep further labels there.
  if (!datum.data().empty() && !floats.empty()) rows.set_values(rows.field("float_data"), {std::ssize(floats)}, floats);
  rows.set_text(rows.field("key"), DType::bytes, entry.key);
  rows.end_row();
}

class DatumSource final : public Source {
 public:
  explicit DatumSource(const std::filesystem::path& file) : database_(std::make_shared<Database>(file)) {}

  std::optional<Chunk> next() override {
    if (read_ == database_->size()) return std::nullopt;
    const std::uint64_t first = read_;
    std::vector<Entry> entries;
    std::uint64_t bytes = 0;
    for (; read_ < database_->size() && !is_full_chunk(bytes, entries.size()); ++read_) {
      bytes += entries.emplace_back(database_->next()).value.size();
    }
    auto decode = [database = database_, entries = std::move(entries), first] {
      RowBuilder rows;
      caffe::Datum datum;
      for (std::size_t i = 0; i < entries.size(); ++i) {
        in_context([&] { add_datum(entries[i], datum, rows); }, "record ", first + i, ", key ", Quoted{entries[i].key});
      }
      return rows.finish();
    };
    return Chunk{std::move(decode), bytes, share_of(read_, database_->size())};
  }

 private:
  std::shared_ptr<Database> database_;
  std::uint64_t read_ = 0;
};

std::filesystem::path database_of_lock(const std::filesystem::path& path) {
  if (path.filename() == "lock.mdb") return path.parent_path() / kDataFile;
  const std::string& name = path.native();
  const std::filesystem::path beside = name.ends_with("-lock") ? name.substr(0, name.rfind('-')) : "";
  return is_file(beside) && starts_like_lmdb(open_file(beside)->peek(512)) ? beside : "";
}

}  // namespace

Format lmdb_format() {
  return {
      .name = "lmdb",
      .extensions = {".mdb", ".lmdb"},
      .reads_folders = true,
      .recognizes = [](const std::filesystem::path& path) { return is_file(path / kDataFile); },
      .starts_like = starts_like_lmdb,
      .belongs_to = database_of_lock,
      .parts = [](const std::filesystem::path& folder) { return std::vector{folder / kDataFile}; },
      .open = [](const std::filesystem::path& path,
                 const SourceOptions&) { return std::make_unique<DatumSource>(path); },
  };
}

}  // namespace stoker
