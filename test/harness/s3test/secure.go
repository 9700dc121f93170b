//go:build linux

package s3test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"drover.dev/drover/test/harness"
)

// Product is the make of a server.
type Product string

// The products.
const (
	SeaweedFS Product = "SeaweedFS"
	MinIO     Product = "MinIO"
)

// The files of a server's certificate, under the names at which MinIO looks.
const certificateFile, keyFile = "public.crt", "private.key"

// StartSecure is Start for a server that speaks only TLS, with a certificate from a private authority.
func StartSecure(t *testing.T, product Product) *Server {
	t.Helper()
	s, certificate := prepare(t, t.TempDir()), harness.NewCertificate(t, "store", "127.0.0.1", harness.LabHost)
	s.product, s.authority, s.Gate.URL = product, certificate["ca.crt"], strings.Replace(s.Gate.URL, "http:", "https:", 1)
	harness.Must(t, os.WriteFile(filepath.Join(s.folder, certificateFile), []byte(certificate["tls.crt"]), 0o600))
	harness.Must(t, os.WriteFile(filepath.Join(s.folder, keyFile), []byte(certificate["tls.key"]), 0o600))
	var err error
	s.Client, err = minio.New("127.0.0.1:"+s.ports[0], &minio.Options{
		Creds: credentials.NewStaticV4(AccessKey, SecretKey, ""), Region: "us-east-1", MaxRetries: 1,
		Secure: true, Transport: &http.Transport{TLSClientConfig: harness.BindingTLS(s.authority, "127.0.0.1")},
	})
	harness.Must(t, err)
	s.Run(t)
	return s
}

func (s *Server) minIO(t *testing.T) *exec.Cmd {
	t.Helper()
	command := exec.Command(programIn(t, "DROVER_MINIO"), "server", "--certs-dir", s.folder, "--address", "127.0.0.1:"+s.ports[0], filepath.Join(s.folder, "data"))
	command.Env = []string{"HOME=" + s.folder, "MINIO_ROOT_USER=" + AccessKey, "MINIO_ROOT_PASSWORD=" + SecretKey, "MINIO_UPDATE=off", "MINIO_BROWSER=off"}
	return command
}

func programIn(t *testing.T, variable string) string {
	t.Helper()
	if os.Getenv(variable) == "" {
		t.Fatalf("%s must name the server's program; `make e2e` sees to that", variable)
	}
	return os.Getenv(variable)
}
