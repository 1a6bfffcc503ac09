# Runs the image's own start script, which is the first argument, with the guards in this folder.
here=${0%/*}

# Not an init container: a server that is killed is started again without running those.
node "$here/check-state.cjs" || exit 1

for preload in keep-state retry-models; do
  export NODE_OPTIONS="--require \"$here/$preload.cjs\" ${NODE_OPTIONS:-}"
done
# The image's script starts the server through dotenv with no `exec`. SIGTERM would end only bash,
# and the server would be killed before it had saved.
dotenv() { exec dotenv "$@"; }
. "$1"
