package member

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/vfs"
)

// fakeTool notes its calls. Like the real one, it puts a plugin's config into the folder that it is given.
const fakeTool = `#!/bin/sh
conf=$PREFIX_PATH_CONF
echo "${0##*/} $*" >>"${0%/*}/../calls"
case "$*" in
*missing) echo "ERROR: no such plugin" >&2; exit 64 ;;
install*) echo default >"$conf/plugin.yml" ;;
add-file*) echo filled >"$conf/keystore" ;;
*) read -r answer && [ "$answer" = y ] ;;
esac
`

func inFakeImage(t *testing.T, dialect *node.Dialect, volume string, settings node.Settings) *Member {
	t.Helper()
	m := memberOn(t, dialect, volume)
	m.home, m.secretsDir = t.TempDir(), t.TempDir()
	for _, name := range []string{"calls", "config/jvm.options", "plugins/bundled/plugin.jar"} {
		must(t, vfs.ReplaceFile(filepath.Join(m.home, name), nil, false))
	}
	for _, tool := range []string{"plugin", "keystore", "node"} {
		path := filepath.Join(m.home, "bin", dialect.Program+"-"+tool)
		must(t, vfs.ReplaceFile(path, []byte(strings.Replace(fakeTool, "PREFIX", dialect.EnvPrefix, 1)), false))
		must(t, os.Chmod(path, 0o700))
	}
	m.stored.Settings = &settings
	return m
}

func prepareStart(t *testing.T, m *Member) error {
	t.Helper()
	next, ready := m.nextSetup()
	if !ready {
		t.Fatal("the member lacks settings")
	}
	return m.prepare(t.Context(), next)
}

func TestPluginsAreInstalledOnceAndKeepTheirConfig(t *testing.T) {
	m := inFakeImage(t, node.Elasticsearch, t.TempDir(), node.Settings{Plugins: []string{"bundled", "analysis-icu", "file:///own.zip"}})
	for range 2 {
		must(t, prepareStart(t, m))
		expect(t, "calls", read(t, m.home, "calls"), "elasticsearch-plugin install --batch analysis-icu\nelasticsearch-plugin install --batch file:///own.zip\n")
		expect(t, "the plugin's config", read(t, m.configDir(), "plugin.yml"), "default\n")
	}
}

func TestAFailedInstallIsQuotedAndTriedAgain(t *testing.T) {
	m := inFakeImage(t, node.OpenSearch, t.TempDir(), node.Settings{Plugins: []string{"missing"}})
	for range 2 {
		expectError(t, prepareStart(t, m), "opensearch-plugin install: exit status 64: ERROR: no such plugin")
	}
}

func TestSecureSettingsArePassedAsFiles(t *testing.T) {
	m := inFakeImage(t, node.Elasticsearch, t.TempDir(), node.Settings{})
	const name = "s3.client.default.secret_key"
	path := filepath.Join(m.secretsDir, name)
	must(t, vfs.ReplaceFile(filepath.Join(m.secretsDir, "..data", name), []byte("hush"), false))
	must(t, os.Symlink("..data/"+name, path))
	must(t, prepareStart(t, m))
	expect(t, "calls", read(t, m.home, "calls"), "elasticsearch-keystore add-file --force -- "+name+" "+path+"\n")
	expect(t, "the server's keystore", read(t, m.configDir(), "keystore"), "filled\n")

	before := m.secretsDigest()
	must(t, os.WriteFile(path, []byte("edited"), 0o600))
	expect(t, "an edit is noticed", m.secretsDigest() != before, true)
}

func TestNoServerStartsWithoutTheSecurityThatWasAskedFor(t *testing.T) {
	m := inFakeImage(t, node.OpenSearch, frozenVolume(t), node.Settings{Secure: true, Era: 2})
	if err := prepareStart(t, m); !errors.Is(err, errLacksSecurity) || !m.lacksSecurity {
		t.Errorf("got %v", err)
	}
	must(t, os.Mkdir(filepath.Join(m.home, "plugins", "opensearch-security"), 0o750))
	must(t, prepareStart(t, m))
	expect(t, "it still lacks security", m.lacksSecurity, false)
}

func TestANewEraCutsANodeLooseOnce(t *testing.T) {
	for calls, settings := range map[string]node.Settings{
		"":                                      {Era: 2, Founder: true},
		"elasticsearch-node detach-cluster\n":   {Era: 3},
		"elasticsearch-node unsafe-bootstrap\n": {Era: 3, Founder: true},
	} {
		m := inFakeImage(t, node.Elasticsearch, frozenVolume(t), settings)
		must(t, prepareStart(t, m))
		must(t, prepareStart(t, m))
		expect(t, "calls", read(t, m.home, "calls"), calls)
	}
}

func TestTheCauseIsFoundInAJSONLog(t *testing.T) {
	const log = `ute","error.type":"java.lang.IllegalStateException","error.stack_trace":"java.lang.IllegalStateException: failed\n\tat a.B(B.java:1)\n` +
		`Caused by: java.io.IOException: no \"room\"\n\tat c.D(D.java:2)\n"}` + "\nERROR: Elasticsearch died while starting up, with exit code 1\n"
	expect(t, "cause", (&Member{}).Complaint(log), `java.io.IOException: no "room"`)
}
