# Git operations on a seat's private clone:  clone.sh VERB ARGUMENT...  The verbs are listed at the end.
#
# This runs inside a sandbox, at the top of the clone, since the seat can write the clone's config and hooks.
set -u
export LC_ALL=C GIT_OPTIONAL_LOCKS=0

commit_of() { git rev-parse --quiet --verify "$1^{commit}"; }

# Prints options that exclude from `--remotes` the branches pushed to the stand-in for origin: they exist only here.
not_pushed() {
  git --git-dir=.git/holdfast/pushed for-each-ref --format='%(refname:strip=2)' refs/heads 2>/dev/null |
    while read -r name; do [ -f ".git/holdfast/pushed/refs/heads/$name" ] && echo "--exclude=origin/$name"; done
}

# Whether a branch has commits that this seat did not get from anyone else.
has_work() {
  exported=origin/$(git config holdfast.exported)
  [ -n "$(git rev-list --max-count=1 "$1" --not $(not_pushed) --exclude="$exported" --exclude="$exported@*" --remotes \
    --glob=refs/holdfast -- 2>/dev/null)" ]
}

# Prints the commit to export: the tip of the branch that the seat works on. Agents create and rename branches, so this
# is the checked-out branch if it has the seat's work. Otherwise, as after a look at `main`, it is the last that had.
tip() {
  last=.git/holdfast-branch
  # A rebase or a bisection goes through commits that are not meant to be seen.
  if ! [ -e .git/rebase-merge -o -e .git/rebase-apply -o -e .git/BISECT_START ] && has_work HEAD; then
    name=$(git symbolic-ref --quiet HEAD) && echo "$name" >$last
    commit_of HEAD
    return
  fi
  for name in $(cat $last 2>/dev/null) "refs/heads/$(git config holdfast.branch)"; do commit_of "$name" && return; done
  for name in $(git for-each-ref --sort=-committerdate --format='%(refname)' refs/heads); do
    has_work "$name" && commit_of "$name" && return
  done
  commit_of HEAD
}

# Prints, as ^ID, those of the objects named on standard input that this repository has.
exclusions() { git cat-file --batch-check='^%(objectname)' | grep '^\^'; }

pack_revisions() { git pack-objects --quiet --revs --delta-base-offset --stdout; }

is_dirty() { git status --porcelain --untracked-files=normal --ignore-submodules=none 2>/dev/null | grep -q .; }

# Prints the ids of the Git LFS files that the revisions on standard input point to. The arguments go to rev-list.
lfs_ids() {
  git rev-list --objects --no-object-names --filter=blob:limit=1024 --missing=allow-any "$@" --stdin |
    git cat-file --batch | sed -n 's/^oid sha256:\([0-9a-f]\{64\}\)$/\1/p'
}

# Prints the tip on a line, and then a pack of what it adds to the objects that are named on standard input.
# With an argument, the line also has the words that a child's parent is told about.
pack() {
  git rev-parse --git-dir >/dev/null || exit
  tip=$(tip) || exit 0
  echo "$tip" $([ $# = 0 ] || describe_work "$tip")
  { echo "$tip"; exclusions; } | pack_revisions
}

describe_work() {
  [ -n "$(git rev-list --max-count=1 "$1" --not --glob=refs/holdfast)" ] || echo idle
  ! is_dirty || echo dirty
  [ ! -e .gitmodules ] || ! count_submodules </dev/null | grep -q '^0 [1-9]' || echo inner
}

# The pre-receive hook of the stand-in for the user's repository. It accepts only a push that will reach the user.
check_push() {
  unset GIT_DIR GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES GIT_QUARANTINE_PATH
  tip=$(cd ../../.. && tip)
  exported=$(cd ../../.. && git config holdfast.exported)
  while read -r _ new name; do
    case $name in
      "refs/heads/$exported") ;;
      refs/heads/*) ! cut -d ' ' -f 2 packed-refs | grep -Fqx "$name" || new= ;;
      *) new= ;;
    esac
    [ "$new" = "$tip" ] && continue
    echo "origin is the user's own repository, and $name cannot be pushed to it."
    echo "No push is needed: after each turn, the branch that you have checked out reaches the user as $exported."
    exit 1
  done
  echo "After each turn, the branch that you have checked out reaches the user as $exported."
}

# Prints lines of three counts: uncommitted changes, commits that are nowhere else, and stashes. They cover the
# repository, its worktrees and its submodules. Standard input has, as ^ID, the commits that the user has.
# A worktree that this sandbox cannot see, as in the boot's /tmp, gets the line `elsewhere`.
count() {
  count_commits --stdin --not $(not_pushed)
  git worktree list --porcelain | while read -r key tree; do
    [ "$key" = worktree ] || continue
    [ -e "$tree/.git" ] || { echo elsewhere; continue; }
    changes=$(git -C "$tree" status --porcelain --untracked-files=normal --ignore-submodules=none) || echo unreadable
    echo "$(printf %s "$changes" | grep -c '')" 0 0
    (cd "$tree" && count_submodules)
  done
}

count_commits() {
  [ $# -gt 0 ] || set -- --not
  # A tag counts only if its commit was once checked out here. Other tags came with a fetch.
  tagged=$(git rev-list --no-walk --tags | grep -Fx "$(git log --walk-reflogs --format=%H -n 2000 2>/dev/null)")
  commits=$(git rev-list --count --ignore-missing --exclude=refs/stash --exclude='refs/tags/*' --all $tagged \
    "$@" --remotes --glob=refs/holdfast) || echo unreadable
  echo 0 "$commits" "$(git rev-list --count --walk-reflogs refs/stash -- 2>/dev/null || echo 0)"
}

# A submodule's repository lies in its own folder, or under `modules`, where it outlasts `git submodule deinit`.
count_submodules() {
  count_modules "$(git rev-parse --absolute-git-dir)/modules"
  git -c core.quotePath=false ls-files --stage | grep '^160000 ' | while read -r _ _ _ inner; do
    [ -d "$inner/.git" ] && (cd "./$inner" && count_commits && count_submodules)
  done
}

count_modules() {
  for folder in "$1"/* "$1"/.[!.]*; do
    if [ -f "$folder/HEAD" ]; then
      (export GIT_DIR="$folder" GIT_WORK_TREE="$folder"; count_commits; count_modules "$folder/modules")
    elif [ -d "$folder" ] && [ ! -L "$folder" ]; then
      (count_modules "$folder")
    fi
  done
}

# Prints the commit that the seat's work begins at, the counts of each changed file, and the patch. NULs end the first two.
changes() {
  git rev-parse --git-dir >/dev/null || exit
  # The user's later commits are not the seat's changes, once it has merged them or rebased onto them.
  followed=$(commit_of "$(git config holdfast.source)")
  base=$(git merge-base HEAD $(commit_of refs/holdfast/base) $followed 2>/dev/null ||
    commit_of refs/holdfast/base || git hash-object -t tree /dev/null)
  # New files are added to a copy of the index, so that the seat's own index stays unchanged.
  scratch=$(mktemp -d) && trap 'rm -rf "$scratch"' EXIT || exit
  cp -p "$(git rev-parse --git-path index)" "$scratch/index" 2>/dev/null
  export GIT_INDEX_FILE="$scratch/index"
  git add --intent-to-add --ignore-errors . 2>/dev/null
  printf '%s\0' "$base"
  set -- git -c core.quotePath=false diff --no-ext-diff --no-textconv --no-color --find-renames --ignore-submodules=none
  "$@" --numstat -z "$base" -- && printf '\0' && "$@" --src-prefix=a/ --dst-prefix=b/ "$base" --
}

# Checks out again the files that have a filter, such as Git LFS, in this repository and in its submodules. The host ran
# no filter when it made the clone. If a filter fails, the file stays as it is committed.
smudge() {
  filtered() { git ls-files -z -- . ':(exclude,attr:!filter)' ':(exclude,attr:-filter)'; }
  lenient=$(git config --name-only --get-regexp '^filter\.[^ ]*\.required$' | while read -r key; do echo "-c $key=false"; done)
  if [ "$(filtered | wc -c)" -gt 0 ]; then
    filtered | xargs -0 rm -f --
    filtered | git $lenient -c lfs.skipDownloadErrors=true checkout-index --index --force -z --stdin || exit
    # Git filters a file again unless the index is a second newer than it, and a filter that lacks its key would fail.
    sleep 1 && touch "$(git rev-parse --git-path index)"
  fi
  git -c core.quotePath=false ls-files --stage | grep '^160000 ' | while read -r _ _ _ inner; do
    [ ! -d "$inner/.git" ] || (cd "./$inner" && smudge) || exit
  done
}

# Copies all of the clone into the folder $1, for a fork whose own branch is $2.
copy() {
  # The parent seat keeps working, so a file may vanish while it is copied.
  errors=$(cp -a --reflink=auto ./. "$1" 2>&1 | grep -v 'No such file or directory')
  [ -z "$errors" ] || { echo "$errors" >&2; exit 1; }
  cd "$1" || exit
  rm -rf .git/index.lock .git/HEAD.lock .git/worktrees .git/holdfast-branch
  [ -e .git ] && command -v git >/dev/null || exit 0
  parent=$(git config holdfast.branch)
  # A rename keeps the upstream, and leaves no second branch with the parent's commits.
  [ "$(git symbolic-ref --quiet HEAD)" = "refs/heads/$parent" ] && git branch --move "$parent" "$2" && exit
  commit_of HEAD >/dev/null && git branch "$2" HEAD
  git symbolic-ref --quiet HEAD >/dev/null && git symbolic-ref HEAD "refs/heads/$2"
  exit 0
}

# Prints a line with the commit and the path of each submodule in the commit $1.
submodules_of() {
  git cat-file -e "$1:.gitmodules" 2>/dev/null || return 0
  git -c core.quotePath=false ls-tree -r -d "$1" | sed -n 's/^160000 commit //p'
}

# Packs HEAD for a child into the object folder $1, without the objects that are named on standard input. Prints the
# commit on a line, with `dirty` if changes stay behind, and then the ids of the LFS files that the child needs.
hand_over() {
  git rev-parse --git-dir >/dev/null && mkdir "$1/pack" || exit
  head=$(git rev-parse --quiet --verify HEAD)
  # Exit code 1 means that the branch has no commit yet.
  case $? in 0) ;; 1) exit 0 ;; *) exit ;; esac
  revisions=$(echo "$head"; exclusions)
  echo "$revisions" | save_pack "$1" "$head" || exit
  cp "$(git rev-parse --git-path shallow)" "$1/shallow" 2>/dev/null
  hand_over_submodules "$1" "$head"
  echo "$head" $(! is_dirty || echo dirty)
  [ -d .git/lfs/objects ] || return 0
  echo "$head" | lfs_ids --no-walk
  # Once the child has exported the earlier commits, the parent's export skips them and their files.
  echo "$revisions" | lfs_ids
}

save_pack() { [ -e "$1/pack/$2.idx" ] || pack_revisions | git index-pack --stdin "$1/pack/$2.pack" >/dev/null; }

# The child's own copy of a submodule has the commit that this one was cloned at.
hand_over_submodules() {
  submodules_of "$2" | while read -r commit inner; do
    [ -e "$inner/.git" ] && (
      cd "./$inner" && commit_of "$commit" >/dev/null || exit
      { echo "$commit"; echo refs/holdfast/base | exclusions; } | save_pack "$1" "$commit"
      hand_over_submodules "$1" "$commit"
    )
  done
}

# Moves a child's new clone to its parent's commit $2. The folder $1 has the object folders `known` and `new`.
# Prints the path of each submodule that could not follow.
take_over() {
  git rev-parse --git-dir >/dev/null || exit
  export GIT_CONFIG_PARAMETERS="'core.hooksPath=/dev/null' 'submodule.recurse=false'"
  grep -sEx '[0-9a-f]{40,64}' "$1/new/shallow" | git cat-file --batch-check='%(objectname)' | grep -v ' ' >.git/roots
  [ ! -s .git/roots ] || sort -u .git/roots $(ls .git/shallow 2>/dev/null) -o .git/shallow
  rm .git/roots
  adopt_commit "$1" "$2" --deref && git update-ref refs/holdfast/base "$2" || exit
  take_over_submodules "$1" ""
}

# Copies just what the commit $2 reaches, and checks it out. $3 is an option of update-ref. The filters are left to
# `smudge`. The parent has written the index files of `new`, so index-pack computes each object's id anew.
adopt_commit() {
  printf '%s\n' "$1/known" "$1/new" >.git/objects/info/alternates
  { echo "$2"; git for-each-ref --format='^%(objectname)'; } | pack_revisions | git index-pack --stdin >/dev/null
  rm .git/objects/info/alternates
  unfiltered=$(git config --name-only --get-regexp '^filter\.[^ ]*\.(clean|smudge|process|required)$' | sed 's/.*/-c &=/')
  git rev-list --quiet --objects "$2" --not --all && git $unfiltered read-tree --reset -u "$2" &&
    git -c core.logAllRefUpdates=false update-ref $3 HEAD "$2" && git clean -qffdx
}

take_over_submodules() {
  submodules_of HEAD | while read -r commit inner; do
    (
      cd "./$inner" || exit
      if [ ! -d .git ]; then
        # The parent has not checked this submodule out either.
        [ -e "$1/new/pack/$commit.idx" ] || exit 0
        git init --quiet --template= --object-format="$(git rev-parse --show-object-format)" || exit
      elif [ "$(commit_of HEAD)" = "$commit" ]; then
        take_over_submodules "$1" "$2$inner/"
        exit 0
      fi
      adopt_commit "$1" "$commit" --no-deref || { commit_of HEAD >/dev/null || rm -rf .git; exit 1; }
      git update-ref refs/holdfast/inherited "$commit" && take_over_submodules "$1" "$2$inner/"
    ) 2>/dev/null || echo "$2$inner"
  done
}

# Succeeds if this clone has pushed the commit $1, or has it on a branch where `count` would report it.
holds() {
  reaches() { [ "$(git rev-list --count "$commit" --not "$@")" = 0 ]; }
  commit=$1
  reaches $(not_pushed) --remotes=origin || { reaches --branches HEAD && ! reaches --remotes --glob=refs/holdfast; }
}

verb=$1
shift
case $verb in
  check-push) check_push ;;
  count) git rev-parse --git-dir >/dev/null && { count; echo done; } ;;
  hand-over) hand_over "$@" ;;
  take-over) take_over "$@" ;;
  lfs-ids) { echo "$1"; exclusions; } | lfs_ids ;;
  pack | changes | smudge | copy | holds) "$verb" "$@" ;;
esac
