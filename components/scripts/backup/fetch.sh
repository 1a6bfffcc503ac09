# Fetches the dump and the keys of the restore point $POINT, and checks that it fits this instance.
# `verify` then reads every byte. `begin` starts a restore: until it ends, nothing has changed.
# `database` does neither, for a load that leaves the volumes as they are.
. "${0%/*}/common.sh"

[ -n "${POINT:-}" ] || fail "no restore point was named: use stackctl restore"
must_open() { open_repository || fail "there is no backup at $RESTIC_REPOSITORY"; }
damaged() { must_open && fail "the restore point $POINT is missing or damaged: choose another"; }
# `begin` comes after `verify`, with the application down, so it looks only if something fails.
[ "$1" = begin ] || must_open

restic restore --no-lock --quiet "$POINT:/point" --target point || damaged
[ "$(about format)" = $FORMAT ] ||
  fail "the restore point has format $(about format), and this release reads $FORMAT: upgrade it"
[ -z "${DATABASE:-}" ] || [ -s point/database.dump ] || fail "the restore point has no database"
sed 's/^/about /' point/about

# A Secret overrides the key on the volume, and under another key no stored secret would decrypt.
if [ -n "${MASTER_KEY:-}" ]; then
  saved=$(cat point/keys/MASTER_KEY 2>/dev/null ||
    restic dump --no-lock "$POINT" "/volumes/$MASTER_KEY_FILE" 2>/dev/null || true)
  [ -z "$saved" ] || [ "$saved" = "$(printf %s "$MASTER_KEY")" ] ||
    fail "the restore point has another master key: remove masterKey, and its own is restored"
fi

case $1 in
  verify) restic dump --no-lock "$POINT" /volumes >/dev/null || damaged ;;
  begin)
    foreign=$(find volumes -mindepth 2 -name lost+found -prune -o ! -user "$(id -u)" -print | head -1)
    [ -z "$foreign" ] || fail "$foreign belongs to another user and cannot be replaced: chown it"
    touch "$MARKER" || fail "the volumes cannot be written to"
    ;;
esac
