package cli

import (
	"fmt"
	"regexp"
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

// Status says in fixed words where a person can act. Only what these patterns allow reaches a command.
// A new pattern needs a row in remedies_test.go, which fails when the operator's words change.
var (
	silentNode    = regexp.MustCompile(`node ([-.a-z0-9]+) has stopped reporting`)
	missingSecret = regexp.MustCompile(`(tls\.|s3\.)?secretName: .*?Secret ([-.a-z0-9]+)|users: \S+ .*?Secret ([-.a-z0-9]+)`)
	takenName     = regexp.MustCompile(`(\w+) ([-.a-z0-9]+) exists, and Drover did not make it`)
	toReplace     = regexp.MustCompile(`ReplaceMember with member: ([-a-z0-9]+)|([-a-z0-9]+) owns no slots but still holds`)
	splitVolume   = regexp.MustCompile(`gluster volume heal ([-a-z0-9]+) info split-brain`)
)

// whatIsLost takes the advice off the message of DataLost.
func whatIsLost(message string) string {
	lost, _, _ := strings.Cut(message, ". Bring a volume back")
	return lost
}

// edits are the reasons that an edit of the spec ends.
var edits = map[string]string{
	v1.ReasonSpecRefused:     "Correct the field that is named above",
	v1.ReasonConfigRejected:  "Correct or remove that setting",
	v1.ReasonVersionMismatch: "Make image, version and distribution agree",
	v1.ReasonImagePullFailed: "Correct version or image, or add a pull Secret to podTemplate",
	v1.ReasonUnschedulable:   "Unless a node is about to come, lower resources or loosen podTemplate",
	v1.ReasonMemoryFull:      "Raise resources.limits.memory",
	v1.ReasonDataWouldNotFit: "Raise resources.limits.memory, or keep more shards",
	v1.ReasonDiskFull:        "Raise storage.size",
	v1.ReasonReshardRefused:  "Do what is advised above, or take back the change of shards or members",
	v1.ReasonClaimsInUse:     "Stop the pods that use the pool's claims until the pool is Ready, or set tls.disabled",
	v1.ReasonIPv6Unsupported: "Use a Kubernetes cluster whose pods have IPv4 as their first address",
	v1.ReasonSecurityMissing: "Name an image with the security plugin, or set auth.disabled",
	v1.ReasonRestoreFailed:   "Unless the cause is in the store or its Secret, correct the spec",
	v1.ReasonDrainBlocked:    "To keep the node instead, raise members again",
}

type adviser struct {
	target
	remedies []remedy
}

func (a *adviser) add(when, format string, args ...any) {
	words := strings.Fields("kubectl -n " + a.GetNamespace() + " " + fmt.Sprintf(format, args...))
	if words[3] == "drover" { // kubectl takes no flags before a plugin's name.
		words = slices.Concat(words[:1], words[3:5], words[1:3], words[5:])
	}
	if !slices.ContainsFunc(a.remedies, func(known remedy) bool { return slices.Equal(known.Command, words) }) {
		a.remedies = append(a.remedies, remedy{when, words})
	}
}

func remediesFor(t target) []remedy {
	a, ready := &adviser{target: t}, t.condition(v1.Ready)
	if t.CommonSpec().Paused {
		a.add("To let Drover go on", "drover resume %s", t)
	}
	if t.CommonStatus().DataLossToken != "" {
		a.add("If no volume can be brought back, go on without that data", "drover accept-data-loss %s", t)
	}
	if ready.Reason == v1.ReasonUnschedulable && strings.Contains(ready.Message, "node(s) were unschedulable") { // The scheduler's words.
		a.add("A node is cordoned, as by a drain. Find it, and uncordon it when it can take pods again", "get nodes")
	}
	if when, edited := edits[ready.Reason]; edited {
		a.add(when, "edit %s", t)
	}
	a.adviseOnObjects(ready.Reason, ready.Message)
	for _, m := range t.CommonStatus().Members {
		if !m.Ready {
			a.adviseOnMember(ready.Reason, m)
		}
	}
	for _, found := range toReplace.FindAllStringSubmatch(ready.Message, -1) {
		a.add("To give up the volume of "+found[1]+found[2], "drover replace %s --member %s", t, found[1]+found[2])
	}
	return a.remedies
}

func (a *adviser) adviseOnObjects(reason, message string) {
	switch secret, taken, split := missingSecret.FindStringSubmatch(message), takenName.FindStringSubmatch(message), splitVolume.FindStringSubmatch(message); {
	case secret != nil && !strings.Contains(message, "there is no Secret"):
		a.add("Correct the Secret", "edit secret %s", secret[2]+secret[3])
	case secret != nil && secret[1] == "s3.":
		a.add("Create the Secret from files of these names", "create secret generic %s --from-file=AWS_ACCESS_KEY_ID --from-file=AWS_SECRET_ACCESS_KEY", secret[2])
	case secret != nil && secret[1] != "":
		a.add("Create the Secret", "create secret generic %s --from-file=tls.crt --from-file=tls.key --from-file=ca.crt", secret[2])
	case secret != nil:
		a.add("Create the Secret from a file named password", "create secret generic %s --from-file=password", secret[2]+secret[3])
	case taken != nil:
		a.add("If nothing needs that object", "delete %s %s", strings.ToLower(taken[1]), taken[2])
	case split != nil:
		a.add("List the files, then choose a copy of each as said above", "drover connect %s -- volume heal %s info split-brain", a.target, split[1])
	case reason == v1.ReasonRecordUnusable:
		a.add("If you cannot restore it, have it rebuilt from the volumes", "delete configmap %s", a.owner().RecordName())
	case reason == v1.ReasonVolumesRemain:
		a.add("Find the claims, and delete those that can go", "get pv")
	case reason == v1.ReasonSlotsUnassigned:
		a.add("Run CLUSTER ADDSLOTS on the primary that holds their keys, named with --member", "drover connect %s", a.target)
	}
}

func (a *adviser) adviseOnMember(reason string, m v1.MemberStatus) {
	switch node := silentNode.FindStringSubmatch(m.Message); {
	case node != nil:
		a.add("If "+node[1]+" is off for good", "taint node %s node.kubernetes.io/out-of-service=nodeshutdown:NoExecute", node[1])
	case strings.Contains(m.Message, "type ReplaceMember"):
		a.add("To give up the volume of "+m.Name, "drover replace %s --member %s", a.target, m.Name)
	case strings.Contains(m.Message, "OOMKilled"):
		a.add(edits[v1.ReasonMemoryFull], "edit %s", a.target)
	case reason == v1.ReasonMemberCrashing, reason == v1.ReasonMemberNotReady, reason == v1.ReasonNoQuorum:
		a.add("If it lasts, read the log of "+m.Name, "logs %s", m.Name)
	case reason == v1.ReasonCannotStart:
		a.add("See all that Kubernetes has said", "get events --field-selector type=Warning")
	}
}
