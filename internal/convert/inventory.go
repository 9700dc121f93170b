package convert

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	v1 "drover.dev/drover/api/v1"
)

const glusterVariable = "openshift_storage_glusterfs_"

// inventory makes a pool of each of openshift-ansible's two Gluster groups.
func (c *conversion) inventory(s *source) {
	before := len(c.drafts)
	c.inventoryPool(s.root, "glusterfs", glusterVariable, "storage")
	c.inventoryPool(s.root, "glusterfs_registry", glusterVariable+"registry_", "registry")
	if len(c.drafts) == before {
		s.root.at("[glusterfs]").fail("the inventory has no hosts in this group or in [glusterfs_registry]")
	}
}

var devicePath = regexp.MustCompile(`/[^\s'",\]\\]+`)

func (c *conversion) inventoryPool(root *field, group, prefix, defaultName string) {
	variable := func(name string) *field {
		if own := root.at("["+group+":vars]", name); own.filled {
			return own
		}
		return first(root.at("[OSEv3:vars]", name), root.at("[all:vars]", name))
	}
	servers, listed, devices := map[string]bool{}, 0, 0
	for _, entry := range hostsOf(root, group, map[string]bool{}) {
		names, err := expandHosts(entry.key)
		if err != nil {
			entry.fail(err.Error())
		}
		paths := first(entry.at("glusterfs_devices"), variable("glusterfs_devices")).text()
		for _, name := range names {
			if !servers[name] {
				servers[name], devices = true, devices+len(devicePath.FindAllString(paths, -1))
			}
		}
		if listed += len(names); listed > maxHosts {
			entry.fail(errTooManyHosts.Error())
			return
		}
		// The pool's note covers the host itself, and its other variables are listed.
		entry.entered, entry.parent.entered = true, true
	}
	if len(servers) == 0 {
		return
	}
	namespace := first(variable(prefix+"namespace"), variable(glusterVariable+"namespace"))
	d := c.startPool(variable(prefix+"name"), namespace, defaultName, root.at("["+group+"]"), len(servers), devices)

	class := &d.cluster.(*v1.GlusterPool).Spec.StorageClass
	class.Name = "glusterfs-" + d.cluster.GetName()
	if wanted := variable(prefix + "storageclass"); !wanted.flag(group == "glusterfs") {
		wanted.guess("every pool has a StorageClass, and this one's is " + class.Name)
	}
	if isDefault := variable(prefix + "storageclass_default"); isDefault.flag(false) {
		class.Default = true
		isDefault.guess("is kept; set storage.className too, or members' volumes would come from the pool itself")
	}
	variable(prefix + "block_deploy").drop("block volumes are not offered")
	if selector := variable(prefix + "nodeselector"); selector.filled {
		if key, value, _ := strings.Cut(selector.value, "="); validation.IsQualifiedName(key) == nil && validation.IsValidLabelValue(value) == nil {
			selector.take()
			d.pod(&d.spec.PodTemplate).Spec.NodeSelector = map[string]string{key: value}
		}
	}
}

// hostsOf gives the host lines of a group and of the groups within it.
func hostsOf(root *field, group string, seen map[string]bool) (hosts []*field) {
	if seen[group] {
		return nil
	}
	seen[group] = true
	hosts = append(hosts, root.at("["+group+"]").children...)
	for _, child := range root.at("[" + group + ":children]").children {
		child.take()
		hosts = append(hosts, hostsOf(root, child.key, seen)...)
	}
	return hosts
}
