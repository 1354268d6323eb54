# Says what a built-in agent's hooks leave unsaid: that its turn is over, or that a person opened or closed a dialog.
# It is sourced beside the app, whose pid is $$, by a shell that has defined these:
#   look       sets `state` to idle, working or needs-input where it can tell. It may read `said`, the last state in
#              the status file, `in_turn`, `failed` and `conversation`, and may call `dismiss`.
#   seen       has the bridge end the turn, or say that it goes on.
#   stop_file  exists once the open turn's stop hook has run.
PATH=/usr/bin:/bin:$PATH
job=${HOLDFAST_STATUS_FILE%.status}
cd "${job%/*}" && exec 3<"$job.status" || exit

tmux() { "$HOLDFAST_TERMINAL" -u -S tmux.sock "$@"; }
pane() { tmux display-message -p -t "=${job##*/}:" "$1"; }
screen() { tmux capture-pane -p -t "=${job##*/}:"; }
report() { printf '{"event":"%s"%s}\n' "$1" "${2:+,\"id\":\"$2\"}" >>"$job.status"; }

# dismiss KEY: closes a dialog that no person need see. The key is pressed once, however long a stalled app shows it.
dismiss() {
  [ -n "$was_dismissing" ] || tmux copy-mode -q -t "=${job##*/}:" \; send-keys -t "=${job##*/}:" "$1"
  dismissing=yes state=working ticks=0
}

# A line is known by its beginning, since a reply can quote any other. A long one may be read in several parts.
catch_up() {
  while IFS= read -r part <&3 || { line=$line$part && false; }; do
    line=$line$part ticks=0
    case $line in
      '{"event":"turn-start"'*) said=working in_turn=yes failed= ;;
      '{"event":"turn-end"'*) said=idle in_turn= requests=0 ;;
      '{"event":"error"'*) failed=yes ;;
      '{"event":"needs-input"'*) said=needs-input ;;
      '{"event":"permission"'*) said=needs-input requests=$((requests + 1)) ;;
      '{"event":"permission-end"'*) requests=$((requests - 1)) ;;
      '{"event":"ready"'*) [ "$said" = working ] || said=idle ;;
      '{"event":"conversation"'*) conversation=${line%\"*} conversation=${conversation##*\"} ;;
    esac
    line=
  done
}

# tell WHAT: the bridge drops what was seen if a hook has reported more since.
tell() {
  size=$(wc -c <"$job.status")
  catch_up
  [ "$ticks" = 0 ] || seen "$1" "$size"
  ticks=0
}

said= in_turn= failed= conversation= state= line= dismissing= requests=0 ticks=0
while kill -0 $$; do
  catch_up
  # An app that has drawn nothing has not changed.
  if [ "$ticks" -gt 8 ] && [ watch.seen -nt "$job.log" ] && [ ! -e "$stop_file" ]; then
    sleep 0.5
    continue
  fi
  [ "$ticks" -le 8 ] || ticks=0
  echo >watch.seen
  before=$state state= was_dismissing=$dismissing dismissing= stopped=
  [ ! -e "$stop_file" ] || stopped=stopped
  look
  [ "$state" = "$before" ] && ticks=$((ticks + 1)) || ticks=1
  catch_up

  # Hooks and the screen each run ahead of the other, so only a difference that lasts is news.
  case $ticks:$said:$state:$stopped in
    [1-9]:*:idle:stopped | [1-9]:*::stopped | [4-9]:*:needs-input:stopped) tell rest ;;
    [1-9]::idle:*) report ready ;;
    [2-9]:idle:needs-input:* | [2-9]:working:needs-input: | [89]::needs-input:*) report needs-input ;;
    [4-9]:needs-input:working:*) [ -z "$in_turn" ] || [ "$requests" != 0 ] || tell work ;;
    [4-9]:needs-input:idle:* | [4-9]:working:idle:*) if [ -n "$in_turn" ]; then tell rest; else report ready; fi ;;
  esac
  sleep 0.2
done
