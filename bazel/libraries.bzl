"""The one table of outside libraries. To add one, add a line and run `./dev format`."""

def _library(headers, pc = None, target = None, apt = None, conda = None, module = None):
    """Describes the installed copy of a library.

    Args:
      headers: paths under <prefix>/include. The first is a file, which tells whether a prefix has the library; pick
        one that changes with the version. The rest are the other top-level entries that belong to it.
      pc: its pkg-config name, if there is something to link.
      target: the name of its cc_library, if that is not the repository's name.
      apt: the Debian packages that ./dev installs for it.
      conda: or else the conda-forge package.
      module: its registry module, if MODULE.bazel depends on that.
    """
    return struct(headers = headers, pc = pc, target = target, apt = apt, conda = conda, module = module)

# Keep each entry on one line, which is how ./dev reads them.
LIBRARIES = {
    "boost.beast": _library(["boost/beast/version.hpp"], apt = "libboost-dev"),
    "boost.interprocess": _library(["boost/interprocess/file_mapping.hpp"], apt = "libboost-dev", module = "boost.interprocess"),
    "catch2": _library(["catch2/catch_version_macros.hpp"], pc = "catch2-with-main", target = "catch2_main", conda = "catch2=3.16.0"),
    "cli11": _library(["CLI/Version.hpp"], apt = "libcli11-dev"),
    "com_google_protobuf": _library(["google/protobuf/stubs/common.h", "absl", "utf8_validity.h"], pc = "protobuf", target = "protobuf", apt = "libprotobuf-dev protobuf-compiler", module = "protobuf"),
    "dlpack": _library(["dlpack/dlpack.h"], conda = "dlpack=1.3"),
    "fmt": _library(["fmt/core.h"], pc = "fmt", apt = "libfmt-dev"),
    "indicators": _library(["indicators/progress_bar.hpp"], conda = "indicators=2.3"),
    "isal": _library(["isa-l/igzip_lib.h", "isa-l.h"], pc = "libisal", apt = "libisal-dev"),
    "libarchive": _library(["archive.h", "archive_entry.h"], pc = "libarchive", apt = "libarchive-dev"),
    "lmdb": _library(["lmdb.h"], pc = "lmdb", apt = "liblmdb-dev"),
    "nlohmann_json": _library(["nlohmann/json.hpp"], target = "json", apt = "nlohmann-json3-dev"),
    "onetbb": _library(["oneapi/tbb/version.h", "tbb"], pc = "tbb", target = "tbb", apt = "libtbb-dev", module = "onetbb"),
    "simdjson": _library(["simdjson.h", "simdjson"], pc = "simdjson", apt = "libsimdjson-dev"),
    "stb": _library(["stb/stb_image_write.h"], apt = "libstb-dev"),
    "xxhash": _library(["xxhash.h"], apt = "libxxhash-dev", module = "xxhash"),
    "zstd": _library(["zstd.h", "zstd_errors.h", "zdict.h"], pc = "libzstd", apt = "libzstd-dev", module = "zstd"),
}
