#!/bin/sh
# Fails if the committed stubs or the options page differ from what the .proto files give.
set -eu
cd "$(dirname "$0")"
fresh=$(mktemp -d)
trap 'rm -r "$fresh"' EXIT
./generate.sh "$fresh"
if ! diff -rq -x '*.proto' -x __init__.py -x py.typed -x __pycache__ "$fresh/phrasemill" phrasemill ||
  ! ../.venv/bin/python ../docs/make_reference.py | cmp - ../docs/options.md; then
  echo "generated files are out of date; run: make proto" >&2
  exit 1
fi
