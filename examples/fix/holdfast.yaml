fleet: example-fix

scans:
  lint:
    scanner: oxlint
    # The demo makes a git repository of a copy of this folder.
    repos: [./shop]
    fix:
      run: oxlint --fix # or, for example, agent: claude
      verify: node --test
