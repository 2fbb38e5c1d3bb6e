// The commands that write: pack, merge, export and repair.
#include <algorithm>
#include <csignal>
#include <iostream>
#include <iterator>

#include "datasets/patterns/file_order.h"
#include "datasets/patterns/patterns.h"
#include "lib/tensor/message.h"
#include "stoker/maintenance.h"
#include "tools/stoker/commands.h"
#include "tools/stoker/meter.h"
#include "tools/stoker/text.h"

namespace stoker::tool {
namespace {

void warn(const std::string& text) { std::cerr << "stoker: warning: " << printable(text) << '\n'; }

// The work is done by now. If this failed the command, a retry would append the same rows again.
void announce(const std::string& text) {
  const auto previous = std::signal(SIGPIPE, SIG_IGN);
  if (!(std::cout << text << '\n' << std::flush)) warn("the work is done, but standard output cannot be written");
  std::cout.clear();
  std::signal(SIGPIPE, previous);
}

OnProgress shown_on(Meter& meter) {
  return [&meter](const Progress& progress) { meter.update(progress.fraction, progress.bytes); };
}

// Such as "train: 60,000 rows, 2 fields, 1 shard, 45.0 MiB".
std::string summary(const std::filesystem::path& path) {
  const DatasetInfo info = inspect(path);
  return message(path, ": ", counted(info.rows, "row"), ", ", counted(info.fields.size(), "field"), ", ",
                 counted(info.shards.size(), "shard"), ", ", size_text(info.stored_bytes));
}

}  // namespace

void execute(Pack command) {
  Meter meter("Packing");
  PackOptions& options = command.options;
  options.source.threads = options.writer.threads;
  options.progress = shown_on(meter);
  options.source.warn = [&](const std::string& text) {
    meter.clear();
    warn(text);
  };
  const Progress done = pack(command.inputs, command.output, options);
  const std::string timing = meter.finish(done.bytes);
  const std::string verb =
      options.writer.mode == Mode::append ? "Appended " + counted(done.rows, "row") + " to " : "Packed ";
  announce(message(verb, summary(command.output), ", ", timing));
}

void execute(const Merge& command) {
  std::vector<Input> inputs;
  inputs.reserve(command.parts.size());
  for (const std::filesystem::path& part : command.parts) inputs.push_back({part});
  undo_shell_order(inputs);
  std::vector<std::filesystem::path> parts;
  for (const Input& input : inputs)
    std::ranges::move(match(input.path, {command.output, warn}), std::back_inserter(parts));
  merge(parts, command.output, command.mode);
  announce(message("Merged ", counted(parts.size(), "part"), " into ", summary(command.output)));
}

void execute(Export command) {
  Meter meter("Exporting");
  command.options.progress = shown_on(meter);
  const Progress done = export_dataset(command.selection.open(), command.output, command.options);
  const std::string timing = meter.finish(done.bytes);
  announce(
      message("Exported ", command.output, ": ", counted(done.rows, "row"), ", ", size_text(done.bytes), ", ", timing));
}

void execute(const Repair& command) {
  repair(command.dataset);
  announce("Repaired " + summary(command.dataset) +
           "\nCheck that count of rows. Metadata, such as the names of classes, was in the manifest and is gone.");
}

}  // namespace stoker::tool
