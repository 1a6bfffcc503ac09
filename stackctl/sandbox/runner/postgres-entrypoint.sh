# Stands in for the entrypoints of the official PostgreSQL image and of Bitnami's.
# The first argument is the folder of init scripts, and the rest are options for the server.
set -e
scripts=$1 && shift
# The data is thrown away with the sandbox, and a killed server leaves nothing in /dev/shm.
options=(-c fsync=off -c dynamic_shared_memory_type=mmap)

if [ "${BITNAMI_IN_GROUP_0:-}" = no ]; then
  echo "/opt/bitnami/postgresql/conf/postgresql.conf: Permission denied" >&2
  exit 1
fi

create_bitnami_role() {
  psql --no-psqlrc --quiet --set ON_ERROR_STOP=1 --username postgres <<'SQL'
\set VERBOSITY terse
\getenv user POSTGRES_USER
\getenv password POSTGRES_PASSWORD
\getenv database POSTGRES_DATABASE
SET log_min_error_statement = panic;
CREATE ROLE :"user" LOGIN CREATEDB PASSWORD :'password';
CREATE DATABASE :"database" OWNER :"user";
SQL
}

# As in the images, the init scripts meet a server that listens only on a socket.
initialize() (
  unset PGHOSTADDR
  # A socket's path must be short, which the pod's own folder is not.
  PGHOST=$(mktemp -d /tmp/postgres.XXXXXX) && export PGHOST
  trap 'pg_ctl --wait --silent stop || true; rm -r "$PGHOST"' EXIT
  initdb --username postgres --encoding UTF8 --no-sync --no-instructions \
    --auth-local trust --auth-host scram-sha-256 \
    --pwfile <(echo "${POSTGRES_POSTGRES_PASSWORD:-$POSTGRES_PASSWORD}")
  pg_ctl --wait --options "${options[*]} -c listen_addresses= -k $PGHOST" start
  [ -z "${BITNAMI_IN_GROUP_0:-}" ] || create_bitnami_role
  shopt -s nullglob
  for script in "$scripts"/*.sh; do . "$script"; done
)

[ -s "$PGDATA/PG_VERSION" ] || initialize
exec postgres "$@" "${options[@]}" -c listen_addresses=127.0.0.1 -c unix_socket_directories=
