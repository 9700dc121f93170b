package member

import (
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/pki"
)

// peerIdentity returns the key that all servers of the ensemble derive alike, and a certificate for it.
// Each trusts only that key, or it would follow the leader of any ensemble that has inherited a peer's IP.
// ZooKeeper's other means, a SASL login, shuts out a joiner whose ID is lower than a voter's.
func peerIdentity(key channel.Key) (pki.Pair, error) {
	return pki.Shared(key.Password("zookeeper-peers"))
}
