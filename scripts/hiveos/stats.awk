# Turns the miner's Prometheus metrics into two lines: the total in kH/s, and HiveOS's JSON.

function label(name) {
    if (!match($1, name "=\"[^\"]*")) return ""
    return substr($1, RSTART + length(name) + 2, RLENGTH - length(name) - 2)
}

function hex_digit(text, at) {
    return index("0123456789abcdef", substr(text, at, 1)) - 1
}

# An address such as 0000:0a:00.0 is on bus 10.
function bus_of(address,    parts) {
    if (split(address, parts, ":") != 3) return "null"
    return 16 * hex_digit(parts[2], 1) + hex_digit(parts[2], 2)
}

/^checkmill_/ {
    name = substr($1, length("checkmill_") + 1)
    sub(/[{].*/, "", name)
    device = label("device")
    value[name, device label("result")] = $2
    if (name == "hashes_per_second") devices[++count] = device
    if (name == "device_info") pci[device] = label("pci")
}

END {
    # The file of a miner that has stopped or hung must not show its last rate for ever.
    if (!value["running", ""] || now - value["updated_timestamp_seconds", ""] > 60) {
        print 0
        print "null"
        exit
    }
    for (i = 1; i <= count; i++) {
        device = devices[i]
        rate = value["hashes_per_second", device] / 1000
        total += rate
        if (device == "cpu" && count > 1 && rate == 0) continue
        rates = rates comma sprintf("%.3f", rate)
        temperatures = temperatures comma sprintf("%.0f", value["temperature_celsius", device])
        fans = fans comma sprintf("%.0f", value["fan_percent", device])
        buses = buses comma bus_of(pci[device])
        comma = ","
    }
    printf "%.3f\n", total
    printf "{\"hs\":[%s],\"hs_units\":\"khs\",\"temp\":[%s],\"fan\":[%s],", rates, temperatures, fans
    printf "\"uptime\":%.0f,\"algo\":\"autolykos2\",", value["uptime_seconds", ""]
    printf "\"ar\":[%.0f,%.0f],", value["finds_total", "accepted"], value["finds_total", "rejected"]
    printf "\"bus_numbers\":[%s]}\n", buses
}
