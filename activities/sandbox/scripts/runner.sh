# Runs inside a sandbox:  runner.sh VERB [KEY]
#
# The host puts each job in the inbox as KEY.job, a script that sets the job's options and defines `payload`.
# All else that belongs to a job is a file in the run folder that is named for its key.
inbox=${0%/*}
key=$2
cd "$HOLDFAST_RUN" || exit

tmux() {
  # The socket's path is relative because an absolute one may have at most 107 bytes.
  HOLDFAST_RUNNER=$inbox/runner.sh command "$HOLDFAST_TMUX" -u -S tmux.sock -f "$inbox/tmux.conf" "$@"
}

# sweep SIGNAL MARK: signals each process whose environment has the mark, wherever it has detached itself to.
sweep() {
  # Oldest first, or a parent would see its child die before it is warned itself.
  for found in $(grep -lsz "^$2\$" /proc/[0-9]*/environ | sort -t / -k 3n); do
    found=${found#/proc/}
    found=${found%/environ}
    [ "$found" = $$ ] || kill "-$1" "-$found" 2>/dev/null || kill "-$1" "$found" 2>/dev/null || :
  done
}

# Reaches those of a job's processes that have cleared their environment.
kill_group() {
  [ ! -e "$key.group" ] || { read -r group <"$key.group" && kill -KILL "-$group" 2>/dev/null; }
}

end_boot() {
  # All are stopped first, so that no runner sees its command die and records that as an exit.
  for signal in STOP KILL KILL; do sweep "$signal" "HOLDFAST_BOOT=$HOLDFAST_BOOT"; done
}

# The host takes a job for alive while this pipe has a writer. It gets its name only once it has one.
hold_pipe() {
  mkfifo "$key.pipe" && exec 9<>"$key.pipe" && mv "$key.pipe" "$key.alive" || exit
}

run_job() {
  job_mark=HOLDFAST_JOB=$HOLDFAST_BOOT/$key
  hold_pipe
  if [ -n "$limit" ]; then
    setsid sh "$0" limit "$key" "$limit" $$ 9>&- &
    timer=$!
  fi

  # Ctrl-C is for the command. Any other signal ends this runner too, and then no status is recorded.
  trap : INT QUIT
  (
    export "$job_mark"
    # Apart from this runner, which a script's `kill 0` would end. In a terminal it must stay in the foreground group.
    if [ -z "$terminal" ]; then
      read -r group _ </proc/self/stat && echo "$group" >"$key.group"
      set -- "$(command -v setsid)"
    fi
    payload "$@"
  ) 9>&-
  code=$?
  echo "$code" >"$key.ending"

  [ -z "$timer" ] || kill -KILL "$timer" "-$timer" 2>/dev/null
  [ ! -e "$key.late" ] || linger=
  [ -n "$linger" ] || { sweep KILL "$job_mark"; kill_group; }
  case $terminal$code in
    # A shutdown signals one process after another, and many apps answer it with exit 0. Wait for our turn.
    yes0 | 129 | 143) sleep 0.5 || exit ;;
    0 | 1) [ -z "$agent" ] || sleep 0.5 || exit ;;
  esac
  mv "$key.ending" "$key.exit"
  [ -n "$linger" ] || kill -KILL 0
}

# Appends what comes to the log, 4 MiB at most in a round, and cuts a long log to its end. No worker need run for that.
keep_log() {
  while :; do
    case $(LC_ALL=C dd bs=4096 count=1024 2>&1 >>"$key.log") in
      "0+0 "*) return ;;
      *"records in"*) ;;
      *) exec cat >>"$key.log" ;;
    esac
    [ "$(wc -c <"$key.log")" -gt 8388608 ] || continue
    # The line that the cut runs through is dropped: half a secret would not be scrubbed.
    tail -c 1048576 "$key.log" | tail -n +2 >"$key.tail"
    cat "$key.tail" >"$key.log"
    rm "$key.tail"
  done
}

case $1 in
  serve)
    hold_pipe
    : >"$key.ready"
    while read -r verb key; do setsid -f sh "$0" "$verb" "$key" </dev/null 9>&-; done
    exec 9>&-
    end_boot
    ;;
  start)
    # The host repeats an order until it sees the job. Creating the log is what only one of them can do.
    (set -C && : >"$key.log") 2>/dev/null || exit 0
    exec >>"$key.log" 2>&1
    . "$inbox/$key.job"
    if [ -z "$terminal" ]; then
      run_job
    elif ! tmux new-session -d -s "$key" -x 200 -y 50 /bin/sh "$0" pane "$key" \; \
      pipe-pane -t "=$key:" "exec /bin/sh \"\$HOLDFAST_RUNNER\" log $key"; then
      hold_pipe
      echo 126 >"$key.exit"
    fi
    ;;
  pane)
    # As on a full disk. No message could reach an agent whose pane is not on record, so the job is lost at once.
    echo "$TMUX_PANE" >"$key.pane" || { hold_pipe; exit; }
    . "$inbox/$key.job"
    # Room on the disk for what the agent reports, so that the end of a turn is told also when the disk is full.
    fallocate -n -l 256K "$key.status" 2>/dev/null
    run_job
    ;;
  limit)
    # Unlike `timeout`, `sleep` does not count the time that the machine was suspended.
    sleep "$3" || exit
    : >"$key.late"
    sweep TERM "HOLDFAST_JOB=$HOLDFAST_BOOT/$key"
    sleep 2
    sweep KILL "HOLDFAST_JOB=$HOLDFAST_BOOT/$key"
    kill_group
    kill -KILL "-$4"
    ;;
  log) keep_log ;;
  kill) sweep KILL "HOLDFAST_JOB=$HOLDFAST_BOOT/$key" ;;
  warn) sweep TERM "HOLDFAST_JOB=$HOLDFAST_BOOT/.*" ;;
  end) end_boot ;;
  attach) tmux attach-session -t "=$key" ;;
  # Wrapped lines are joined, also across the top edge, so that a secret in them is whole when it is looked for.
  screen) tmux capture-pane -p -J -S -200 -t "=$key:" ;;
esac
