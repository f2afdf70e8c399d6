"""`python -m jaxrec`, for where the `jaxrec` script is not on the path."""

import sys

from jaxrec.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
