format: 2
name: notes
maintainer: Holdfast
limits: [has no model and only repeats what it was told]
command: bin/notes
session:
  id_pattern: "^[a-f0-9-]{36}$"
  start: [bin/notes, start, "{session_id}"]
  resume: [bin/notes, resume, "{session_id}"]
  exists: [bin/notes, exists, "{session_id}"]
status: [ready, conversation, turns]
