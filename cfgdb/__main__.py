"""`python -m cfgdb` is the `cfgdb` command."""

import sys

from cfgdb.clients.cli import main

if __name__ == "__main__":
    sys.exit(main())
