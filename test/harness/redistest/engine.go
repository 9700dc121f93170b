// Package redistest is the Redis and Valkey half of the harness: what the servers say, and a client for the ledger.
package redistest

import (
	"fmt"
	"strings"
	"testing"

	"drover.dev/drover/test/harness"
)

// Engine is one release of a server.
type Engine struct{ Distribution, Version string }

// The servers that scenarios run.
var (
	Redis72  = Engine{"Redis", "7.2.11"}
	Redis88  = Engine{"Redis", "8.8.0"}
	Valkey91 = Engine{"Valkey", "9.1.0"}
)

// Name is the prefix of the server's programs.
func (e Engine) Name() string { return strings.ToLower(e.Distribution) }

func (e Engine) String() string { return e.Name() + "-" + e.Version }

// Image makes the server's image available to the nodes and returns its reference.
func (e Engine) Image(t *testing.T) string {
	t.Helper()
	upstream := map[string]string{"Redis": "docker.io/library/redis", "Valkey": "docker.io/valkey/valkey"}
	return harness.EngineImage(t, e.Name(), upstream[e.Distribution], e.Version)
}

// Spec is the manifest of a RedisCluster.
type Spec struct {
	// Engine is Redis 7.2 when left out.
	Engine Engine
	// Members counts the pods of each shard.
	Shards, Members int
	// More holds further fields in YAML, such as "expose: {type: NodePort}".
	More string
}

// Fields makes the spec's image available and returns the spec in YAML.
func (s Spec) Fields(t *testing.T) string {
	t.Helper()
	if s.Engine == (Engine{}) {
		s.Engine = Redis72
	}
	s.Engine.Image(t)
	fields := fmt.Sprintf("distribution: %s, version: %s, shards: %d, membersPerShard: %d",
		s.Engine.Distribution, s.Engine.Version, s.Shards, s.Members)
	return strings.TrimSuffix(fields+", "+s.More, ", ")
}
