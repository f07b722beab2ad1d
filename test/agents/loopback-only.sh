#!/bin/sh
# Runs a command where only loopback exists, so that the real client can reach nothing but the tests' own servers.
# Root needs no user namespace, in which no test could become an ordinary user.
for flags in "--net" "--map-root-user --net"; do
  if unshare $flags ip link set lo up 2>/dev/null; then
    exec unshare $flags sh -c 'ip link set lo up && exec "$@"' sh "$@"
  fi
done

echo "No network namespace can be made here (it takes Linux, unshare and ip), so the client runs without one." >&2
exec "$@"
