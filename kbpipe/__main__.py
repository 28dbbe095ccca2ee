import sys

from kbpipe.cli.main import main

sys.exit(main())
