# Read by the scripts that run in restic's image, whose shell is BusyBox.
# They work in a folder that is also the layout of a restore point:
#   point/about, point/database.dump, point/keys/NAME, volumes/NAME/...
set -euf

FORMAT=1
# An empty file on the first volume, so a full one has room for it.
# While it is there, the data is half old and half new.
UNFINISHED=.restore-unfinished
MARKER="volumes/${VOLUMES%% *}/$UNFINISHED"
NO_REPOSITORY=10 LOCKED=11 WRONG_PASSWORD=12
NEWLINE='
'
LAST_ERRORS="$TMPDIR/restic-errors"

fail() {
  # A full claim fails whichever step writes next, and must not pass for damage.
  if grep -qs "$RESTIC_REPOSITORY.*no space left on device" "$LAST_ERRORS"; then
    set -- "the claim that holds the backups is full: raise backup.volume.size"
  fi
  echo "error: $*" >&2
  exit 1
}

# Succeeds if the repository opens, and returns 1 if the bucket or the claim holds none yet.
open_repository() {
  # Left alone, restic would retry an unreachable store for 15 minutes.
  status=0 && said=$(timeout "$CONNECT_SECONDS" restic cat config --no-lock 2>&1) || status=$?
  case $status in
    0) return ;;
    "$WRONG_PASSWORD") fail "the backup password does not open $RESTIC_REPOSITORY" ;;
    "$NO_REPOSITORY") ;;
    *) fail "cannot read $RESTIC_REPOSITORY: ${said%%"$NEWLINE"*}" ;;
  esac
  # `restic init` would create a missing bucket. Only with no region does restic tell of one.
  if AWS_DEFAULT_REGION='' timeout "$CONNECT_SECONDS" restic cat config --no-lock 2>&1 |
    grep -q 'bucket does not exist'; then
    fail "the bucket of $RESTIC_REPOSITORY does not exist"
  fi
  return 1
}

# Waits for another job's lock. One that a killed job left can be cleared after 30 minutes.
restic_locking() {
  while :; do
    status=0 && restic "$@" 2>"$LAST_ERRORS" || status=$?
    cat "$LAST_ERRORS" >&2
    [ $status = $LOCKED ] || return $status
    restic unlock >&2
    sleep 5
  done
}

# Runs a command with one --exclude for each path that is left out, each under the given folder.
excluding() {
  folder=$1 && shift
  IFS=$NEWLINE
  for path in lost+found "$UNFINISHED" $EXCLUDE; do set -- "$@" --exclude "$folder/$path"; done
  unset IFS
  "$@"
}

about() {
  sed -n "s/^$1=//p" point/about
}
