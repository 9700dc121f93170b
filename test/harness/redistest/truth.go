package redistest

import (
	"errors"
	"fmt"
	"slices"

	"drover.dev/drover/test/harness"
)

// shape is the part of a spec that the servers can confirm.
type shape struct {
	Version string `json:"version"`
	Shards  int    `json:"shards"`
	Members int    `json:"membersPerShard"`
	Expose  struct {
		Type string `json:"type"`
	} `json:"expose"`
}

func (s Survey) truth(want shape) harness.Truth {
	truth := harness.Truth{
		Unavailable: s.unavailable(), Unready: s.differsFrom(want),
		NotServing: map[string]error{}, Roles: map[string]string{},
	}
	for _, m := range s {
		truth.NotServing[m.Pod.Name] = m.notServing()
		if m.Silent == nil {
			truth.Roles[m.Pod.Name] = m.role()
		}
	}
	return truth
}

func (m Member) role() string {
	if m.IsPrimary() {
		return "primary"
	}
	return "replica"
}

func (m Member) notServing() error {
	switch {
	case m.Silent != nil:
		return fmt.Errorf("%s does not answer: %w", m.Pod.Name, m.Silent)
	case m.Refusal != nil:
		return fmt.Errorf("%s refuses writes: %w", m.Pod.Name, m.Refusal)
	case !m.IsPrimary() && m.Info["master_link_status"] != "up":
		return fmt.Errorf("%s has no link to its primary", m.Pod.Name)
	}
	return nil
}

func (s Survey) unavailable() error {
	writable := make([]bool, Slots)
	var causes []error
	for _, m := range s {
		if err := m.notServing(); err != nil {
			causes = append(causes, err)
			continue
		}
		for _, slot := range m.Self.Slots {
			writable[slot] = true
		}
	}
	if slot := slices.Index(writable, false); slot >= 0 {
		return errors.Join(fmt.Errorf("no member takes writes for slot %d", slot), errors.Join(causes...))
	}
	return nil
}

// differsFrom returns the first way in which the servers are not a whole, redundant cluster of this shape.
func (s Survey) differsFrom(want shape) error {
	if err := s.unavailable(); err != nil {
		return err
	}
	if len(s) != want.Shards*want.Members {
		return fmt.Errorf("there are %d pods for %d shards of %d", len(s), want.Shards, want.Members)
	}
	for shard := range want.Shards {
		if err := s.Shard(ShardName(shard)).notOneShard(want); err != nil {
			return fmt.Errorf("%s: %w", ShardName(shard), err)
		}
	}
	for _, m := range s {
		if err := s.disagreesWith(m); err != nil {
			return fmt.Errorf("in the view of %s, %w", m.Pod.Name, err)
		}
	}
	return nil
}

func (s Survey) notOneShard(want shape) error {
	for _, m := range s {
		switch err := m.notServing(); {
		case err != nil:
			return err
		case m.Pod.DeletionTimestamp != nil:
			return fmt.Errorf("%s is being deleted", m.Pod.Name)
		case m.Version() != want.Version:
			return fmt.Errorf("%s runs %s, not %s", m.Pod.Name, m.Version(), want.Version)
		case m.Self.OpenSlots > 0:
			return fmt.Errorf("%s has %d slots in motion", m.Pod.Name, m.Self.OpenSlots)
		}
	}
	primaries, replicas := s.Primaries(), s.Replicas()
	if len(s) != want.Members || len(primaries) != 1 || len(replicas) != want.Members-1 {
		return fmt.Errorf("of %d members, %d own slots and %d are replicas", len(s), len(primaries), len(replicas))
	}
	primary := primaries[0]
	if slots, even := len(primary.Self.Slots), Slots/want.Shards; slots < even || slots > even+1 {
		return fmt.Errorf("it has %d slots, where an even share is %d", slots, even)
	}
	for _, m := range replicas {
		if m.Self.PrimaryID != primary.Self.ID {
			return fmt.Errorf("%s does not follow %s", m.Pod.Name, primary.Pod.Name)
		}
	}
	return nil
}

// disagreesWith compares one member's view with what each member says of itself.
func (s Survey) disagreesWith(m Member) error {
	ids := s.IDs()
	for _, node := range m.View {
		i := slices.Index(ids, node.ID)
		switch {
		case i < 0:
			return fmt.Errorf("a stranger or a removed member is listed: %s", node.Line)
		case slices.Contains(node.Flags, "fail"), slices.Contains(node.Flags, "noaddr"):
			return fmt.Errorf("%s is %v", s[i].Pod.Name, node.Flags)
		case !slices.Equal(node.Slots, s[i].Self.Slots):
			return fmt.Errorf("%s has other slots than it claims", s[i].Pod.Name)
		}
	}
	if len(m.View) != len(s) {
		return fmt.Errorf("there are %d members, not %d", len(m.View), len(s))
	}
	if state := m.Info["cluster_state"]; state != "ok" {
		return fmt.Errorf("the cluster's state is %s", state)
	}
	return nil
}
