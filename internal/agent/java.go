package agent

import (
	"regexp"
	"strings"
)

var (
	javaCause = regexp.MustCompile(`(?m)(?:^|Caused by: |root cause: |" )((?:[a-z]\w*\.)*[A-Z][\w$]*(?:Exception|Error)\b[:\[].*)$`)
	jvmCause  = regexp.MustCompile(`(?m)^((?:Error occurred during initialization of VM\n|Error: VM option |Unrecognized |Invalid |Terminating due to |\[1\]: ).*)$`)
)

// JavaComplaint returns the innermost cause of the last exception in a program's output, or what kept Java itself from starting.
func JavaComplaint(output string) string {
	for _, pattern := range []*regexp.Regexp{jvmCause, javaCause} {
		if causes := pattern.FindAllStringSubmatch(output, -1); len(causes) > 0 {
			return strings.ReplaceAll(causes[len(causes)-1][1], "\n", ": ")
		}
	}
	output = strings.TrimSpace(output)
	return output[strings.LastIndexByte(output, '\n')+1:]
}
