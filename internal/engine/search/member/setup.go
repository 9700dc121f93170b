package member

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/search/node"
)

// setup is all that the files of one start are made from.
type setup struct {
	node.Settings
	dialect                *node.Dialect
	host                   agent.Host
	certificates           node.Certificates
	identity               node.Identity
	home, version, dataDir string
	memoryLimit            int64
	// hasSecurity is false for an image without the plugin, whose settings the server would then refuse.
	mayMap, hasSecurity bool
	mountsClaims        bool
	secrets             string
}

// config is the server's main file. Some settings must be lists, since their entries have commas.
type config struct {
	values map[string]string
	lists  map[string][]string
}

func (c config) setDefault(name, value string) {
	if _, set := c.values[name]; !set {
		c.values[name] = value
	}
}

// files returns the texts for the config folder, by name.
func (s *setup) files() (map[string][]byte, error) {
	main := s.config()
	files, err := s.secure(&main)
	files[s.dialect.Program+".yml"] = main.render()
	files[filepath.Join("jvm.options.d", "drover.options")] = []byte(s.javaOptions())
	return files, err
}

func (s *setup) config() config {
	values := map[string]string{node.AwarenessSetting: "zone", "node.store.allow_mmap": strconv.FormatBool(s.mayMap)}
	maps.Copy(values, s.Config)
	maps.Copy(values, map[string]string{
		"cluster.name": s.ClusterName, "node.name": s.host.Name, "node.attr.zone": s.Zone,
		"path.data": s.dataDir, "path.logs": filepath.Join(s.host.RunDir, "logs"),
		"network.host": "0", "network.publish_host": s.host.IP, "http.port": strconv.Itoa(node.Port), "transport.port": strconv.Itoa(node.TransportPort),
		"discovery.seed_providers": "file", "discovery.seed_hosts": s.SeedHost,
		"discovery.initial_state_timeout": "0s", // Else a node with no master would say nothing for half a minute.
	})
	lists := map[string][]string{}
	if s.mountsClaims {
		values["path.repo"] = strings.TrimPrefix(values["path.repo"]+","+protocol.ClaimsDir, ",")
	}
	if s.Roles != nil {
		roles := slices.Clone(s.Roles)
		if at := slices.Index(roles, node.Master); at >= 0 {
			roles[at] = s.dialect.Master
		}
		lists["node.roles"] = roles
	}
	if s.Founder && (s.identity.ClusterUUID == "" || s.identity.Era < s.Era) {
		lists["cluster.initial_"+s.dialect.Master+"_nodes"] = []string{s.host.Name}
	}
	return config{values, lists}
}

// render writes each value as JSON, which is YAML in which no text can be taken for anything else.
func (c config) render() []byte {
	var lines []string
	for name, value := range c.values {
		quoted, _ := json.Marshal(value)
		lines = append(lines, fmt.Sprintf("%s: %s\n", name, quoted))
	}
	for name, list := range c.lists {
		quoted, _ := json.Marshal(list)
		lines = append(lines, fmt.Sprintf("%s: %s\n", name, quoted))
	}
	slices.Sort(lines)
	return []byte(strings.Join(lines, ""))
}

func (s *setup) javaOptions() string {
	// The other half is for Java's own needs and the page cache. Above 30 GiB, pointers would double in size.
	heap := int64(1024)
	if s.memoryLimit > 0 {
		heap = min(s.memoryLimit>>20/2, 30<<10)
	}
	return fmt.Sprintf("-Xms%dm\n-Xmx%[1]dm\n-XX:-HeapDumpOnOutOfMemoryError\n"+
		"-D%[2]s.cgroups.hierarchy.override=/\n", heap, s.dialect.PropertyPrefix)
}
