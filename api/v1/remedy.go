package v1

// Remedy is one thing that a person can do about a finding. `kubectl drover explain` turns it into a command.
type Remedy struct {
	// Reason is that of the finding.
	Reason string `json:"reason"`

	// Action is the kind of command.
	Action RemedyAction `json:"action"`

	// When says in words what it is for.
	When string `json:"when"`

	// Kind of the object to act on, where the action does not tell.
	// +optional
	Kind string `json:"kind,omitempty"`

	// Name of the object, member, node or Gluster volume to act on.
	// +optional
	Name string `json:"name,omitempty"`

	// Keys that a Secret needs.
	// +listType=atomic
	// +optional
	Keys []string `json:"keys,omitempty"`
}

// RemedyAction is a kind of command. Later releases may add some.
type RemedyAction string

// The actions.
const (
	ActionAcceptDataLoss RemedyAction = "AcceptDataLoss"
	ActionConnect        RemedyAction = "Connect"
	ActionCreateSecret   RemedyAction = "CreateSecret"
	ActionCutOver        RemedyAction = "CutOver"
	ActionDeleteObject   RemedyAction = "DeleteObject"
	ActionEditSecret     RemedyAction = "EditSecret"
	ActionEditSpec       RemedyAction = "EditSpec"
	ActionGiveUpNode     RemedyAction = "GiveUpNode"
	ActionListNodes      RemedyAction = "ListNodes"
	ActionListSplitBrain RemedyAction = "ListSplitBrain"
	ActionListVolumes    RemedyAction = "ListVolumes"
	ActionListWarnings   RemedyAction = "ListWarnings"
	ActionReadLog        RemedyAction = "ReadLog"
	ActionReplaceMember  RemedyAction = "ReplaceMember"
	ActionRestartMember  RemedyAction = "RestartMember"
	ActionResume         RemedyAction = "Resume"
	ActionUpload         RemedyAction = "Upload"
)
