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
	own, err := tls.X509KeyPair(files[certificateFile(httpLayer)], files[keyFile(httpLayer)])
	must(t, err)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		who := "nobody"
		if len(r.TLS.PeerCertificates) > 0 {
			who = r.TLS.PeerCertificates[0].Subject.String()
		}
		user, password, _ := r.BasicAuth()
		for line := range strings.Lines(string(files["users"])) {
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
	client := s.api(func() node.Certificates { return s.certificates })
	expect(t, "address", client.base, "https://127.0.0.1:9200")
	client.base = server
	return get[string](t.Context(), client, "/")
}

func TestTheAgentLogsInToElasticsearchByPassword(t *testing.T) {
	s := certified(t, node.Elasticsearch)
	who, err := whoAmI(t, s, serveTLS(t, s))
	must(t, err)
	expect(t, "caller", who, "drover")
	expect(t, "roles", rendered(t, s, "users_roles"), "drover-:drover-\nsuperuser:admin,drover\n")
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

func TestAUsersAuthorityVouchesForNoCaller(t *testing.T) {
	s, theirs := certified(t, node.OpenSearch), certified(t, node.OpenSearch)
	s.certificates.Given = pki.Identity{Pair: theirs.certificates.Node, Trust: theirs.certificates.Authority}
	expect(t, "what clients see", rendered(t, s, certificateFile(httpLayer)), theirs.certificates.Node.Certificate)
	expect(t, "what nodes see", rendered(t, s, certificateFile(transportLayer)), s.certificates.Node.Certificate)
	if who, err := whoAmI(t, theirs, serveTLS(t, s)); err == nil {
		t.Errorf("logged in as %s", who)
	}
}

func TestOpenSearchStartsWithOneUser(t *testing.T) {
	s := sampleSetup(node.OpenSearch, true)
	s.Password.Hash = "$2a$10$a/b."
	expect(t, "users", rendered(t, s, "opensearch-security/internal_users.yml"),
		"_meta: {type: internalusers, config_version: 2}\nadmin: {hash: \"$2a$10$a/b.\", backend_roles: [admin]}\n")
}

func TestOnlyDroversOwnEntriesLeaveTheSecurityIndex(t *testing.T) {
	const users = " /_plugins/_security/api/internalusers/"
	server := scripted(t, node.OpenSearch,
		exchange{"GET" + users, 200, `{"by-hand": {"description": "mine"}, "gone": {"description": "Managed by Drover: 01"}}`},
		exchange{"DELETE" + users + "gone", 200, "{}"})
	_, _, err := server.reconcileEntries(t.Context(), "internalusers", nil)
	must(t, err)
}
