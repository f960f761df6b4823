import sys

from orthofit.cli import main

sys.exit(main())
