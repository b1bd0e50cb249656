"""`python -m vtbundle`, the same as the `vtbundle` command."""

from vtbundle.cli.main import main

raise SystemExit(main())
