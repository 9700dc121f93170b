package searchtest

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"

	"drover.dev/drover/test/harness"
)

// Member is what one node says.
type Member struct {
	Pod    corev1.Pod
	Silent error
	// Master is the pod that it follows, and empty when it has none.
	Master, ClusterUUID, NodeID string
}

// Survey is all members, ordered by name.
type Survey []Member

func survey(c Client, pods []corev1.Pod) Survey {
	members := make(Survey, len(pods))
	var asking sync.WaitGroup
	for i, pod := range pods {
		asking.Go(func() {
			state, err := ask[struct {
				UUID   string `json:"cluster_uuid"`
				Master string `json:"master_node"`
				Nodes  map[string]struct{ Name string }
			}](c, pod, "/_cluster/state/master_node,nodes?local=true&filter_path=cluster_uuid,master_node,nodes.*.name")
			members[i] = Member{Pod: pod, Silent: err, Master: state.Nodes[state.Master].Name, ClusterUUID: state.UUID}
			for id, node := range state.Nodes {
				if node.Name == pod.Name {
					members[i].NodeID = id
				}
			}
		})
	}
	asking.Wait()
	return members
}

// In returns the members of a node set.
func (s Survey) In(set string) Survey {
	return slices.DeleteFunc(slices.Clone(s), func(m Member) bool { return m.Pod.Labels["drover.dev/group"] != "search-"+set })
}

// Pods returns the members' pods.
func (s Survey) Pods() (pods []corev1.Pod) {
	for _, m := range s {
		pods = append(pods, m.Pod)
	}
	return pods
}

func (s Survey) String() string {
	var text strings.Builder
	for _, m := range s {
		fmt.Fprintf(&text, "%s at %s: master %q of %s, silent: %v\n", m.Pod.Name, m.Pod.Status.PodIP, m.Master, m.ClusterUUID, m.Silent)
	}
	return text.String()
}

// shape is the part of a spec that the servers can confirm.
type shape struct {
	Version  string
	Members  int
	NodeSets []struct {
		Name    string
		Members int
	}
}

func (s Survey) truth(c Client, want shape) harness.Truth {
	truth := harness.Truth{NotServing: map[string]error{}, Roles: map[string]string{}}
	for _, m := range s {
		if truth.NotServing[m.Pod.Name] = m.Silent; m.Silent == nil && m.Master == "" {
			truth.NotServing[m.Pod.Name] = errors.New("it has no master")
		}
		if m.Master == m.Pod.Name {
			truth.Roles[m.Pod.Name] = "master"
		}
	}
	at := slices.IndexFunc(s, func(m Member) bool { return m.Master == m.Pod.Name })
	if at < 0 {
		truth.Unavailable = fmt.Errorf("none is master:\n%s", s)
		truth.Unready = truth.Unavailable
		return truth
	}
	shards, err := ask[[]struct{ Index, Shard, State, Node, Prirep string }](c, s[at].Pod, "/_cat/shards?format=json")
	truth.Unavailable = err
	for _, shard := range shards {
		holder, _, _ := strings.Cut(shard.Node, " ")
		if cause := truth.NotServing[holder]; shard.Prirep == "p" && (shard.State == "UNASSIGNED" || cause != nil) {
			truth.Unavailable = errors.Join(fmt.Errorf("shard %s of %s is %s on %q", shard.Shard, shard.Index, shard.State, holder), cause)
		}
	}
	truth.Unready = cmp.Or(truth.Unavailable, s.differsFrom(c, s[at], want, truth.NotServing))
	return truth
}

func (s Survey) differsFrom(c Client, master Member, want shape, notServing map[string]error) error {
	nodes, err := ask[[]struct{ Name, Version, Role string }](c, master.Pod, "/_cat/nodes?format=json&h=name,version,role")
	if err != nil {
		return err
	}
	total, dataNodes := 0, 0
	for _, set := range want.NodeSets {
		set.Members = cmp.Or(want.Members, set.Members)
		if total += set.Members; len(s.In(set.Name)) != set.Members {
			return fmt.Errorf("%s has %d pods, not %d", set.Name, len(s.In(set.Name)), set.Members)
		}
	}
	if len(s) != total || len(nodes) != total {
		return fmt.Errorf("there are %d pods and %d nodes for %d members", len(s), len(nodes), total)
	}
	for _, node := range nodes {
		if err := notServing[node.Name]; err != nil || !strings.HasPrefix(node.Version, want.Version) {
			return errors.Join(fmt.Errorf("%s runs %s", node.Name, node.Version), err)
		}
		if strings.ContainsAny(node.Role, "dhws") {
			dataNodes++
		}
	}
	if dataNodes == 1 {
		return nil
	}
	// An index that wants a copy on every node cannot have that on uneven zones.
	indices, err := ask[[]struct{ Index, Health, Rep string }](c, master.Pod, "/_cat/indices?format=json&expand_wildcards=all")
	for _, index := range indices {
		if everywhere := dataNodes > 3 && index.Rep == strconv.Itoa(dataNodes-1); index.Health != "green" && !everywhere && index.Index != Cramped {
			return fmt.Errorf("index %s is %s", index.Index, index.Health)
		}
	}
	return err
}

// Cramped names the one index whose own rules may leave its replica no node.
const Cramped = "cramped"
