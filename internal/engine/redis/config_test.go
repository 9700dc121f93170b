package redis

import (
	"maps"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "drover.dev/drover/api/v1"
)

func TestConfigIsSpeltAsTheServerReadsIt(t *testing.T) {
	got, err := spellConfig(v1.Config{
		"activedefrag":         {Raw: []byte(`true`)},
		"lazyfree-lazy-expire": {Raw: []byte(`false`)},
		"appendonly":           {Raw: []byte(`"NO"`)},
		"save":                 {Raw: []byte(`[900, 1]`)},
		"cluster-node-timeout": {Raw: []byte(`5000`)},
		"search.max_results":   {Raw: []byte(`1e+06`)},
	})
	want := map[string]string{
		"activedefrag": "yes", "lazyfree-lazy-expire": "no", "appendonly": "no", "save": "900 1",
		"cluster-node-timeout": "5000", "search.max_results": "1000000",
	}
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestConfigRefusals(t *testing.T) {
	for _, c := range []struct {
		names     []string
		raw, want string
	}{
		{[]string{"requirepass", "RequirePass", "masterauth", "primaryauth", "user", "aclfile"}, `"x"`, "is owned"},
		{[]string{"port", "dir", "replicaof", "slaveof", "cluster-slave-no-failover"}, `"x"`, "is owned"},
		{[]string{"include", "loadmodule", "rename-command"}, `"x"`, "is owned"},
		{[]string{"cluster-announce-ip", "cluster-announce-client-ipv4", "tls-port"}, `"x"`, "is owned"},
		// Names are written to the config unquoted.
		{[]string{"", "HZ", "port 1", " port", `"port"`, "#hz", "hz\nport", "hz\n", "max*"}, `1`, "is not the name of a setting"},
		{[]string{"min-slaves-to-write"}, `0`, "write min-replicas-to-write"},
		{[]string{"maxmemory-policy"}, `"noeviction\nport 1"`, "has a newline"},
	} {
		for _, name := range c.names {
			if _, err := spellConfig(v1.Config{name: {Raw: []byte(c.raw)}}); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("%q: %s gives %v, want %q", name, c.raw, err, c.want)
			}
		}
	}
}

func TestElectionsOutwaitTheFailoverTimeout(t *testing.T) {
	const name = "cluster-node-timeout"
	for _, c := range []struct {
		timeout     time.Duration
		given, want string
	}{
		{0, "", ""}, {0, "5000", "5000"}, {0, "4999", "at least 5000"}, {0, "15s", "at least 5000"},
		{30 * time.Second, "", "31000"}, {30 * time.Second, "60000", "60000"}, {30 * time.Second, "15000", "at least 31000"},
	} {
		f := family{RedisFamilySpec: &v1.RedisFamilySpec{Failover: v1.Failover{Timeout: &metav1.Duration{Duration: c.timeout}}}, config: map[string]string{}}
		if c.given != "" {
			f.config[name] = c.given
		}
		if err := f.outwaitLease(); err == nil && f.config[name] != c.want || err != nil && (!strings.HasPrefix(c.want, "at least") || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%+v gives %q, %v", c, f.config[name], err)
		}
	}
}

func TestRefusalDoesNotRepeatAPassword(t *testing.T) {
	if _, err := spellConfig(v1.Config{"requirepass": {Raw: []byte(`"hunter2"`)}}); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
