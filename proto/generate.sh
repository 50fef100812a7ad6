#!/bin/sh
# Usage: proto/generate.sh [OUT]. Writes the Python stubs under OUT (default: beside the .proto files).
# Stubs demand a runtime as new as their generator, so the generator is old, pinned, and has its own environment.
set -eu
cd "$(dirname "$0")"
tools=../.venv/protoc
out=${1:-.}
if [ ! -x $tools/bin/protoc-gen-mypy ]; then
  ../.venv/bin/python -m venv $tools
  $tools/bin/pip install --quiet grpcio-tools==1.76.0 mypy-protobuf==5.1.0
fi
PATH=$tools/bin:$PATH
python -m grpc_tools.protoc -I. --python_out="$out" --mypy_out=quiet:"$out" phrasemill/v1/*.proto
python -m grpc_tools.protoc -I. --grpc_python_out="$out" --mypy_grpc_out=quiet,only_sync:"$out" \
  $(grep -l '^service ' phrasemill/v1/*.proto)
