#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "datasets/expand.h"
#include "datasets/read_ahead.h"

namespace stoker {

// What the sources of a whole run have shown so far.
struct Findings {
  struct Origin {
    DType dtype{};
    std::size_t rank = 0;
    std::filesystem::path file;
    const void* chain = nullptr;
  };

  std::map<std::string, Origin, std::less<>> fields;
  Metadata metadata;
  std::map<std::string, Metadata> field_metadata;
};

// The sources under one name, one after another, with their fields named, chosen and cast.
class Chain {
 public:
  struct Link {
    SourceFile file;
    bool lone = false;  // Whether it holds one array, which takes the chain's name.
  };

  // `options` and `helpers` must outlive it.
  Chain(std::string name, std::vector<Link> links, const SourceOptions& options, Survey survey, const Helpers& helpers,
        std::uint64_t budget);

  // Empty at the end.
  std::optional<Columns> next(Findings& findings);

  std::int64_t rows() const { return rows_; }
  double progress() const;
  // The source that the last block came from.
  const std::filesystem::path& current() const { return links_[std::min(link_, links_.size() - 1)].file.path; }
  // For a message, such as `a.npy` or `a.npy with 2 more`.
  std::string describe() const;

 private:
  std::string field_name(const Link& link, const std::string& column) const;
  std::unique_ptr<Source> open(std::size_t index) const;
  void check_types(const Columns& block, Findings& findings) const;
  void end_source(const ReadAhead::Piece& end, Findings& findings);

  std::string name_;
  std::vector<Link> links_;
  const SourceOptions& options_;
  SourceOptions source_options_;  // With the fields as the sources name them.
  std::map<const Format*, Opener> openers_;
  std::vector<double> ends_;  // Of each link, in bytes from the chain's start.

  std::size_t link_ = 0;
  double link_progress_ = 0;
  std::int64_t link_rows_ = 0;
  std::int64_t rows_ = 0;
  ReadAhead ahead_;  // Last, since its threads use the rest.
};

}  // namespace stoker
