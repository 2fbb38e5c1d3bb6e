#include "tools/stoker/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <charconv>
#include <iostream>
#include <map>

#include "lib/tensor/message.h"
#include "stoker/limits.h"

namespace stoker::tool {
namespace {

constexpr const char* kVersion = "stoker 0.1.0";
constexpr int kBadUsage = 2;

using Parse = std::function<void(const std::string&)>;

// An option that takes one value each time it is given. An Error from `parse` is bad usage.
CLI::Option* option(CLI::App& app, const std::string& name, const std::string& type, const std::string& help,
                    const Parse& parse) {
  const auto parse_all = [name, parse](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) parse(value);
    } catch (const Error& error) {
      throw CLI::ValidationError(name, error.what());
    }
    return true;
  };
  return app.add_option(name, parse_all, help)->type_name(type);
}

CLI::Option* path_option(CLI::App& app, const std::string& name, const std::string& type, const std::string& help,
                         std::filesystem::path& path) {
  return option(app, name, type, help, [&path](const std::string& text) {
    if (text.empty()) fail(ErrorCode::invalid_argument, "the path is empty");
    if (text == "-") fail(ErrorCode::invalid_argument, "this needs a path, and cannot use standard input or output");
    path = text;
  });
}

std::int64_t integer(const std::string& text, std::int64_t least = std::numeric_limits<std::int64_t>::min(),
                     std::int64_t most = std::numeric_limits<std::int64_t>::max()) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail(ErrorCode::invalid_argument, in_quotes(text), " is not a whole number");
  }
  if (number < least) fail(ErrorCode::invalid_argument, "it must be at least ", least);
  if (number > most) fail(ErrorCode::invalid_argument, "it must be at most ", most);
  return number;
}

template <typename Value>
Value choice(const std::string& text, const std::map<std::string, Value>& choices) {
  if (const auto found = choices.find(CLI::detail::to_lower(text)); found != choices.end()) return found->second;
  fail(ErrorCode::invalid_argument, in_quotes(text), " is not one of ",
       CLI::detail::join(choices, [](const auto& each) { return each.first; }, ", "));
}

DType dtype(const std::string& text) {
  std::map<std::string, DType> dtypes;
  for (const DTypeInfo& info : all_dtypes()) dtypes.emplace(info.name, info.dtype);
  return choice(text, dtypes);
}

void add_format(CLI::App& app, const std::vector<std::string>& names, std::string& format) {
  std::map<std::string, std::string> choices;
  for (const std::string& name : names) choices.emplace(name, name);
  option(app, "--format", "NAME", "Where the name does not tell: " + CLI::detail::join(names, ", "),
         [choices, &format](const std::string& text) { format = choice(text, choices); });
}

void add_fields(CLI::App& app, std::vector<std::string>& fields) {
  option(app, "--fields", "A,B", "Only these fields", [&](const std::string& text) { fields.push_back(text); })
      ->delimiter(',')
      ->take_all();
}

void add_threads(CLI::App& app, int& threads) {
  option(app, "--threads", "N", "Threads to use (default: one for each usable core)",
         [&](const std::string& text) { threads = static_cast<int>(integer(text, 0, 1024)); });
}

void add_dataset(CLI::App& app, std::filesystem::path& dataset) {
  path_option(app, "DATASET", "", "A dataset's folder", dataset)->required();
}

void add_destination(CLI::App& app, std::filesystem::path& output, Mode& mode) {
  path_option(app, "-o,--output", "DATASET", "The folder to write", output)->required();
  CLI::Option* append = app.add_flag_callback("--append", [&] { mode = Mode::append; }, "Add to the dataset there");
  app.add_flag_callback("--overwrite", [&] { mode = Mode::overwrite; }, "Replace the dataset there")->excludes(append);
}

void add_selection(CLI::App& app, Selection& selection, const std::string& default_rows) {
  add_dataset(app, selection.dataset);
  add_fields(app, selection.fields);
  option(app, "--rows", "FIRST:END", "A row, or a range as in Python (default: " + default_rows + ")",
         [&](const std::string& text) {
           const auto bound = [](const std::string& part) {
             return part.empty() ? std::nullopt : std::optional(integer(part, -kMaxRows, kMaxRows));
           };
           const std::size_t colon = text.find(':');
           RowRange& rows = selection.rows.emplace(RowRange{bound(text.substr(0, colon))});
           if (colon != std::string::npos) rows.end = bound(text.substr(colon + 1));
           if (colon == std::string::npos && rows.first && rows.first != -1) rows.end = *rows.first + 1;
         });
}

void add_source_options(CLI::App& app, SourceOptions& source) {
  add_format(app, format_names(), source.format);
  add_fields(app, source.fields);
  option(app, "--cast", "FIELD=DTYPE", "Change a field's dtype; a value that does not fit is an error",
         [&](const std::string& text) {
           const std::size_t equals = text.rfind('=');
           if (equals == std::string::npos) fail(ErrorCode::invalid_argument, "write it as FIELD=DTYPE");
           source.cast[text.substr(0, equals)] = dtype(text.substr(equals + 1));
         })
      ->delimiter(',')
      ->take_all();
  app.add_flag("--one-row", source.one_row, "Keep each array whole, as one row");
  option(app, "--dtype", "DTYPE", "Raw tokens: their type",
         [&](const std::string& text) { source.dtype = dtype(text); });
  CLI::Option* eos = option(app, "--eos", "ID", "Tokens: end a row after each of these",
                            [&](const std::string& text) { source.eos = integer(text); });
  option(app, "--chunk", "N", "Tokens: how many make a row, without --eos (default: 2048)",
         [&](const std::string& text) { source.chunk = integer(text, 1); })
      ->excludes(eos);
  app.add_flag("--skip-damaged", source.skip_damaged, "Leave out the damaged rows of a Stoker dataset");
}

void describe(CLI::App& app, Pack& command) {
  WriterOptions& writer = command.options.writer;
  option(app, "SOURCE", "", "A file, folder or quoted pattern, perhaps as NAME=SOURCE",
         [&](const std::string& text) { command.inputs.push_back(Input::parse(text)); })
      ->required()
      ->expected(1, -1)
      ->allow_extra_args();
  add_destination(app, command.output, writer.mode);
  add_source_options(app, command.options.source);
  option(app, "--compress", "[FIELD=]CODEC", "none, zstd or zstd:LEVEL, for all fields or for one",
         [&](const std::string& text) {
           const std::size_t equals = text.rfind('=');
           (equals == std::string::npos ? writer.compress : writer.compress_fields[text.substr(0, equals)]) =
               Compression::parse(text.substr(equals + 1));
         })
      ->delimiter(',')
      ->take_all();
  option(app, "--shard-size", "SIZE", "Bytes of values in a shard (default: 64MiB)", [&](const std::string& text) {
    writer.shard_size = integer(text, 1);
  })->transform(CLI::AsSizeValue(true).description(""));
  add_threads(app, writer.threads);
  app.footer(R"(Sources under one name follow each other. Sources under different names stand side by side.

Examples:
  stoker pack image=train-images-idx3-ubyte.gz label=train-labels-idx1-ubyte.gz -o train
  stoker pack 'x=part-*.npy' -o embeddings --cast x=float16
  stoker pack tokens=corpus.bin --dtype uint16 --eos 50256 -o corpus --compress zstd
  stoker pack shards/*.tar -o photos --fields jpg,cls
  stoker pack weights.npz --one-row -o weights)");
}

void describe(CLI::App& app, Merge& command) {
  option(app, "PART", "", "Datasets, in order", [&](const std::string& text) { command.parts.emplace_back(text); })
      ->required()
      ->expected(1, -1)
      ->allow_extra_args();
  add_destination(app, command.output, command.mode);
  app.footer("Example:\n  stoker merge part-0 part-1 -o train");
}

void describe(CLI::App& app, Export& command) {
  add_selection(app, command.selection, "all");
  path_option(app, "-o,--output", "FILE", "The file to write", command.output)->required();
  add_format(app, export_format_names(), command.options.format);
  app.add_flag("--one-row", command.options.one_row, "Write the only row's arrays without a first dimension of 1");
  app.add_flag("--overwrite", command.options.overwrite, "Replace the file there");
  app.footer(
      "Examples:\n  stoker export train -o train.npz\n  stoker export chat -o chat.jsonl.gz --fields prompt,reply");
}

void describe(CLI::App& app, Info& command) {
  add_dataset(app, command.dataset);
  app.add_flag("--json", command.json, "Print JSON");
  app.footer("Example:\n  stoker info train");
}

void describe(CLI::App& app, Show& command) {
  add_selection(app, command.selection, "0:8, or 0:64 with --png");
  path_option(app, "--png", "FILE", "Draw the image-shaped fields on a contact sheet", command.png);
  app.footer("Examples:\n  stoker show train --rows 100:110\n  stoker show train --png sheet.png");
}

void describe(CLI::App& app, Verify& command) {
  add_dataset(app, command.dataset);
  app.footer("Example:\n  stoker verify train");
}

void describe(CLI::App& app, Repair& command) {
  add_dataset(app, command.dataset);
  app.footer("Example:\n  stoker repair train");
}

void describe(CLI::App& app, Bench& command) {
  LoaderOptions& options = command.options;
  add_dataset(app, command.dataset);
  option(app, "--batch-size", "N", "Rows in a batch (default: 256)",
         [&](const std::string& text) { options.batch_size = integer(text, 1); });
  option(app, "--shuffle", "ORDER", "global (the default), block or none", [&](const std::string& text) {
    options.shuffle =
        choice<Shuffle>(text, {{"global", Shuffle::global}, {"block", Shuffle::block}, {"none", Shuffle::none}});
  });
  option(app, "--collate", "HOW", "stack (the default) or views", [&](const std::string& text) {
    options.collate = choice<Collate>(text, {{"stack", Collate::stack}, {"views", Collate::views}});
  });
  add_threads(app, options.threads);
  app.add_flag("--cold", command.cold, "Drop the dataset's own pages from the cache first");
  app.add_flag("--json", command.json, "Print JSON");
  path_option(app, "--profile", "FILE", "Write the cost graph, as .pb, .dot or .svg", command.profile);
  app.footer("Examples:\n  stoker bench train\n  stoker bench train --cold --shuffle block --profile costs.svg");
}

template <typename Kind>
void add_command(CLI::App& app, const std::string& name, const std::string& help, Command& chosen) {
  const auto command = std::make_shared<Kind>();
  CLI::App* sub = app.add_subcommand(name, help)->group("Commands");
  describe(*sub, *command);
  sub->callback([command, &chosen] { chosen = *command; });
}

}  // namespace

std::variant<Command, int> parse_command_line(const std::vector<std::string>& args) {
  CLI::App app("Packs datasets into memory-mapped shards, looks into them and gives them back.", "stoker");
  Command chosen;
  app.set_version_flag("--version", kVersion);
  app.require_subcommand(0, 1);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  add_command<Pack>(app, "pack", "Make a dataset from files", chosen);
  add_command<Info>(app, "info", "Print a dataset's schema, sizes and metadata", chosen);
  add_command<Show>(app, "show", "Print rows, or draw their images", chosen);
  add_command<Verify>(app, "verify", "Check every byte of a dataset", chosen);
  add_command<Bench>(app, "bench", "Time the loader beside this machine's limit", chosen);
  add_command<Export>(app, "export", "Write a dataset as a file of another format", chosen);
  add_command<Merge>(app, "merge", "Join datasets without encoding them again", chosen);
  add_command<Repair>(app, "repair", "Rebuild a lost manifest from the shards", chosen);
  app.footer(R"(Examples:
  stoker pack image=images.npy label=labels.npy -o train
  stoker info train
  stoker pack --help)");
  try {
    std::vector<std::string> reversed(args.rbegin(), args.rend());
    app.parse(reversed);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const std::string command = app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name() + ' ';
    const bool is_unknown = command.empty() && !args.empty() && !args[0].starts_with('-');
    const std::string cause = is_unknown ? "there is no command " + in_quotes(args[0]) : printable(error.what());
    std::cerr << "stoker: " << cause << "\nSee `stoker " << command << "--help`.\n";
    return kBadUsage;
  }
  if (!app.get_subcommands().empty()) return chosen;
  std::cerr << app.help();
  return kBadUsage;
}

}  // namespace stoker::tool
