package member

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/vfs"
)

// secure adds the security settings to main, and returns the files that they need.
func (s *setup) secure(main *config) (files map[string][]byte, err error) {
	files = map[string][]byte{}
	if s.Secure {
		files = certificateFiles(s.certificates)
	}
	if s.dialect == node.Elasticsearch {
		err = s.secureElasticsearch(main, files)
	} else if s.hasSecurity {
		s.secureOpenSearch(main, files)
	}
	return files, err
}

// secureElasticsearch uses the file realm, which works with no master.
func (s *setup) secureElasticsearch(main *config, files map[string][]byte) error {
	main.values["xpack.security.enabled"] = strconv.FormatBool(s.Secure)
	if !s.Secure {
		return nil
	}
	for _, layer := range layers {
		prefix := "xpack.security." + layer + ".ssl."
		main.values[prefix+"enabled"], main.values[prefix+"certificate_authorities"] = "true", authorityFile
		main.values[prefix+"certificate"], main.values[prefix+"key"] = certificateFile(layer), keyFile(layer)
	}
	main.values["xpack.security.transport.ssl.verification_mode"] = "certificate" // Pod IPs are in no certificate.
	main.values["xpack.security.authc.realms.file.drover.order"] = "-100"
	main.values["xpack.security.authc.realms.native.native.order"] = "-99" // Naming one realm would turn off the other.
	main.setDefault("resource.reload.interval.high", "1s")
	realm, err := realmFiles(s.host, s.home, &s.Settings)
	maps.Copy(files, realm)
	return err
}

// systemIndices hold the secrets and the state of the stock image's plugins.
const systemIndices = `.opendistro-alerting-config .opendistro-alerting-alert* .opendistro-anomaly-results* .opendistro-anomaly-detector*
	.opendistro-anomaly-checkpoints .opendistro-anomaly-detection-state .opendistro-asynchronous-search-response* .opendistro-reports-*
	.opensearch-knn-models .opensearch-notebooks .opensearch-notifications-* .opensearch-observability .geospatial-ip2geo-data*
	.plugins-flow-framework-* .plugins-ml-* .ql-datasources .replication-metadata-store`

// secureOpenSearch makes the agent the super-user by certificate, which works before the security index does.
func (s *setup) secureOpenSearch(main *config, files map[string][]byte) {
	main.values["plugins.security.disabled"] = strconv.FormatBool(!s.Secure)
	if !s.Secure {
		return
	}
	for _, layer := range layers {
		prefix := "plugins.security.ssl." + layer + "."
		// Never the user's authority, or whoever has a certificate from it could pass for the agent.
		main.values[prefix+"pemtrustedcas_filepath"] = authorityFile
		main.values[prefix+"pemcert_filepath"], main.values[prefix+"pemkey_filepath"] = certificateFile(layer), keyFile(layer)
		if atLeast(s.version, 2, 19) { // Before that, a certificate for other names takes a restart.
			main.values[prefix+"enforce_cert_reload_dn_verification"] = "false"
		}
	}
	main.values["plugins.security.ssl.http.enabled"] = "true"
	// Pod IPs are in no certificate. Early 2.x knows only this name, and later versions refuse to be given both.
	main.values["plugins.security.ssl.transport.enforce_hostname_verification"] = "false"
	main.values["plugins.security.allow_default_init_securityindex"] = "true"
	main.values["plugins.security.ssl_cert_reload_enabled"] = "true"
	main.setDefault("plugins.security.restapi.roles_enabled", node.OpenSearch.Superuser)
	main.setDefault("plugins.security.system_indices.enabled", "true")
	main.setDefault("plugins.security.system_indices.indices", strings.Join(strings.Fields(systemIndices), ","))
	main.lists["plugins.security.nodes_dn"] = []string{"CN=*,OU=" + node.NodeUnit}
	main.lists["plugins.security.authcz.admin_dn"] = []string{"CN=" + node.AgentName + ",OU=" + node.AgentUnit}
	// This replaces the image's demo users, whose passwords are public.
	files[filepath.Join(node.OpenSearch.SecurityPlugin, "internal_users.yml")] = fmt.Appendf(nil,
		"_meta: {type: internalusers, config_version: 2}\n%s: {hash: %q, backend_roles: [admin]}\n", node.AdminUser, s.Password.Hash)
}

// makePrivate sets the modes without which the security plugin warns of each file.
func makePrivate(folder string) error {
	return vfs.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.Chmod(path, 0o700)
		}
		return os.Chmod(path, 0o600)
	})
}

// api returns the client for a server that is started so. Each new connection takes the agent's certificate from own.
func (s *setup) api(own func() node.Certificates) *api {
	transport := &http.Transport{DialContext: s.host.Dial, DisableCompression: true}
	client := &api{dialect: s.dialect, base: fmt.Sprintf("http://127.0.0.1:%d", node.Port), client: &http.Client{Transport: transport}}
	client.alwaysLocal = s.dialect == node.Elasticsearch && atLeast(s.version, 9, 2)
	if !s.Secure {
		return client
	}
	client.base, transport.TLSClientConfig = fmt.Sprintf("https://127.0.0.1:%d", node.Port), loopbackTLS()
	if s.dialect == node.Elasticsearch {
		client.user, client.password = node.AgentName, s.host.Key.Password(node.AgentName)
		return client
	}
	transport.TLSClientConfig.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		certificate, err := own().Agent.TLS()
		return &certificate, err
	}
	return client
}

// loopbackTLS takes any certificate, since the call stays in the pod, and must also reach a server whose own is out of date.
func loopbackTLS() *tls.Config {
	return &tls.Config{InsecureSkipVerify: true, MinVersion: tls.VersionTLS12}
}

// awaitsSecurity reports whether clients still get 503, which the agent's certificate is exempt from.
func (a *api) awaitsSecurity(ctx context.Context) (bool, error) {
	_, err := get[nothing](ctx, a, "/_plugins/_security/health")
	if refusal, is := errors.AsType[*statusError](err); is && refusal.status == http.StatusServiceUnavailable {
		return true, nil
	}
	return false, err
}
