# Says what a built-in agent's hooks leave unsaid: that a person interrupted a turn, answered a dialog or opened a menu.
# It is sourced beside the app, whose pid is $$, by a shell that has defined `look`. That sets `state` to idle, working
# or needs-input where it can tell, and may read `said`, the last state in the status file, and `conversation`.
PATH=/usr/bin:/bin:$PATH
job=${HOLDFAST_STATUS_FILE%.status}
cd "${job%/*}" && exec 3<"$job.status" || exit

pane() { "$HOLDFAST_TERMINAL" -u -S tmux.sock display-message -p -t "=${job##*/}:" "$1"; }
screen() { "$HOLDFAST_TERMINAL" -u -S tmux.sock capture-pane -p -t "=${job##*/}:"; }
report() { printf '{"event":"%s"%s}\n' "$1" "${2:+,\"id\":\"$2\"}" >>"$job.status"; }

catch_up() {
  while read -r line <&3; do
    ticks=0
    case $line in
      *'"turn-start"'*) said=working in_turn=yes ;;
      *'"turn-end"'*) said=idle in_turn= ;;
      *'"needs-input"'*) said=needs-input ;;
      *'"ready"'*) [ "$said" = working ] || said=idle ;;
      *'"conversation"'*) conversation=${line%\"*} conversation=${conversation##*\"} ;;
    esac
  done
}

said= in_turn= conversation= state= ticks=0
while kill -0 $$; do
  catch_up
  # An app that has drawn nothing has not changed.
  if [ "$ticks" -gt 8 ] && [ watch.seen -nt "$job.log" ]; then
    sleep 0.5
    continue
  fi
  [ "$ticks" -le 8 ] || ticks=0
  echo >watch.seen
  before=$state state=
  look
  [ "$state" = "$before" ] && ticks=$((ticks + 1)) || ticks=1
  catch_up

  # Hooks and the screen each run ahead of the other, so only a difference that lasts is news.
  case $ticks:$said:$state in
    [1-9]::idle) report ready ;;
    [2-9]:idle:needs-input | [2-9]:working:needs-input | [89]::needs-input) report needs-input ;;
    [4-9]:needs-input:working) report turn-start ;;
    [4-9]:needs-input:idle | [4-9]:working:idle) if [ -n "$in_turn" ]; then report turn-end; else report ready; fi ;;
  esac
  sleep 0.2
done
