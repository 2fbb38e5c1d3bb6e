#include "lib/dataset/table.h"
#include "lib/tensor/message.h"
#include "stoker/dataset.h"

namespace stoker {
namespace {

// Fields of other tables, side by side: both `select` and `zip`.
class FieldsTable final : public Table {
 public:
  struct Source {
    std::shared_ptr<const Table> table;
    std::size_t field;
  };

  FieldsTable(std::int64_t size, Schema schema, Metadata metadata, std::vector<Source> sources)
      : Table(size, std::move(schema), std::move(metadata)), sources_(std::move(sources)) {}

  void locate_each(std::span<const std::int64_t> rows, std::span<const std::size_t> fields, std::span<Cells> out,
                   Pins& pins) const override {
    std::vector<std::size_t> theirs;
    for (std::size_t first = 0; first < fields.size(); first += theirs.size()) {
      const Table* table = sources_[fields[first]].table.get();
      theirs.clear();
      for (std::size_t i = first; i < fields.size() && sources_[fields[i]].table.get() == table; ++i) {
        theirs.push_back(sources_[fields[i]].field);
      }
      table->locate(rows, theirs, out.subspan(first, theirs.size()), pins);
    }
  }

  Cell locate_run(std::int64_t first, std::int64_t count, std::size_t field, Pins& pins) const override {
    return sources_[field].table->locate_run(first, count, sources_[field].field, pins);
  }
  bool has_slots(std::size_t field) const override { return sources_[field].table->has_slots(sources_[field].field); }
  Slot slot(std::int64_t row, std::size_t field, Pins& pins) const override {
    return sources_[field].table->slot(row, sources_[field].field, pins);
  }
  Runs find_runs(std::size_t field) const override {
    const RowArrays* theirs = sources_[field].table->arrays(sources_[field].field);
    return theirs != nullptr ? theirs->runs() : Runs();
  }
  Route route(std::size_t field) const override { return sources_[field].table->route(sources_[field].field); }
  std::vector<Origin> origins(std::size_t field) const override {
    return {{sources_[field].table.get(), sources_[field].field}};
  }

  std::uint64_t digest(std::size_t field, std::int64_t rows) const override {
    return sources_[field].table->digest(sources_[field].field, rows);
  }
  double mean_bytes(std::size_t field) const override {
    return sources_[field].table->mean_bytes(sources_[field].field);
  }

 private:
  std::vector<Source> sources_;
};

}  // namespace

Dataset Dataset::select(const std::vector<std::string>& fields) const {
  Schema chosen;
  std::vector<FieldsTable::Source> sources;
  for (const std::string& name : fields) {
    chosen.add(schema().at(name));
    sources.push_back({table_, schema().index_of(name)});
  }
  return Dataset(std::make_shared<FieldsTable>(size(), std::move(chosen), metadata(), std::move(sources)));
}

Dataset Dataset::zip(const std::vector<Dataset>& parts) {
  if (parts.empty()) fail(ErrorCode::invalid_argument, "there are no datasets to zip");
  Schema schema;
  Metadata metadata;
  std::vector<FieldsTable::Source> sources;
  for (const Dataset& part : parts) {
    if (part.size() != parts[0].size()) {
      fail(ErrorCode::mismatch, "cannot zip datasets of ", parts[0].size(), " and ", part.size(), " rows");
    }
    for (std::size_t i = 0; i < part.schema().size(); ++i) {
      const Field& field = part.schema()[i];
      if (schema.find(field.name)) {
        fail(ErrorCode::mismatch, "cannot zip two datasets that both have the field ", in_quotes(field.name),
             ". Select the other fields from one of them.");
      }
      schema.add(field);
      sources.push_back({part.table(), i});
    }
    metadata.insert(part.metadata().begin(), part.metadata().end());
  }
  return Dataset(
      std::make_shared<FieldsTable>(parts[0].size(), std::move(schema), std::move(metadata), std::move(sources)));
}

}  // namespace stoker
