# Runs a boot's jobs, inside the sandbox:  runner.sh VERB [KEY]
#
# `serve` is the boot's main loop. It reads orders from the host, one "VERB KEY" on each line, and runs this script
# again for each. The host puts each job in the inbox as KEY.job, a script that sets the job's options and defines
# `payload`. A job's other files lie in the run folder and are named for its key: see job-state.ts.
inbox=${0%/*}
key=$2
cd "$HOLDFAST_RUN" || exit

tmux() {
  # The socket's path is relative because an absolute one may have at most 107 bytes.
  HOLDFAST_RUNNER=$inbox/runner.sh command "$HOLDFAST_TMUX" -u -S tmux.sock -f "$inbox/tmux.conf" "$@"
}

# sweep SIGNAL MARK: signals each process whose environment has the entry MARK, even one that has detached itself.
sweep() {
  # Oldest first. Otherwise a parent would see its child die before it gets the signal itself.
  for found in $(grep -lsz "^$2\$" /proc/[0-9]*/environ | sort -t / -k 3n); do
    found=${found#/proc/}
    found=${found%/environ}
    [ "$found" = $$ ] || kill "-$1" "-$found" 2>/dev/null || kill "-$1" "$found" 2>/dev/null || :
  done
}

# Kills the job's process group, which includes processes that have cleared their environment.
kill_group() {
  [ ! -e "$key.group" ] || { read -r group <"$key.group" && kill -KILL "-$group" 2>/dev/null; }
}

end_boot() {
  # Stop all processes first, so that no runner sees its command die and records that as an exit.
  for signal in STOP KILL KILL; do sweep "$signal" "HOLDFAST_BOOT=$HOLDFAST_BOOT"; done
}

# The host counts a job as alive while this pipe has a writer, so the pipe is renamed into place only once it has one.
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
    # Start the command in its own session, or its `kill 0` would end this runner. In a terminal, the command must stay
    # in the foreground process group.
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
  # Sweep twice: a process that is in the middle of an exec shows no environment, and one sweep can miss it.
  [ -n "$linger" ] || { sweep KILL "$job_mark"; kill_group; sweep KILL "$job_mark"; }
  case $terminal$code in
    # A shutdown signals one process after another, and many apps answer with exit 0. Wait a moment, so that the
    # shutdown kills this runner before it records that code.
    yes0 | yes129 | yes143 | 129 | 143) sleep 0.5 || exit ;;
    0 | 1) [ -z "$agent" ] || sleep 0.5 || exit ;;
  esac
  mv "$key.ending" "$key.exit"
  [ -n "$linger" ] || kill -KILL 0
}

# Appends standard input to the log, at most 4 MiB in a round, and cuts a long log to its end. This needs no worker.
keep_log() {
  while :; do
    case $(LC_ALL=C dd bs=4096 count=1024 2>&1 >>"$key.log") in
      "0+0 "*) return ;;
      *"records in"*) ;;
      *) exec cat >>"$key.log" ;;
    esac
    [ "$(wc -c <"$key.log")" -gt 8388608 ] || continue
    # The partial first line is dropped, since half a secret would not be scrubbed.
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
    # The host repeats an order until it sees the job. Only one of the repeats can create the log, and the others exit.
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
    # If the pane cannot be recorded, as on a full disk, no message could reach the agent. So the job is lost at once.
    echo "$TMUX_PANE" >"$key.pane" || { hold_pipe; exit; }
    . "$inbox/$key.job"
    # Reserve disk space for the agent's reports, so that the end of a turn is reported even when the disk is full.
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
  ping) : >"$key.pong" ;;
  kill) sweep KILL "HOLDFAST_JOB=$HOLDFAST_BOOT/$key" ;;
  warn) sweep TERM "HOLDFAST_JOB=$HOLDFAST_BOOT/.*" ;;
  end) end_boot ;;
  attach) tmux attach-session -t "=$key" ;;
  # Wrapped lines are joined, also across the top edge, so that a secret in them is whole when it is scrubbed.
  screen) tmux capture-pane -p -J -S -200 -t "=$key:" ;;
esac
