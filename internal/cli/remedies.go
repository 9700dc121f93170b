package cli

import (
	"slices"
	"strings"

	v1 "drover.dev/drover/api/v1"
)

// remedy is a command for a person.
type remedy struct {
	When string `json:"when"`
	// Command holds words as a shell takes them.
	Command []string `json:"command"`
}

// remediesFor goes by status.remedies alone. Messages quote engines and users, so they never reach a command.
func remediesFor(t target) (remedies []remedy) {
	for _, offered := range t.CommonStatus().Remedies {
		remedies = append(remedies, remedy{offered.When, commandFor(t, offered)})
	}
	return remedies
}

func commandFor(t target, r v1.Remedy) []string {
	kubectl := func(words ...string) []string { return append([]string{"kubectl", "-n", t.GetNamespace()}, words...) }
	drover := func(verb string, words ...string) []string { // kubectl takes no flags before a plugin's name.
		return slices.Concat([]string{"kubectl", "drover", verb, "-n", t.GetNamespace(), t.String()}, words)
	}
	switch r.Action {
	case v1.ActionAcceptDataLoss:
		return drover("accept-data-loss")
	case v1.ActionConnect:
		return drover("connect")
	case v1.ActionCreateSecret:
		command := kubectl("create", "secret", "generic", r.Name)
		for _, key := range r.Keys {
			command = append(command, "--from-file="+key)
		}
		return command
	case v1.ActionCutOver:
		return drover("cutover", "--without-source")
	case v1.ActionDeleteObject:
		return kubectl("delete", strings.ToLower(r.Kind), r.Name)
	case v1.ActionEditSecret:
		return kubectl("edit", "secret", r.Name)
	case v1.ActionEditSpec:
		return kubectl("edit", t.String())
	case v1.ActionGiveUpNode:
		return kubectl("taint", "node", r.Name, "node.kubernetes.io/out-of-service=nodeshutdown:NoExecute")
	case v1.ActionListNodes:
		return kubectl("get", "nodes")
	case v1.ActionListSplitBrain:
		return drover("connect", "--", "volume", "heal", r.Name, "info", "split-brain")
	case v1.ActionListVolumes:
		return kubectl("get", "pv")
	case v1.ActionListWarnings:
		return kubectl("get", "events", "--field-selector", "type=Warning")
	case v1.ActionReadLog:
		return kubectl("logs", r.Name)
	case v1.ActionReplaceMember:
		return drover("replace", "--member", r.Name)
	case v1.ActionRestartMember:
		return drover("restart", "--member", r.Name)
	case v1.ActionResume:
		return drover("resume")
	case v1.ActionUpload:
		return drover("upload", "FILE")
	}
	return kubectl("describe", t.String()) // The operator is newer than this plugin.
}
