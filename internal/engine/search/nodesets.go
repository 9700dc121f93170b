package search

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/lifecycle"
)

const groupPrefix = "search-"

// nodeSet is one of the spec's, with what it inherits from the cluster.
type nodeSet struct {
	lifecycle.DesiredGroup
	storage v1.Storage
	launch  node.Launch
}

func (b *blueprint) resolve(set *v1.NodeSet, images engine.Images) (nodeSet, error) {
	storage := b.spec.Storage
	storage.Size, storage.ClassName = cmp.Or(set.Storage.Size, storage.Size), cmp.Or(set.Storage.ClassName, storage.ClassName)
	storage.Ephemeral = *cmp.Or(set.Storage.Ephemeral, &storage.Ephemeral)

	if storage.Size.Sign() <= 0 {
		return nodeSet{}, errors.New("storage.size: it must be a positive quantity such as 10Gi")
	}

	pod := engine.PodInputs(&b.spec.ClusterSpec, b.dialect.Name, images)
	pod.Resources = *cmp.Or(set.Resources, &pod.Resources)
	if set.PodTemplate != nil {
		pod.GroupTemplate = set.PodTemplate.Raw
	}
	for _, source := range b.spec.Keystore {
		pod.Secrets = append(pod.Secrets, source.SecretName)
	}

	roles := node.Roles(slices.Clone(set.Roles))
	for i, role := range roles {
		if role == b.dialect.Master {
			roles[i] = node.Master
		} else if !slices.Contains(b.dialect.Roles, role) {
			return nodeSet{}, fmt.Errorf("roles: %s has no role %q; it has %s", b.dialect.Name, role, strings.Join(b.dialect.Roles, ", "))
		}
	}
	slices.Sort(roles)
	if roles.Master() && storage.Ephemeral {
		return nodeSet{}, errors.New("storage.ephemeral: masters need volumes, since the cluster is lost with a majority of theirs")
	}

	merged := v1.Config{}
	maps.Copy(merged, b.spec.Config)
	maps.Copy(merged, set.Config)
	config, err := spellConfig(merged)
	return nodeSet{
		lifecycle.DesiredGroup{Name: groupPrefix + set.Name, Members: int(cmp.Or(b.spec.Members, set.Members)), Pod: pod, Memory: memory, VolumeSize: storage.Size.Value(), Ephemeral: storage.Ephemeral},
		storage, node.Launch{Config: config, Roles: slices.Compact(roles), Plugins: b.spec.Plugins},
	}, err
}

func (b *blueprint) checkRolesCovered() error {
	lacks := func(has func(node.Roles) bool) bool {
		return !slices.ContainsFunc(b.sets, func(set nodeSet) bool { return set.Members > 0 && has(set.launch.Roles) })
	}
	switch {
	case lacks(node.Roles.Master):
		return errors.New("nodeSets: no member has the role master")
	case lacks(node.Roles.Indexes):
		return errors.New("nodeSets: no member has a data role; search, warm and data_frozen hold only copies of what others have written")
	}
	return nil
}
