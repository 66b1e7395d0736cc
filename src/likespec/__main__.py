"""Makes `python -m likespec` the same as `likespec`."""

import sys

from likespec.cli import main

if __name__ == "__main__":
    sys.exit(main())
