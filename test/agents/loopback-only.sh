#!/bin/sh
# Runs a command where only loopback exists, so that the real client can reach nothing but the tests' own servers.
if unshare --map-root-user --net ip link set lo up 2>/dev/null; then
  # Loopback also gets a private address, for tests of a gateway on a company's network.
  export PRIVATE_ADDRESS=10.77.0.1
  exec unshare --map-root-user --net sh -c 'ip link set lo up && ip address add $PRIVATE_ADDRESS dev lo && exec "$@"' sh "$@"
fi

echo "No network namespace can be made here (it takes Linux, unshare and ip), so the client runs without one." >&2
exec "$@"
