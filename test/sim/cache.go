package sim

import (
	"cmp"
	"slices"
	"time"

	"drover.dev/drover/internal/lifecycle"
)

// listing is the API's objects at one moment.
type listing struct {
	pods       []listedPod
	claims     []listedClaim
	sets       []statefulSet
	operations []lifecycle.Operation
}

type listedPod struct {
	Place
	pod      lifecycle.Pod
	obstacle *lifecycle.Finding
}

type listedClaim struct {
	Place
	claim lifecycle.Claim
}

// staleness is a listing that the cache goes on showing. Each kind has its own watch, so they lag apart.
type staleness struct {
	listing
	ofPods, ofClaims bool
	until            time.Duration
}

func (w *World) list() listing {
	found := listing{sets: w.sets, pods: make([]listedPod, len(w.pods)), claims: make([]listedClaim, len(w.claims))}
	for i, pod := range w.pods {
		found.pods[i] = listedPod{pod.Place, pod.shown, pod.obstacle}
		if pod.Node != nil {
			found.pods[i].pod.Node = pod.Node.shown
		}
	}
	for i, claim := range w.claims {
		found.claims[i] = listedClaim{claim.Place, claim.shown}
		pod := w.pod(claim.Name)
		found.claims[i].claim.Stranded = claim.home != nil && claim.home.shown.Gone && pod != nil && pod.Node == nil && pod.obstacle != nil
	}
	for _, operation := range w.operations {
		found.operations = append(found.operations, operation.Operation)
	}
	return found
}

// read lists as the operator does: a live read renews only the pods and the claims.
func (w *World) read(live bool) listing {
	found, stale := w.list(), &w.operator.stale
	if w.now >= stale.until {
		return found
	}
	found.sets, found.operations = stale.sets, stale.operations
	if stale.ofPods && !live {
		found.pods = stale.pods
	}
	if stale.ofClaims && !live {
		found.claims = stale.claims
	}
	return found
}

// members lists the places that the record names, and those of pods and claims beyond them.
func (l listing) members(record *lifecycle.Record) []*lifecycle.Member {
	members := make([]*lifecycle.Member, 0, len(l.pods))
	at := func(group string, ordinal int, name string) *lifecycle.Member {
		for _, m := range members {
			if m.Ordinal == ordinal && m.Group == group {
				return m
			}
		}
		if name == "" {
			name = lifecycle.MemberName(clusterName, group, ordinal)
		}
		members = append(members, &lifecycle.Member{Name: name, Group: group, Ordinal: ordinal})
		return members[len(members)-1]
	}
	for i := range l.pods {
		listed := &l.pods[i]
		m := at(listed.Group, listed.Ordinal, listed.Name)
		m.Pod, m.Obstacle = &listed.pod, listed.obstacle
	}
	for i := range l.claims {
		listed := &l.claims[i]
		at(listed.Group, listed.Ordinal, listed.Name).Claim = &listed.claim
	}
	for _, group := range record.Groups {
		for ordinal := range group.Members {
			at(group.Name, ordinal, "")
		}
	}
	slices.SortFunc(members, func(a, b *lifecycle.Member) int { return cmp.Compare(a.Name, b.Name) })
	return members
}
