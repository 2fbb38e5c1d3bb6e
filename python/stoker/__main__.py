"""The `stoker` command."""

import sys

from stoker import _native


def main() -> int:
    return _native.run(sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
