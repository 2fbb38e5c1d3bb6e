#include "lib/stages/layout_notes.h"

#include <string>

#include "lib/loader/batch_data.h"

namespace stoker::stages {
namespace {

struct Note {
  std::string field;
  Shape row;
  std::optional<Layout> layout;
  Blob earlier;  // Another note, or empty.
};

}  // namespace

void note_layout(Batch& batch, std::string_view field, const Shape& row, std::optional<Layout> layout) {
  Blob& notes = BatchData::to_change(batch).notes;
  notes = Blob::make<Note>(Note{std::string(field), row, layout, notes});
}

std::optional<Layout> noted_layout(const Batch& batch, std::string_view field, const Shape& row) {
  for (const Blob* link = &BatchData::of(batch).notes; !link->empty(); link = &link->get<Note>().earlier) {
    if (const Note& note = link->get<Note>(); note.field == field) return note.row == row ? note.layout : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace stoker::stages
