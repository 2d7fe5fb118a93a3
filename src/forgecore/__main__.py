from forgecore.cli import main

raise SystemExit(main())
