#!/usr/bin/env bash
# Runs the Ergo miner with the options that h-config.sh wrote.
set -euo pipefail
cd "$(dirname "$0")"
# shellcheck source=/dev/null
source h-manifest.conf

# xargs splits the extra arguments by their quotes, and expands nothing.
words=$(xargs -r printf '%s\n' <"$CUSTOM_CONFIG_FILENAME.arguments")
extra=()
[[ -z $words ]] || mapfile -t extra <<<"$words"
state=(--state state)
[[ $words != *--state* ]] || state=()

mkdir -p "$(dirname "$CUSTOM_LOG_BASENAME")"
exec bin/checkmill ergo mine --config "$CUSTOM_CONFIG_FILENAME" "${state[@]}" \
    --log-file "$CUSTOM_LOG_BASENAME.log" --metrics-file "$CUSTOM_LOG_BASENAME.prom" "${extra[@]}"
