# shellcheck shell=bash disable=SC2034
# What the commands in bench/ share. GLIA names a glia to measure in place of this checkout's own build.
set -euo pipefail
export LC_ALL=C.UTF-8

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Prints the comment that opens the running script.
show_help() {
  sed -n '2,/^[^#]/s/^# \?//p' "$0"
}

bad_usage() {
  printf 'error: %s\nSee %s --help.\n' "$1" "$0" >&2
  exit 2
}

# Sets $data from the first of the script's arguments.
take_data() {
  [[ ${1-} != -h && ${1-} != --help ]] || { show_help && exit; }
  [[ -d ${1-} ]] || bad_usage "name the folder that holds the data sets"
  data=$1
}

# Sets $GLIA.
build_glia() {
  "$root/scripts/setup" jq
  [[ -n ${GLIA-} ]] || "$root/scripts/build" >/dev/null
  export GLIA=${GLIA:-$root/build/glia}
}

# install_peers [PACKAGE...]: sets $python.
# shellcheck disable=SC2120
install_peers() {
  python=$("$root/scripts/peers" "$@")/bin/python
  export PYTHONPATH=$root/tests/oracle
}

# selected NAME [PATTERN...]: whether NAME matches one of the patterns, or there are none.
selected() {
  local name=$1 pattern
  shift
  for pattern; do
    # shellcheck disable=SC2053
    [[ $name != $pattern ]] || return 0
  done
  (($# == 0))
}

# measure COMMAND...: runs it, and sets $seconds and $cpu_seconds.
measure() {
  local TIMEFORMAT='%R %U %S' user system
  { time "$@" 2>&3; } 3>&2 2>"$scratch/time" || return
  read -r seconds user system <"$scratch/time"
  cpu_seconds=$(jq -n "($user + $system) * 1000 | round / 1000")
}

# store TABLE: each JSON line on standard input replaces the one with its "row" in bench/results/TABLE.jsonl, and in
# the docs. With GLIA_STORE=0 nothing is kept.
store() {
  local file=$root/bench/results/$1.jsonl processor line
  processor=$(lscpu | awk -F ': +' '{ sub(/^ +/, ""); fact[$1] = $2 }
    END { print fact["Model name"] (fact["CPU family"] ? " (family " fact["CPU family"] ")" : "") }')
  while read -r line; do
    [[ ${GLIA_STORE-} != 0 ]] || continue
    touch "$file"
    jq -cs --argjson new "$line" --arg machine "$processor, $(nproc) cores" \
      'map(select(.row != $new.row)) + [$new + {$machine}] | sort_by(.row)[]' "$file" >"$scratch/stored"
    cat "$scratch/stored" >"$file"
    "$root/bench/report" </dev/null
  done
}

# For one line.
show_and_store() {
  local line
  read -r line
  jq -r 'to_entries | map("\(.key) \(.value)") | join(", ")' <<<"$line"
  store "$1" <<<"$line"
}
