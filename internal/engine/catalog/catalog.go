// Package catalog lists the engines, for the operator and the kubectl plugin.
package catalog

import (
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/gluster"
	"drover.dev/drover/internal/engine/redis"
	"drover.dev/drover/internal/engine/search"
	"drover.dev/drover/internal/engine/zookeeper"
)

// Drivers returns one for each kind.
func Drivers(pools gluster.Driver) []engine.Driver {
	return []engine.Driver{redis.ClusterDriver{}, redis.Driver{}, zookeeper.Driver{}, search.Driver{}, pools}
}

// Images returns the default repositories.
func Images() engine.Images {
	return engine.Images{
		"redis": "docker.io/library/redis", "valkey": "docker.io/valkey/valkey", "zookeeper": "docker.io/library/zookeeper",
		"elasticsearch": "docker.elastic.co/elasticsearch/elasticsearch", "opensearch": "docker.io/opensearchproject/opensearch",
		"gluster": "localhost/gluster",
	}
}
