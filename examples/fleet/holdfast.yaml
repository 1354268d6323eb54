fleet: example

seats:
  notes:
    agent: ./agents/notes.yaml
    setup:
      - name: greet
        run: echo "setup ran" >> ~/setup.log

scans:
  lint:
    scanner: oxlint
    # Two of Holdfast's own dependencies, as `npm install` left them.
    repos: [../../node_modules/execa, ../../node_modules/tinyglobby]
