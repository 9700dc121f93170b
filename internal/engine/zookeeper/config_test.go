package zookeeper

import (
	"encoding/json"
	"maps"
	"strings"
	"testing"

	v1 "drover.dev/drover/api/v1"
)

func spell(t *testing.T, text string) (map[string]string, error) {
	t.Helper()
	var config v1.Config
	if err := json.Unmarshal([]byte(text), &config); err != nil {
		t.Fatal(err)
	}
	return spellConfig(config)
}

func TestConfigIsSpeltAsZooKeeperReadsIt(t *testing.T) {
	got, err := spell(t, `{"snapCount": 1e5, "audit.enable": true, "4lw.commands.whitelist": ["ruok", "cons"], "metricsProvider.httpPort": 7000}`)
	want := map[string]string{"snapCount": "100000", "audit.enable": "true", "4lw.commands.whitelist": "ruok,cons", "metricsProvider.httpPort": "7000"}
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestConfigThatIsRefused(t *testing.T) {
	for text, cause := range map[string]string{
		`{"server.4": "a:1:2"}`: "owned", `{"forceSync": "no"}`: "owned", `{"ssl.quorum.clientAuth": "none"}`: "owned",
		`{"ticktime": 1}`: "not a setting", `{"admin.x=1\nskipACL": "yes"}`: "not a setting",
		`{"tickTime": "2s"}`: "whole number", `{"audit.enable": "yes"}`: "true or false", `{"ensembleAuthName": "a\nskipACL=yes"}`: "newline",
	} {
		if _, err := spell(t, text); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
