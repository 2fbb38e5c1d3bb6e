#include "lib/dataset/table.h"
#include "lib/tensor/message.h"
#include "stoker/dataset.h"

namespace stoker {
namespace {

// Fields of other tables, side by side: both `select` and `zip`.
class FieldsTable final : public Table {
 public:
  struct Origin {
    std::shared_ptr<const Table> table;
    std::size_t field;
  };

  FieldsTable(std::int64_t size, Schema schema, Metadata metadata, std::vector<Origin> origins)
      : Table(size, std::move(schema), std::move(metadata)), origins_(std::move(origins)) {}

  void locate(std::span<const std::int64_t> rows, std::span<const std::size_t> fields, std::span<Cells> out,
              Pins& pins) const override {
    std::vector<std::size_t> theirs;
    for (std::size_t first = 0; first < fields.size(); first += theirs.size()) {
      const Table* table = origins_[fields[first]].table.get();
      theirs.clear();
      for (std::size_t i = first; i < fields.size() && origins_[fields[i]].table.get() == table; ++i) {
        theirs.push_back(origins_[fields[i]].field);
      }
      table->locate(rows, theirs, out.subspan(first, theirs.size()), pins);
    }
  }

  std::uint64_t digest(std::size_t field, std::int64_t rows) const override {
    return origins_[field].table->digest(origins_[field].field, rows);
  }
  double mean_bytes(std::size_t field) const override {
    return origins_[field].table->mean_bytes(origins_[field].field);
  }

 private:
  std::vector<Origin> origins_;
};

}  // namespace

Dataset Dataset::select(const std::vector<std::string>& fields) const {
  Schema chosen;
  std::vector<FieldsTable::Origin> origins;
  for (const std::string& name : fields) {
    chosen.add(schema().at(name));
    origins.push_back({table_, schema().index_of(name)});
  }
  return Dataset(std::make_shared<FieldsTable>(size(), std::move(chosen), metadata(), std::move(origins)));
}

Dataset Dataset::zip(const std::vector<Dataset>& parts) {
  if (parts.empty()) fail(ErrorCode::invalid_argument, "there are no datasets to zip");
  Schema schema;
  Metadata metadata;
  std::vector<FieldsTable::Origin> origins;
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
      origins.push_back({part.table(), i});
    }
    metadata.insert(part.metadata().begin(), part.metadata().end());
  }
  return Dataset(
      std::make_shared<FieldsTable>(parts[0].size(), std::move(schema), std::move(metadata), std::move(origins)));
}

}  // namespace stoker
