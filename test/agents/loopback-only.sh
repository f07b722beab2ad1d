#!/bin/sh
# Runs a command where only loopback exists, so that the real client can reach nothing but the tests' own servers.
if unshare --map-root-user --net ip link set lo up 2>/dev/null; then
  exec unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
fi

echo "No network namespace can be made here (it takes Linux, unshare and ip), so the client runs without one." >&2
exec "$@"
