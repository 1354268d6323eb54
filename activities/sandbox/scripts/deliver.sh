# Types a message into an agent's terminal, inside its sandbox:
#   deliver.sh TMUX RUN_FOLDER AGENT_KEY TEXT_FILE OFFSET MODE PAUSE STASH_KEY DRAWS CLEAR_KEY
#
# OFFSET is how much of the agent's status file the workflow had seen. MODE is `confirm` where the agent will report
# the turn that the message starts, `steer` for a turn that already runs, `command` for a built-in agent's slash
# command, and otherwise `blind`. DRAWS is not empty for an app that is known to show what is typed.
# Exits 0 when it is submitted, 10 when nothing was submitted, and 11 when the agent died before it confirmed.
program=$1 agent=$3 text=$4 offset=$5 mode=$6 pause=$7 stash_key=$8 draws=$9 clear_key=${10}
cd "$2" && read -r pane <"$agent.pane" || exit 10

tmux() { command "$program" -u -S tmux.sock "$@"; }
alive() { [ ! -e "$agent.ending" ] && [ ! -e "$agent.exit" ]; }
# The last thing that the agent has reported since OFFSET. An argument names one more event to count.
news() {
  tail -c "+$((offset + 1))" "$agent.status" |
    grep -aoE "\"event\" *: *\"(turn-start|turn-end|needs-input|permission${1:+|$1})\"" |
    sed -n '$ { s/"$//; s/.*"//; s/permission/needs-input/; p; }'
}
# While someone scrolls back, keys would go to tmux and not to the app.
press_enter() { tmux copy-mode -q -t "$pane" \; send-keys -t "$pane" Enter; }
screen() { tmux capture-pane -p -t "$pane" \; display-message -p -t "$pane" '#{cursor_x} #{cursor_y} size=#{pane_width}x#{pane_height}'; }

# await_drawing BEFORE [LOOKS]: until the screen is not BEFORE. It fails where the agent dies or the looks run out first.
# A stalled app reads its keys late and all at once, so no fixed pause would do.
await_drawing() {
  last=$1 looks=0
  while alive && [ $((looks += 1)) != "$2" ]; do
    now=$(screen)
    # A resize, as when someone attaches, changes the screen without the app.
    [ "${now##*size=}" = "${last##*size=}" ] || last=$now
    [ "$now" = "$last" ] || return 0
    sleep 0.1
  done
  return 1
}

# Until the screen has stood still for 8 looks. One that never stands still has 30.
await_rest() {
  last= still=0 looks=0
  while alive && [ "$still" -lt 8 ] && [ $((looks += 1)) -le 30 ]; do
    now=$(screen)
    [ "$now" = "$last" ] && still=$((still + 1)) || still=0
    last=$now
    sleep 0.2
  done
}

# An app may leave a command that it does not know in its input box, where it would become a part of the next message.
# Fails unless the cursor shows on a row whose first word is the command's.
clear_unknown_command() {
  [ -n "$clear_key" ] || return 1
  read -r word _ <"$text"
  row=$(tmux display-message -p -t "$pane" '#{?cursor_flag,#{cursor_y},}')
  [ -n "$row" ] && row=$(tmux capture-pane -p -t "$pane" -S "$row" -E "$row") || return 1
  case ${row%%"$word"*} in "$row" | *[A-Za-z0-9]*) return 1 ;; esac
  tmux send-keys -t "$pane" -N $((2 * $(wc -l <"$text") + 1)) "$clear_key"
}

# A turn that has come and gone may have failed, and the workflow must hear of it first.
case $mode$(news) in
  *needs-input | confirmturn-* | steerturn-end) exit 10 ;;
esac
# Renews the room that runner.sh has reserved.
fallocate -n -o "$offset" -l 256K "$agent.status" 2>/dev/null
alive || exit 10
# Or the message would be sent as the end of a draft that a person has left in the input box.
if [ -n "$stash_key" ]; then
  before=$(screen)
  tmux copy-mode -q -t "$pane" \; send-keys -t "$pane" "$stash_key" || exit 10
  # The draft's going must not pass for the message's coming, nor hide it. With no draft, nothing is drawn.
  await_drawing "$before" 6
fi
[ -z "$draws" ] || before=$(screen)
# `send-keys` refuses long text and drops a final semicolon. A paste does neither.
tmux load-buffer -b message - \; copy-mode -q -t "$pane" \; paste-buffer -dpr -b message -t "$pane" <"$text" || exit 10

# Some apps take an Enter that follows a paste closely for a part of it.
[ -z "$draws" ] || await_drawing "$before"
sleep "$pause"
while alive && [ "$(news ready)" = needs-input ]; do sleep 0.2; done
alive || exit 10
offset=$(wc -c <"$agent.status")
[ "$mode" != command ] || before=$(screen)
press_enter || exit 10
if [ "$mode" = command ]; then
  await_drawing "$before" 30 || clear_unknown_command
  # An app that ended without an answer may not have read the command, unless it ended well, as on `/quit`.
  await_drawing "$before" || { sleep 0.2; grep -qsx 0 "$agent.ending" "$agent.exit" || exit 11; }
  # A command may open a menu, and the next message must not come before the word of that.
  await_rest
  ! clear_unknown_command || await_rest
fi
[ "$mode" = confirm ] || exit 0

# An app that hangs has read nothing, and what was typed dies with it. So only its own word ends this wait.
polls=0 interval=0.05
while [ -z "$(news)" ]; do
  alive || { [ -n "$(news)" ] && exit 0 || exit 11; }
  polls=$((polls + 1))
  case $polls in
    40 | 100) press_enter ;;
    200) interval=0.5 ;;
  esac
  sleep "$interval"
done
