# Makes a damaged repository fit for new backups. Old restore points lose the damaged files.
. "${0%/*}/common.sh"

open_repository || fail "there is no backup at $RESTIC_REPOSITORY"
must() { restic_locking "$@" || fail "$RESTIC_REPOSITORY is not repaired, for the reason above"; }

# restic copies each file that it repairs into the working folder.
cd "$TMPDIR"
must repair index
# The index now lacks the files that are gone. Only reading the others shows which have changed.
changed=$(restic_locking check --read-data 2>&1 | sed -n 's/^restic repair packs //p')
[ -z "$changed" ] || must repair packs $changed
must repair snapshots --forget
must check
