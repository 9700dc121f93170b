package member

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"path/filepath"
	"strconv"

	"golang.org/x/crypto/bcrypt"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/vfs"
)

// The files of TLS, in the config folder.
const (
	authorityFile   = "drover/ca.crt"
	certificateFile = "drover/tls.crt"
	keyFile         = "drover/tls.key"
)

// secure adds the security settings to main, and returns the files that they need.
func (s *setup) secure(main *config) (files map[string][]byte, err error) {
	files = map[string][]byte{}
	if s.Secure {
		files[authorityFile], files[certificateFile], files[keyFile] = []byte(s.certificates.Authority), []byte(s.certificates.Node.Certificate), []byte(s.certificates.Node.Key)
	}
	if s.dialect == node.Elasticsearch {
		err = s.secureElasticsearch(main, files)
	} else if s.hasSecurity {
		s.secureOpenSearch(main, files)
	}
	return files, err
}

// secureElasticsearch uses the file realm, which works with no master.
func (s *setup) secureElasticsearch(main *config, files map[string][]byte) (err error) {
	main.values["xpack.security.enabled"] = strconv.FormatBool(s.Secure)
	if !s.Secure {
		return nil
	}
	for _, layer := range []string{"xpack.security.http.ssl.", "xpack.security.transport.ssl."} {
		main.values[layer+"enabled"], main.values[layer+"certificate_authorities"] = "true", authorityFile
		main.values[layer+"certificate"], main.values[layer+"key"] = certificateFile, keyFile
	}
	main.values["xpack.security.transport.ssl.verification_mode"] = "certificate" // Pod IPs are in no certificate.
	main.values["xpack.security.authc.realms.file.drover.order"] = "-100"
	main.values["xpack.security.authc.realms.native.native.order"] = "-99" // Naming one realm would turn off the other.
	files["users_roles"] = []byte("superuser:" + node.AdminUser + "," + node.AgentName + "\n")
	files[usersFile], err = realmUsers(s.host, s.Password)
	return err
}

const usersFile = "users"

func realmUsers(host agent.Host, admin node.Password) ([]byte, error) {
	own, err := bcrypt.GenerateFromPassword([]byte(host.Key.Password(node.AgentName)), bcrypt.MinCost) // It is 256 random bits.
	return fmt.Appendf(nil, "%s:%s\n%s:%s\n", node.AdminUser, admin.Hash, node.AgentName, own), err
}

// secureOpenSearch makes the agent the super-user by certificate, which works before the security index does.
func (s *setup) secureOpenSearch(main *config, files map[string][]byte) {
	main.values["plugins.security.disabled"] = strconv.FormatBool(!s.Secure)
	if !s.Secure {
		return
	}
	for _, layer := range []string{"plugins.security.ssl.http.", "plugins.security.ssl.transport."} {
		main.values[layer+"pemtrustedcas_filepath"], main.values[layer+"pemcert_filepath"], main.values[layer+"pemkey_filepath"] = authorityFile, certificateFile, keyFile
	}
	main.values["plugins.security.ssl.http.enabled"] = "true"
	// Pod IPs are in no certificate. Early 2.x knows only this name, and later versions refuse to be given both.
	main.values["plugins.security.ssl.transport.enforce_hostname_verification"] = "false"
	main.values["plugins.security.allow_default_init_securityindex"] = "true"
	if _, set := main.values["plugins.security.restapi.roles_enabled"]; !set {
		main.values["plugins.security.restapi.roles_enabled"] = "all_access"
	}
	main.lists["plugins.security.nodes_dn"] = []string{"CN=*,OU=" + node.NodeUnit}
	main.lists["plugins.security.authcz.admin_dn"] = []string{"CN=" + node.AgentName + ",OU=" + node.AgentUnit}
	// This replaces the image's demo users, whose passwords are public.
	files[filepath.Join(node.OpenSearch.SecurityPlugin, "internal_users.yml")] = fmt.Appendf(nil,
		"_meta: {type: internalusers, config_version: 2}\n%s: {hash: %q, backend_roles: [admin]}\n", node.AdminUser, s.Password.Hash)
}

// api returns the client for a server that is started so.
func (s *setup) api() (*api, error) {
	transport := &http.Transport{DialContext: s.host.Dial, DisableCompression: true}
	client := &api{dialect: s.dialect, base: fmt.Sprintf("http://127.0.0.1:%d", node.Port), client: &http.Client{Transport: transport}}
	if !s.Secure {
		return client, nil
	}
	client.base = fmt.Sprintf("https://127.0.0.1:%d", node.Port)
	transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(s.certificates.Authority))
	if s.dialect == node.Elasticsearch {
		client.password = s.host.Key.Password(node.AgentName)
		return client, nil
	}
	own, err := s.certificates.Agent.TLS()
	transport.TLSClientConfig.Certificates = []tls.Certificate{own}
	return client, err
}

// applyPassword gives a running server the admin's password, if it has not got that one from this agent yet.
func (m *Member) applyPassword(ctx context.Context, run *run) (err error) {
	m.mu.Lock()
	password, applied := m.stored.Settings.Password, m.stored.PasswordID
	m.mu.Unlock()
	if !run.launch.Secure || password.ID == applied {
		return nil
	}
	if m.dialect == node.Elasticsearch {
		var users []byte
		if users, err = realmUsers(m.host, password); err == nil {
			err = vfs.ReplaceFile(filepath.Join(m.configDir(), usersFile), users, false)
		}
	} else {
		err = run.api.setAdminHash(ctx, password.Hash)
	}
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.store(func(next *stored) { next.PasswordID = password.ID })
}
