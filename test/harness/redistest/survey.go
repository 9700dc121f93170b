package redistest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
)

// Survey is what all members say at one moment, sorted by pod name.
type Survey []Member

func survey(pods []corev1.Pod, as login) Survey {
	members := make(Survey, len(pods))
	var asking sync.WaitGroup
	for i, pod := range pods {
		m := &members[i]
		*m = Member{Pod: pod, Shard: shardOf(pod.Name), Silent: errors.New("its pod has no IP")}
		if pod.Status.PodIP != "" {
			asking.Go(func() { m.Silent = m.ask(context.Background(), Address(pod), as) })
		}
	}
	asking.Wait()
	return members
}

// shardOf turns NAME-shard-S-N into shard-S.
func shardOf(pod string) string {
	return pod[strings.LastIndex(pod, "shard-"):strings.LastIndex(pod, "-")]
}

// ShardName is the name of the shard with this number.
func ShardName(shard int) string { return fmt.Sprint("shard-", shard) }

// Where returns the members that pass the test.
func (s Survey) Where(test func(Member) bool) Survey {
	return slices.DeleteFunc(slices.Clone(s), func(m Member) bool { return !test(m) })
}

// Shard returns the members of one shard.
func (s Survey) Shard(name string) Survey {
	return s.Where(func(m Member) bool { return m.Shard == name })
}

// OnNode returns the members on one node.
func (s Survey) OnNode(node string) Survey {
	return s.Where(func(m Member) bool { return m.Pod.Spec.NodeName == node })
}

// Primaries returns the members that own slots.
func (s Survey) Primaries() Survey {
	return s.Where(func(m Member) bool { return m.IsPrimary() && len(m.Self.Slots) > 0 })
}

// Replicas returns the members that answered as replicas.
func (s Survey) Replicas() Survey {
	return s.Where(func(m Member) bool { return m.Silent == nil && !m.IsPrimary() })
}

// Shards returns the shards that the members belong to.
func (s Survey) Shards() []string {
	var shards []string
	for _, m := range s {
		shards = append(shards, m.Shard)
	}
	return slices.Compact(shards)
}

// Pods returns the members' pods.
func (s Survey) Pods() []corev1.Pod {
	var pods []corev1.Pod
	for _, m := range s {
		pods = append(pods, m.Pod)
	}
	return pods
}

// IDs returns the members' node IDs.
func (s Survey) IDs() []string {
	var ids []string
	for _, m := range s {
		ids = append(ids, m.Self.ID)
	}
	return ids
}

// Runs identifies, by pod name, each server process together with its pod.
func (s Survey) Runs() map[string]string {
	runs := map[string]string{}
	for _, m := range s {
		runs[m.Pod.Name] = string(m.Pod.UID) + "/" + m.Info["run_id"]
	}
	return runs
}

// Owners returns each slot's shard, or "" where no shard or more than one claims it.
func (s Survey) Owners() []string {
	owners := make([]string, Slots)
	var contested []int
	for _, m := range s.Primaries() {
		for _, slot := range m.Self.Slots {
			if owners[slot] != "" && owners[slot] != m.Shard {
				contested = append(contested, slot)
			}
			owners[slot] = m.Shard
		}
	}
	for _, slot := range contested {
		owners[slot] = ""
	}
	return owners
}

func (s Survey) String() string {
	const widest = 260 // slots in motion can make a line of any length
	var text strings.Builder
	for _, m := range s {
		if m.Silent != nil {
			fmt.Fprintf(&text, "%s at %s: %v\n", m.Pod.Name, m.Pod.Status.PodIP, m.Silent)
			continue
		}
		fmt.Fprintf(&text, "%s at %s: state=%s follows=%s link=%s keys=%s refusal=%v\n", m.Pod.Name, m.Pod.Status.PodIP,
			m.Info["cluster_state"], m.Info["master_host"], m.Info["master_link_status"], m.Info["db0"], m.Refusal)
		for _, node := range m.View {
			line := strings.Replace(node.Line, node.ID, fmt.Sprintf("%.8s", node.ID), 1)
			fmt.Fprintf(&text, "    %.*s\n", widest, strings.Replace(line, node.PrimaryID, fmt.Sprintf("%.8s", node.PrimaryID), 1))
		}
	}
	return text.String()
}
