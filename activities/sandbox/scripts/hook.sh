# What a built-in agent's hooks run, with the app's JSON on standard input:  hook.sh STATUS_FILE EVENT...
# It prints nothing, since an app may show that to the model.
PATH=/usr/bin:/bin:$PATH
file=$1 lines=
shift
for event; do
  id=
  if [ "$event" = conversation ]; then
    id=$(grep -oE '"session_id": ?"[A-Za-z0-9._-]+"' | head -n 1)
    id=",\"id\":${id#*:}"
  fi
  lines="$lines{\"event\":\"$event\"$id}
"
done
printf %s "$lines" >>"$file"
# Some apps count a hook as failed if it leaves their input unread.
exec cat >/dev/null
