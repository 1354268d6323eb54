# Finds out what a fixer has changed:  patch.sh before BASE COMMAND...  |  patch.sh print BASE
#
# This runs inside the fixer's sandbox, at the top of its checkout of the commit BASE. Only the files count, whatever
# the fixer has staged, committed or checked out. The host trusts nothing that this prints.
set -eu
BEFORE=refs/holdfast/before

# The user's settings must not change what counts as a change.
git() { LC_ALL=C GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 GIT_INDEX_FILE="$scratch/index" \
  command git -c 'safe.directory=*' -c core.excludesFile="$scratch/litter" "$@"; }

# Prints the tree of the files as they are now, without what tools leave in a repository that has no .gitignore.
snapshot() {
  printf '%s\n' __pycache__/ '*.py[co]' '*.egg-info/' '.*_cache/' .venv/ .tox/ .coverage node_modules/ .eslintcache \
    '*.orig' '*.rej' >"$scratch/litter"
  git read-tree "$base" && git add --all && git write-tree
}

verb=$1 base=$2
shift 2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if [ "$verb" = before ]; then
  # What the setup steps have changed is not the fixer's work, so it is noted once, before the fixer's first launch.
  if ! git rev-parse --quiet --verify $BEFORE >/dev/null 2>&1; then
    tree=$(snapshot) && git update-ref $BEFORE "$tree" || { echo "A fixer's sandbox needs a working git." >&2; exit 126; }
  fi
  rm -rf "$scratch"
  exec "$@"
fi

after=$(snapshot)
git read-tree "$base"
git diff-tree -r $BEFORE "$after" >"$scratch/changes"
sed -E 's/^:[0-7]+ ([0-7]+) [0-9a-f]+ ([0-9a-f]+) ./\1 \2/' "$scratch/changes" | git update-index --index-info
# A file that a setup step has created stays out, even if the fixer has changed it.
git diff-tree -r -z --name-only --diff-filter=A "$base" $BEFORE | git update-index --force-remove -z --stdin
git diff-index --cached --binary "$base" --
