package member

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/pki"
)

func certified(t *testing.T, dialect *node.Dialect) *setup {
	t.Helper()
	authority, err := pki.NewAuthority("logs", time.Now(), time.Hour)
	must(t, err)
	s := sampleSetup(dialect, true)
	s.certificates.Authority = authority.Certificate
	s.certificates.Node, err = authority.Issue("m-0", node.NodeUnit, []string{"127.0.0.1"}, time.Now(), time.Now().Add(time.Hour))
	must(t, err)
	s.certificates.Agent, err = authority.Issue(node.AgentName, node.AgentUnit, nil, time.Now(), time.Now().Add(time.Hour))
	must(t, err)
	return s
}

// serveTLS starts a server from the rendered files alone. It answers with who the caller is.
func serveTLS(t *testing.T, s *setup) string {
	t.Helper()
	files, err := s.files()
	must(t, err)
	own, err := tls.X509KeyPair(files[certificateFile], files[keyFile])
	must(t, err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who := "nobody"
		if len(r.TLS.PeerCertificates) > 0 {
			who = r.TLS.PeerCertificates[0].Subject.String()
		}
		user, password, _ := r.BasicAuth()
		for line := range strings.Lines(string(files[usersFile])) {
			if hash, found := strings.CutPrefix(strings.TrimSpace(line), user+":$2a$"); found && bcrypt.CompareHashAndPassword([]byte("$2a$"+hash), []byte(password)) == nil {
				who = user
			}
		}
		_, _ = fmt.Fprintf(w, "%q", who)
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{own}, ClientAuth: tls.VerifyClientCertIfGiven, ClientCAs: x509.NewCertPool()}
	server.TLS.ClientCAs.AppendCertsFromPEM(files[authorityFile])
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

func whoAmI(t *testing.T, s *setup, server string) (string, error) {
	t.Helper()
	client, err := s.api()
	must(t, err)
	expect(t, "address", client.base, "https://127.0.0.1:9200")
	client.base = server
	return get[string](t.Context(), client, "/")
}

func TestTheAgentLogsInToElasticsearchByPassword(t *testing.T) {
	s := certified(t, node.Elasticsearch)
	who, err := whoAmI(t, s, serveTLS(t, s))
	must(t, err)
	expect(t, "caller", who, "drover")
	expect(t, "roles", rendered(t, s, "users_roles"), "superuser:admin,drover\n")
}

func TestTheAgentIsOpenSearchsSuperUserByCertificate(t *testing.T) {
	s := certified(t, node.OpenSearch)
	who, err := whoAmI(t, s, serveTLS(t, s))
	must(t, err)
	main := s.config()
	_, err = s.secure(&main)
	must(t, err)
	if !slices.Contains(main.lists["plugins.security.authcz.admin_dn"], who) {
		t.Errorf("%s is not in %v", who, main.lists)
	}
}

func TestTheAgentRefusesAnotherClustersServer(t *testing.T) {
	_, err := whoAmI(t, certified(t, node.Elasticsearch), serveTLS(t, certified(t, node.Elasticsearch)))
	expectError(t, err, "unknown authority")
}

func TestOpenSearchStartsWithOneUser(t *testing.T) {
	s := sampleSetup(node.OpenSearch, true)
	s.Password.Hash = "$2a$10$a/b."
	expect(t, "users", rendered(t, s, "opensearch-security/internal_users.yml"),
		"_meta: {type: internalusers, config_version: 2}\nadmin: {hash: \"$2a$10$a/b.\", backend_roles: [admin]}\n")
}

func TestANewPasswordReachesElasticsearchsFile(t *testing.T) {
	m := memberOn(t, node.Elasticsearch, frozenVolume(t))
	must(t, m.applyPassword(t.Context(), &run{launch: node.Launch{Secure: true}}))
	if users := read(t, m.configDir(), "users"); !strings.HasPrefix(users, "admin:HASH\ndrover:$2a$04$") || m.stored.PasswordID != "second" {
		t.Errorf("the password is %s, and the users are:\n%s", m.stored.PasswordID, users)
	}
}

func TestANewPasswordIsSentToOpenSearchUntilItIsTaken(t *testing.T) {
	const put = `PUT /_plugins/_security/api/internalusers/admin {"hash":"HASH","backend_roles":["admin"]}`
	volume := frozenVolume(t)
	running := &run{launch: node.Launch{Secure: true}, api: scripted(t, node.OpenSearch, exchange{put, 500, "no index yet"}, exchange{put, 200, `{"status": "OK"}`})}
	m := memberOn(t, node.OpenSearch, volume)
	expectError(t, m.applyPassword(t.Context(), running), "no index yet")
	must(t, m.applyPassword(t.Context(), running))
	must(t, memberOn(t, node.OpenSearch, volume).applyPassword(t.Context(), running))
}
