from deciban.cli import main

raise SystemExit(main())
