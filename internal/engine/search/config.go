package search

import (
	"errors"
	"regexp"
	"strings"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine"
	"drover.dev/drover/internal/engine/search/node"
)

// owned lists the settings that Drover's guarantees rest on.
var owned = engine.Names(`
	cluster.name cluster.initial_master_nodes cluster.initial_cluster_manager_nodes cluster.auto_shrink_voting_configuration discovery.
	node.name node.roles node.master node.data node.ingest node.voting_only node.attr.zone path.data path.logs path.home
	network.host network.bind_host network.publish_host http.host http.bind_host http.port
	transport.host transport.bind_host transport.publish_host transport.port transport.publish_port
	xpack.security.enabled xpack.security.autoconfiguration. xpack.security.http.ssl. xpack.security.transport.ssl. xpack.security.authc.realms.file.
	plugins.security.disabled plugins.security.ssl. plugins.security.ssl_only transport.ssl. plugins.security.nodes_dn plugins.security.authcz.admin_dn
	plugins.security.allow_default_init_securityindex ` + node.ExcludeSetting)

var settingName = regexp.MustCompile(`^[A-Za-z0-9_-]+(\.[A-Za-z0-9_-]+)+$`)

func spellConfig(config v1.Config) (map[string]string, error) {
	return engine.Spell(config, engine.Spelling{True: "true", False: "false", Separator: ","}, func(name, value string) error {
		switch {
		case owned.Has(name):
			return engine.ErrOwned
		case !settingName.MatchString(name):
			return errors.New("is not the name of a setting; write it in full, with dots")
		case strings.Contains(value, "${"):
			return errors.New("has ${ in its value, which the server would take for a variable")
		}
		return nil
	})
}

var guards = []engine.Guard{
	{Names: engine.Names("path.shared_data node.local_storage node.attr.remote_store. cluster.remote_store.state.enabled"),
		Harms: engine.AnyChange, OnceStored: true, Why: "the node would look for its stored shards in another place"},
	{Names: engine.Names("node.max_local_storage_nodes"), Harms: engine.AnyValue, Why: "a node could start empty, in a second folder beside its data"},
	{Names: engine.Names("gateway.auto_import_dangling_indices"), Harms: engine.Becoming("true"), Why: "a stale copy of an index could be taken for the current one"},
}

func (b *blueprint) Config() engine.Config {
	config := engine.Config{ByGroup: map[string]map[string]string{}, Guards: guards}
	for _, set := range b.sets {
		config.ByGroup[set.Name] = set.launch.Config
	}
	return config
}
