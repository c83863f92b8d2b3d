"""The `nearkin` command. It is the library's own, with this package's formats added."""

import os
import sys

from . import _core


def main() -> int:
    return _core.run_command([os.fsencode(word) for word in sys.argv])


if __name__ == "__main__":
    sys.exit(main())
