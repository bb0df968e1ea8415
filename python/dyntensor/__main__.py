"""Makes `python -m dyntensor` the `dyntensor` command."""

from dyntensor.cli import main

raise SystemExit(main())
