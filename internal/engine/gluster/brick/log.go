package brick

import "regexp"

var errorLine = regexp.MustCompile(`(?m)^\[[^]]+\] [EC] (?:\[[^]]+\] )+(?:\S+: )?(.*\S)`)

// LastError picks the message of the last error from the log of any Gluster process.
func LastError(log string) string {
	found := errorLine.FindAllStringSubmatch(log, -1)
	if found == nil {
		return ""
	}
	return found[len(found)-1][1]
}
