#!/usr/bin/env bash
# Sets $khs and $stats from the miner's metrics file. HiveOS's agent sources this, so it must not
# exit or set other variables.

# shellcheck disable=SC2034
{
    read -r khs
    read -r stats
} < <(
    cd "$(dirname "${BASH_SOURCE[0]}")" || exit
    # shellcheck source=/dev/null
    source ./h-manifest.conf
    metrics=$CUSTOM_LOG_BASENAME.prom
    [[ -r $metrics ]] || metrics=/dev/null
    LC_ALL=C awk -v now="$(date +%s)" -f stats.awk "$metrics"
)
