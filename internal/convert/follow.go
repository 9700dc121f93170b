package convert

import (
	"fmt"

	v1 "drover.dev/drover/api/v1"
)

// Follow has each cluster follow the old one. It fails where that would rest on a guess.
func (r *Result) Follow() error {
	for _, cluster := range r.Clusters {
		old, follows := r.Old[cluster]
		switch {
		case !follows:
			return fmt.Errorf("--follow: %s is a %s, which cannot follow another cluster", cluster.GetName(), cluster.GetObjectKind().GroupVersionKind().Kind)
		case old.Address == "":
			return fmt.Errorf("--follow: %s: %s", cluster.GetName(), old)
		}
		follow := &v1.Follow{Address: old.Address, SentinelMasterName: old.SentinelMasterName}
		note := func(message string) {
			r.Notes = append(r.Notes, Note{Origin: cluster.GetName(), Field: "follow", Message: message, Verdict: Guessed})
		}
		if old.TLS {
			follow.TLS = &v1.FollowTLS{}
			note("name the Secret with the old cluster's ca.crt, and a client certificate if it asks for one, in follow.tls.secretName")
		}
		switch cluster := cluster.(type) {
		case *v1.Redis:
			cluster.Spec.Follow = follow
		case *v1.RedisCluster:
			cluster.Spec.Follow = follow
		case *v1.ZooKeeper: // Observers need no login, and the password that the charts know is one for SASL.
			cluster.Spec.Follow = follow
			continue
		}
		if follow.SecretName, follow.Key, follow.User = old.SecretName, old.Key, old.User; old.UnknownLogin != "" {
			note("no password is sent, since " + old.UnknownLogin + "; name it in follow.secretName")
		}
	}
	return nil
}
