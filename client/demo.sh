#!/usr/bin/env bash
# The tour behind ./run demo. It needs qbound and qbound-server on PATH, and leaves nothing behind.
set -euo pipefail

directory=$(mktemp -d)
server=

start_server() {
  local greeting
  exec 3< <(exec qbound-server --listen 127.0.0.1:0 --data-dir "$directory/data" 2>>"$directory/log")
  server=$!
  read -r -u 3 greeting || { cat "$directory/log" >&2 && exit 1; }
  echo "qbound-server is $greeting"
  export QBOUND_SERVER=${greeting#listening on }
}

stop_server() {
  [[ -z $server ]] || { kill "$server" && wait "$server"; } || true
  server=
}

say() { printf '\n== %s\n' "$1"; }
show() { printf '\n$ %s\n' "$*" && "$@"; }

trap 'stop_server; rm -rf "$directory"' EXIT
unset "${!QBOUND_@}"

say "Start a server on an empty directory"
start_server

say "Train a sliding mass, then drive it from x = 0.9 to the origin"
echo "LOWER and UPPER enclose each action's optimal value, given the declared slopes."
echo "The action loses at most REGRET BOUND against the best one."
show qbound plant slider --transitions 2000 --from 0.9,0 --steps 32

say "Learn to balance a pendulum on a cart, from resets alone and with no slopes declared"
show qbound plant cart-pendulum --transitions 500 --from 0.05,0,0.5,0 --trace 25
show qbound plant cart-pendulum --transitions 0 --episodes 100

say "Restart the server"
remembered() {
  qbound settle slider --json >/dev/null
  qbound log slider --json
  qbound log cart-pendulum --json
  qbound evaluate slider --state 0.9,0 --action -1
}
remembered >"$directory/before"
stop_server
start_server
remembered >"$directory/after"
show qbound list
diff "$directory/before" "$directory/after"
printf '\nNothing was lost: both logs are the same, bit for bit, and so is this value:\n'
tail -n 3 "$directory/after"
