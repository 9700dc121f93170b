// Package catalog lists the engines, for the operator and the kubectl plugin.
package catalog

import (
	"maps"

	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/gluster"
	"drover.dev/drover/internal/engine/redis"
	"drover.dev/drover/internal/engine/search"
	"drover.dev/drover/internal/engine/zookeeper"
)

// Drivers returns one for each kind.
func Drivers(pools gluster.Options) []engine.Driver {
	return []engine.Driver{
		redis.ClusterDriver,
		redis.Driver,
		zookeeper.Driver,
		search.Driver,
		pools.Driver(),
	}
}

// Images returns the default repositories.
func Images() engine.Images {
	images := engine.Images{}
	for _, driver := range Drivers(gluster.Options{}) {
		maps.Copy(images, driver.Images)
	}
	return images
}
