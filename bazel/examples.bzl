"""Lets tests run the C++ examples of the manual."""

load("@rules_cc//cc:defs.bzl", "cc_library")

_EXTRACT = """
awk -v outs="$(OUTS)" '
  BEGIN { count = split(outs, out) }
  /^```/ { inside = $$0 == "```cpp"; block += inside; next }
  inside && block <= count { print >out[block] }
  END { if (block != count) { print FILENAME " has " block " C++ blocks, not " count >"/dev/stderr"; exit 1 } }
' $<
"""

def cpp_examples(name, page, blocks):
    """A library that offers each C++ block of a Markdown page as "PACKAGE/NAME/BLOCK.inc", to include in a test.

    Args:
      name: the library's name.
      page: the Markdown file.
      blocks: a name for each of its blocks, in order.
    """
    files = ["%s/%s.inc" % (name, block) for block in blocks]
    native.genrule(name = name + "_blocks", srcs = [page], outs = files, cmd = _EXTRACT)
    cc_library(name = name, testonly = True, textual_hdrs = files, visibility = ["//tests:__subpackages__"])
