"""`python -m vgsd_core` is the `vgsd` command, which is how torchrun starts it."""

import sys

from vgsd_core.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
