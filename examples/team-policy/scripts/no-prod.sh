# The event comes on standard input. Exit code 2 denies the call, and standard error says why.
if grep -q 'deploy production'; then
  echo 'Only the release pipeline deploys to production.' >&2
  exit 2
fi
