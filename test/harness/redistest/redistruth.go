package redistest

import (
	"cmp"
	"fmt"
	"strconv"

	"drover.dev/drover/test/harness"
)

// redisShape is the part of a Redis's spec that its servers can confirm.
type redisShape struct {
	Version  string `json:"version"`
	Members  int    `json:"members"`
	Sentinel struct {
		Members int `json:"members"`
	} `json:"sentinel"`
}

// truth takes the outcome of a write through the Service.
func (s Servers) truth(want redisShape, refusal error) harness.Truth {
	truth := harness.Truth{Unavailable: refusal, Unready: cmp.Or(refusal, s.differFrom(want)), NotServing: map[string]error{}, Roles: map[string]string{}}
	for _, server := range s {
		if truth.NotServing[server.Pod.Name] = server.NotServing; server.Role != "" {
			truth.Roles[server.Pod.Name] = server.Role
		}
	}
	return truth
}

func (s Servers) differFrom(want redisShape) error {
	primaries, replicas, sentinels := s.Serving("primary"), s.Serving("replica"), s.Serving("sentinel")
	if len(s) != want.Members+want.Sentinel.Members || len(primaries) != 1 || len(replicas) != want.Members-1 || len(sentinels) != want.Sentinel.Members {
		return fmt.Errorf("for %d members and %d Sentinels there are:\n%s", want.Members, want.Sentinel.Members, s)
	}
	primary := primaries[0]
	for _, server := range s {
		switch version := cmp.Or(server.Info["valkey_version"], server.Info["redis_version"]); {
		case server.Pod.DeletionTimestamp != nil || !harness.PodReady(server.Pod):
			return fmt.Errorf("pod %s is not ready, or being deleted", server.Pod.Name)
		case server.Relays:
			return fmt.Errorf("%s passes its clients on", server.Pod.Name)
		case version != want.Version:
			return fmt.Errorf("%s runs %s, not %s", server.Pod.Name, version, want.Version)
		case server.Role == "replica" && server.Info["master_replid"] != primary.Info["master_replid"]:
			return fmt.Errorf("%s does not follow %s", server.Pod.Name, primary.Pod.Name)
		case server.Role != "sentinel":
		case server.Names != primary.Info["run_id"]:
			return fmt.Errorf("%s does not lead to %s", server.Pod.Name, primary.Pod.Name)
		case server.Watch["num-slaves"] != strconv.Itoa(len(replicas)) || server.Watch["num-other-sentinels"] != strconv.Itoa(len(sentinels)-1):
			return fmt.Errorf("%s lists %s replicas and %s other Sentinels", server.Pod.Name, server.Watch["num-slaves"], server.Watch["num-other-sentinels"])
		}
	}
	return nil
}
