# A lead that hands work to Codex and OpenCode workers, and asks a reviewer. It needs the commands claude, codex and
# opencode on the PATH, each logged in. Copy this file to the top of a git repository, commit it, and run:
#
#   holdfast up
#   holdfast send lead "Add a --json flag to the command, with tests and docs."
#   holdfast ps                # shows the lead's children, with their notes
#   git merge holdfast/lead    # once the lead has finished
fleet: example-team

defaults:
  permissions: bypass # each agent uses its tools without asking, in its own sandbox and clone

roles: # `up` starts none of these
  coder:
    agent: codex
    team: {} # gives the child `note`, `send` and `ask_human`
  tester:
    agent: opencode
    team: {}

seats:
  lead:
    agent: claude
    team: { spawn: [coder, tester], message: [reviewer], max_children: 3 }
    prompt: |
      You lead a team. Wait for a task, and split it into parts that touch different files. Commit whatever the parts
      share, then spawn a coder for each change and a tester for the tests, and end your turn. When a child replies,
      send the reviewer the name of its branch, and send the child any faults that the reviewer finds. Once a branch is
      good, merge it with the command in the child's reply, and stop that child. Last, run the tests and commit.
  reviewer:
    agent: claude
    prompt: |
      You review branches. Wait for a request, run `git fetch origin`, and reply with the faults that you find in
      origin/BRANCH, for the branch that the request names. Change no files.
