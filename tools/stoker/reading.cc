// The commands that read rows: show and verify.
#include <algorithm>
#include <iostream>

#include "datasets/preview/contact_sheet.h"
#include "lib/storage/preamble.h"
#include "lib/tensor/message.h"
#include "stoker/interrupt.h"
#include "stoker/maintenance.h"
#include "tools/stoker/commands.h"
#include "tools/stoker/meter.h"
#include "tools/stoker/text.h"

namespace stoker::tool {
namespace {

constexpr std::size_t kCellWidth = 48;
// With more fields than this, each gets a line and each row a column.
constexpr std::size_t kMostFieldsAcross = 8;

std::string cell(const Tensor& value) {
  if (!value.defined()) return "-";
  const std::string printed = message(value);  // Such as `int32[2] {1, 2}`.
  const std::size_t brace = printed.find('{');
  const std::string elements = printed.substr(brace + 1, printed.size() - brace - 2);
  const bool scalar = value.shape().rank() == 0;
  if (scalar && value.dtype() == DType::bytes)
    return clipped(counted(value.bytes().size(), "byte") + ' ' + elements, kCellWidth);
  return clipped(scalar ? elements : message(value.shape(), " {", elements, '}'), kCellWidth);
}

std::vector<std::vector<std::string>> transposed(const std::vector<std::vector<std::string>>& lines) {
  std::vector<std::vector<std::string>> columns(lines.front().size());
  for (const std::vector<std::string>& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i) columns[i].push_back(line[i]);
  }
  return columns;
}

}  // namespace

void execute(Show command) {
  if (!command.selection.rows) command.selection.rows = {0, command.png.empty() ? 8 : 64};
  std::int64_t first = 0;
  const Dataset rows = command.selection.open(&first);
  if (!command.png.empty()) {
    const std::size_t fields = save_contact_sheet(rows, command.png).size();
    std::cout << message("Drew ", command.png, ": ", counted(rows.size(), "row"), " of ", counted(fields, "field"),
                         '\n');
    return;
  }
  std::vector<std::vector<std::string>> lines{{"row"}};
  for (const Field& field : rows.schema()) lines.front().push_back(printable(field.name));
  for (std::int64_t row = 0; row < rows.size(); ++row) {
    poll_interrupt();
    lines.push_back({std::to_string(first + row)});
    for (const Tensor& value : rows.view_row(row)) lines.back().push_back(cell(value));
  }
  const bool is_wide = rows.schema().size() > kMostFieldsAcross && rows.size() < std::ssize(rows.schema());
  is_wide ? print_table(transposed(lines), "") : print_table(lines, ">");
}

void execute(const Verify& command) {
  Meter meter("Verifying");
  const std::vector<Damage> damages = verify(command.dataset, [&](std::uint64_t done, std::uint64_t total) {
    meter.update(static_cast<double>(done) / static_cast<double>(std::max<std::uint64_t>(total, 1)), done);
  });
  meter.clear();
  for (const Damage& damage : damages) std::cerr << printable(damage.message) << '\n';
  if (!damages.empty()) {
    const bool opens = damages.front().file.filename() != kManifestName;
    fail(ErrorCode::corrupt, command.dataset, ": damaged in ", counted(damages.size(), "place"),
         opens ? ". `stoker pack --skip-damaged` copies the other rows to a new dataset." : "");
  }
  const DatasetInfo info = inspect(command.dataset);
  const std::string timing = meter.finish(info.stored_bytes);
  std::cout << message("Verified ", command.dataset, ": ", counted(info.rows, "row"), ", ",
                       counted(info.shards.size(), "shard"), ", ", size_text(info.stored_bytes), ", no damage, ",
                       timing, '\n');
}

}  // namespace stoker::tool
