package search

import "testing"

func TestConfigThatIsRefused(t *testing.T) {
	for setting, cause := range map[string]string{
		"cluster.initial_master_nodes: [a]": "owned", "discovery.type: single-node": "owned", "cluster.routing.allocation.exclude._name: a": "owned",
		"xpack.security.http.ssl.enabled: false": "owned", "xpack.security.authc.realms.file.mine.order: 1": "owned",
		"plugins.security.ssl_only: true": "owned", "transport.ssl.enforce_hostname_verification: true": "owned",
		"cluster: {name: x}": "flat list", "cluster: x": "in full", `"a.b: 1\nnode.name": x`: "in full",
		`a.b: "${HOME}"`: "variable", `a.b: "x\nnode.name: y"`: "newline",
		"node.attr.rack: r1": "", "xpack.security.authc.realms.ldap.corp.order: 1": "", "cluster.routing.allocation.awareness.attributes: rack": "",
	} {
		_, err := tryDraw(t, elasticsearch+oneSet+", config: {"+setting+"}")
		expectRefusal(t, setting, err, cause)
	}
}
