#!/bin/sh
# Exits with 0 while the bug is there. An argument names another module to test.
here=$(dirname "$0")
module=${1:-$here/reduced.spv}
[ -n "$COMPILER" ] || COMPILER=fake-cc
work=$(mktemp -d) || exit 1
trap 'rm -rf "$work"' EXIT

fails() {
    rm -f "$work"/*
    env 'FAKE_TOKEN=swordfish' "$COMPILER" "$module" "$work/out.spv" >"$work/log" 2>&1
    status=$?
    cat "$work/log"
    [ $status = 139 ]
}

fails
