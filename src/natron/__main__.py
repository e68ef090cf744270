"""`python -m natron`."""

from natron.cli.main import main

raise SystemExit(main())
