package convert

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/gluster"
)

const (
	copies, maxPoolMembers = 3, 48
	// deviceGiB is a guess: neither source says how large a device is.
	deviceGiB = 100
)

// startPool begins a pool of so many servers and devices, which the field lists.
func (c *conversion) startPool(name, namespace *field, guess string, from *field, servers, devices int) *draft {
	namespace = first(namespace, name.source.flag("--namespace", c.Namespace))
	d := c.start(gluster.Options{Namespaces: []string{namespace.word()}}.Driver(), name, namespace, guess)
	if servers == 0 {
		from.fail("it lists no servers")
	}
	members := min(max(servers/copies*copies, copies), maxPoolMembers)
	if members != servers {
		from.guess(fmt.Sprintf("a pool has a multiple of %d members up to %d, so %d became %d", copies, maxPoolMembers, servers, members))
	}
	d.cluster.(*v1.GlusterPool).Spec.Members = int32(members)
	gibibytes := max(deviceGiB, (devices*deviceGiB+members-1)/members)
	d.spec.Version, d.spec.Storage.Size = fallbackGluster, resource.NewQuantity(int64(gibibytes)<<30, resource.BinarySI)
	from.guess(fmt.Sprintf("a device's size is unknown; at %dGi for each of %d devices, storage.size is %s", deviceGiB, devices, d.spec.Storage.Size))
	from.guess("the version is " + fallbackGluster + ", that of Drover's image")
	from.note(Dropped, "host names, addresses, zones and device paths: members use claims, and run wherever those can be")
	if !namespace.filled {
		namespace.guess("is absent; apply the pool in one of the gluster.namespaces of Drover's chart")
	}
	return d
}

// topology reads Heketi's, in which each cluster is a pool.
func (c *conversion) topology(s *source) {
	clusters := s.root.at("clusters").items()
	if len(clusters) == 0 || len(c.drafts)+len(clusters) > maxSources {
		s.root.at("clusters").fail(fmt.Sprintf("it must not be empty, or bring the results to more than %d", maxSources))
		return
	}
	for _, cluster := range clusters {
		servers, devices := cluster.at("nodes").items(), 0
		for _, server := range servers {
			server.at("node", "hostnames").take()
			server.at("node", "zone").take()
			for _, device := range server.at("devices").items() {
				if devices++; device.shape == mapping {
					device = device.at("name")
				}
				device.text()
			}
		}
		c.startPool(cluster.at("name"), cluster.at("namespace"), "gluster", cluster.at("nodes"), len(servers), devices)
	}
}
