# Saves the dump, the keys and the volumes as one restore point.
. "${0%/*}/common.sh"

[ ! -e "$MARKER" ] ||
  fail "a restore is unfinished, so the data is not worth saving: run stackctl restore again"
if [ -n "${DATABASE:-}" ]; then
  [ -s point/database.dump ] || fail "the database's dump is missing"
elif [ "$REASON" != before-restore ]; then
  # On a rebuilt cluster, an empty restore point would otherwise become the latest.
  [ -n "$(find volumes -name lost+found -prune -o -type f -print | head -1)" ] ||
    fail "the volumes are empty, so nothing was saved"
fi
# Before a restore it is saved as it is, or the damage would block its own cure.
if [ -f "volumes/${JSON_FILE:-}" ] && [ "$REASON" != before-restore ]; then
  if command -v jq >/dev/null; then
    # As a stream, so that a large file needs little memory. jq's message could quote the file.
    jq -en --stream 'reduce inputs as $_ (false; true)' "volumes/$JSON_FILE" >/dev/null 2>&1 ||
      fail "$JSON_FILE is not whole JSON, so nothing was saved: see docs/frank.md"
  else
    echo "warning: this image has no jq, so $JSON_FILE is saved unchecked" >&2
  fi
fi

printf '%s\n' "format=$FORMAT" "image=$IMAGE" "volumes=$VOLUMES" >point/about
mkdir -p -m 700 point/keys
for key in ${KEYS:-}; do eval "printf %s \"\$$key\"" >"point/keys/$key"; done

if ! open_repository; then
  restic_locking init --quiet || fail "$RESTIC_REPOSITORY was not created, for the reason above"
  # restic then shares each new file with the pod's fsGroup, so the server's user may change.
  [ ! -d "$RESTIC_REPOSITORY" ] || chmod -R g+rwX "$RESTIC_REPOSITORY"
fi

outcome=0
summary=$(excluding "$PWD/volumes/*" restic_locking backup point volumes \
  --host "$STACK" --tag "agent-stack,$REASON" --json --quiet) || outcome=$?
saved=$(echo "$summary" | sed -n 's/.*"snapshot_id":"\([0-9a-f]*\)".*/\1/p')
discard() {
  [ -z "$saved" ] || restic_locking forget --quiet "$saved"
  fail "$@"
}
# restic keeps a snapshot that lacks the files it could not read. It must not pass for whole.
[ $outcome = 0 ] || discard "no restore point was saved, for the reason above"

# restic uploads nothing that its index lists, even if the store has since lost it.
DAMAGED="$RESTIC_REPOSITORY is damaged: see docs/disaster-recovery.md"
case $REASON in
  # The only other copy is about to be overwritten.
  before-*) restic dump --no-lock "$saved" / >/dev/null || discard "$DAMAGED" ;;
esac
echo "saved $saved"

if [ "$REASON" = scheduled ]; then
  restic_locking check --quiet --with-cache || fail "$DAMAGED"
  # Each reason is thinned apart, so a broken state saved before a restore displaces no other.
  restic_locking forget --prune --quiet --host "$STACK" --tag agent-stack --group-by tags \
    --keep-within "${KEEP_DAYS}d" --keep-weekly "$KEEP_WEEKS" --keep-monthly "$KEEP_MONTHS" ||
    fail "old restore points were not pruned, for the reason above"
fi
