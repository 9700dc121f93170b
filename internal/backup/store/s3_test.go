package store

import (
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
)

func TestAPrivateAuthorityMustBeGiven(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/backups/a/b/manifests/first.json" {
			t.Errorf("the request is for %s", r.URL)
		}
		w.WriteHeader(http.StatusNotFound)
		_, _ = io.WriteString(w, "<Error><Code>NoSuchKey</Code></Error>")
	}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	for given, want := range map[string]string{"": "is not trusted", string(authority): "there is no backup first in s3://backups/a/b"} {
		s, err := Open(backup.Location{Endpoint: server.URL, Region: "here", Bucket: "backups", Prefix: "/a/b/", AccessKey: "a", SecretKey: "s", Authority: given}, "")
		must(t, err)
		if _, err := s.Need(t.Context(), "first"); !errors.Is(err, protocol.ErrLasting) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		s.Close()
	}
}
