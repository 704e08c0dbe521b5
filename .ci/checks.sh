# Sourced by the scripts here, to count their checks for the last line of .ci/run. A script that stops at a failure need
# not count it: .ci/run does.

# tally passed|failed|skipped [COUNT]
tally() { echo "$1 ${2:-1}" >>"${CONSTGRAD_TALLY:-/dev/null}"; }

# check COMMAND...: under `set -e`, counts a command that succeeds.
check() {
  "$@"
  tally passed
}

# side_by_side [OUTCOME]: runs each line of the input as a command, and starts no more after one has failed.
side_by_side() {
  outcome=${1:-} xargs -d '\n' -P "$(getconf _NPROCESSORS_ONLN)" -n 1 bash -c '
    bash -eo pipefail -c "$0" || { echo "failed: $0"; tally failed; exit 255; }
    [[ -z $outcome ]] || tally "$outcome"'
}

# Each line of the input is a check.
each() { side_by_side passed; }

export -f tally
