#!/usr/bin/env bash
# Writes the miner's options from the flight sheet. HiveOS sources this after h-manifest.conf.

# Prints a line of the configuration file, in quotes that the value does not have in it.
checkmill_option() {
    local quote=\"
    [[ $2 != *\"* ]] || quote=\'
    printf '%s = %s%s%s\n' "$1" "$quote" "$2" "$quote"
}

# This runs in a subshell, so that it changes nothing in the script that sources it.
(
    umask 077
    set -f
    pools=${CUSTOM_URL-}
    {
        [[ -z ${CUSTOM_TEMPLATE-} ]] || checkmill_option user "$CUSTOM_TEMPLATE"
        [[ -z ${CUSTOM_PASS-} ]] || checkmill_option password "$CUSTOM_PASS"
        for pool in ${pools//[,$'\r']/ }; do checkmill_option pool "$pool"; done
    } >"$CUSTOM_CONFIG_FILENAME"
    printf '%s\n' "${CUSTOM_USER_CONFIG-}" | tr -d '\r' >"$CUSTOM_CONFIG_FILENAME.arguments"
)
