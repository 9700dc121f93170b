package engine

import (
	networkingv1 "k8s.io/api/networking/v1"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/lifecycle"
)

// Plain is most of the Blueprint of an engine with one group of members. Embed it, and add Pod, Connections and Read.
type Plain struct {
	Spec *v1.ClusterSpec
	// Group needs its Name, Members, Pod and Memory.
	Group lifecycle.DesiredGroup
	// Settings are the spec's config, from Spell.
	Settings map[string]string
	Guards   []Guard
}

// Desired has the one group.
func (p *Plain) Desired() lifecycle.Desired {
	group := p.Group
	group.VolumeSize = p.Spec.Storage.Size.Value()
	return lifecycle.Desired{Ephemeral: p.Spec.Storage.Ephemeral, Groups: []lifecycle.DesiredGroup{group}}
}

// Access needs no credentials.
func (*Plain) Access(*Site) Access { return Access{} }

// Storage is the spec's.
func (p *Plain) Storage(string) v1.Storage { return p.Spec.Storage }

// CheckRelease refuses a downgrade to an earlier series.
func (p *Plain) CheckRelease(ran lifecycle.Release) error {
	return RefuseDowngrade(p.Group.Pod.Release, ran)
}

// CheckRecord refuses nothing.
func (*Plain) CheckRecord(*lifecycle.Record) error { return nil }

// Config is the same for all members.
func (p *Plain) Config() Config {
	return Config{ByGroup: map[string]map[string]string{"": p.Settings}, Guards: p.Guards}
}

// Policy is none.
func (*Plain) Policy(*Site) *networkingv1.NetworkPolicy { return nil }
