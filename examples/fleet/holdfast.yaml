fleet: example

seats:
  notes:
    agent: ./agents/notes.yaml
    setup:
      - name: greet
        run: echo "setup ran" >> ~/setup.log
