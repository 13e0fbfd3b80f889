import sys

from grayline.cli.main import main

sys.exit(main())
