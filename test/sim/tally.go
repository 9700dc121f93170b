package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Tally counts what runs have exercised, by name.
type Tally map[string]int

// sharedSteps are the reasons of the shared planner's steps.
var sharedSteps = []string{"AddMembers", "RemoveMembers", "UpdateTemplate", "DeletePod", "DeleteVolume", "ResizeVolume"}

var sharedEvents = []string{
	"event within a pass", "crash within a step", copyEvent,
	"Restart Succeeded", "Switchover Succeeded", "ReplaceMember Succeeded", "AcceptDataLoss Succeeded",
	"remedy restore version", "remedy resume", "remedy revert config", "remedy revert image",
	"remedy accept loss", "remedy delete node", "remedy replace member",
}

// missing lists what must have happened and has not.
func (t Tally) missing(engine *Engine) []string {
	wanted := slices.Concat(sharedEvents, engine.Events)
	for _, fault := range engine.faults() {
		wanted = append(wanted, "event "+fault.Name)
	}
	for _, reason := range slices.Concat(sharedSteps, engine.Steps) {
		wanted = append(wanted, "step "+reason, "crash before "+reason, "crash after "+reason)
	}
	return slices.DeleteFunc(wanted, func(name string) bool { return t[name] > 0 || slices.Contains(engine.Lacks, name) })
}

func (t Tally) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(t)) {
		fmt.Fprintf(&text, "%10d  %s\n", t[name], name)
	}
	return text.String()
}
