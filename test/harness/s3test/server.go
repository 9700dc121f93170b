//go:build linux

// Package s3test runs a real S3 server, SeaweedFS, where the lab's pods can reach it.
package s3test

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"drover.dev/drover/test/harness"
)

// What the server has, and takes.
const (
	Bucket     = "backups"
	SecretName = "s3-keys"
	AccessKey  = "scenario"
	SecretKey  = "a-key-for-tests"
)

// Server listens on loopback. Pods reach it through its Gate.
type Server struct {
	Gate    *Gate
	Client  *minio.Client
	folder  string
	ports   []string
	process *exec.Cmd
	// product is SeaweedFS when empty. authority is empty without TLS.
	product   Product
	authority string
}

// Start runs a server until the test ends. Its data is in folder, which may hold that of an earlier one.
func Start(t *testing.T, folder string) *Server {
	t.Helper()
	s := prepare(t, folder)
	s.Run(t)
	return s
}

func prepare(t *testing.T, folder string) *Server {
	t.Helper()
	harness.NeedLab(t, "starts an S3 server on the lab's network")
	s := &Server{folder: folder, ports: freePorts(t, 8)}
	identities := fmt.Sprintf(`{"identities": [{"name": "scenario", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin", "Read", "List", "Write"]}]}`, AccessKey, SecretKey)
	harness.Must(t, os.WriteFile(filepath.Join(folder, "identities.json"), []byte(identities), 0o600))
	// The master notes its own address, which is another in each run.
	stale, _ := filepath.Glob(filepath.Join(folder, "m[0-9]*"))
	for _, path := range stale {
		harness.Must(t, os.RemoveAll(path))
	}
	address := net.JoinHostPort("127.0.0.1", s.ports[0])
	s.Client, s.Gate = connect(t, address), openGate(t, address)
	t.Cleanup(s.Kill)
	return s
}

func connect(t *testing.T, address string) *minio.Client {
	t.Helper()
	client, err := minio.New(address, &minio.Options{Creds: credentials.NewStaticV4(AccessKey, SecretKey, ""), Region: "us-east-1", MaxRetries: 1})
	harness.Must(t, err)
	return client
}

// ThroughGate returns a client that goes the way that pods do.
func (s *Server) ThroughGate(t *testing.T) *minio.Client {
	t.Helper()
	return connect(t, strings.TrimPrefix(s.Gate.URL, "http://"))
}

func freePorts(t *testing.T, count int) (ports []string) {
	t.Helper()
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		harness.Must(t, err)
		defer func() { _ = listener.Close() }()
		_, port, _ := net.SplitHostPort(listener.Addr().String())
		ports = append(ports, port)
	}
	return ports
}

func (s *Server) seaweedFS(t *testing.T) *exec.Cmd {
	t.Helper()
	args := []string{
		"server", "-dir=" + s.folder, "-ip=127.0.0.1", "-s3", "-s3.config=identities.json", "-s3.port.iceberg=0",
		"-master.electionTimeout=1s", "-master.volumeSizeLimitMB=1024", "-volume.max=64", "-volume.minFreeSpace=1GiB",
		"-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock",
	}
	for i, part := range []string{"s3", "master", "volume", "filer"} {
		args = append(args, "-"+part+".port="+s.ports[2*i], "-"+part+".port.grpc="+s.ports[2*i+1])
	}
	if s.authority != "" {
		args = append(args, "-s3.cert.file="+certificateFile, "-s3.key.file="+keyFile)
	}
	return exec.Command(programIn(t, "DROVER_WEED"), args...)
}

// Run starts the server after Kill, and waits until it stores.
func (s *Server) Run(t *testing.T) {
	t.Helper()
	log, err := os.Create(filepath.Join(s.folder, "log"))
	harness.Must(t, err)
	defer func() { _ = log.Close() }()
	if s.process = s.seaweedFS(t); s.product == MinIO {
		s.process = s.minIO(t)
	}
	s.process.Dir, s.process.Stdout, s.process.Stderr, s.process.SysProcAttr = s.folder, log, log, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	harness.Must(t, s.process.Start())
	harness.Await(t, "the S3 server", func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
		defer cancel()
		_ = s.Client.MakeBucket(ctx, Bucket, minio.MakeBucketOptions{}) // It may exist.
		probe := strings.Repeat("x", 1<<16)
		if _, err := s.Client.PutObject(ctx, Bucket, "probe", strings.NewReader(probe), int64(len(probe)), minio.PutObjectOptions{}); err != nil {
			text, _ := os.ReadFile(log.Name())
			return fmt.Errorf("%w; its log ends:\n%s", err, text[max(len(text)-1500, 0):])
		}
		return nil
	})
}

// Kill ends the server with no warning.
func (s *Server) Kill() {
	if s.process != nil {
		_, _ = s.process.Process.Kill(), s.process.Wait()
		s.process = nil
	}
}

// Admit gives a namespace the keys.
func (s *Server) Admit(t *testing.T, namespace *harness.Namespace) {
	t.Helper()
	entries := map[string]string{"AWS_ACCESS_KEY_ID": AccessKey, "AWS_SECRET_ACCESS_KEY": SecretKey + "\n"}
	if s.authority != "" {
		entries["ca.crt"] = s.authority
	}
	namespace.SetSecret(t, SecretName, entries)
}

// Field is the s3 field of a spec.
func (s *Server) Field(prefix string) string {
	return fmt.Sprintf("s3: {endpoint: %q, bucket: %s, prefix: %s, secretName: %s}", s.Gate.URL, Bucket, prefix, SecretName)
}

// Keys lists the objects under a prefix.
func (s *Server) Keys(t *testing.T, prefix string) (keys []string) {
	t.Helper()
	for object := range s.Client.ListObjectsIter(t.Context(), Bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		if harness.Must(t, object.Err); !strings.HasSuffix(object.Key, "/") {
			keys = append(keys, object.Key)
		}
	}
	return keys
}

// Change replaces an object until undo is called.
func (s *Server) Change(t *testing.T, key string, change func([]byte) []byte) (undo func()) {
	t.Helper()
	object, err := s.Client.GetObject(t.Context(), Bucket, key, minio.GetObjectOptions{})
	harness.Must(t, err)
	was, err := io.ReadAll(object)
	harness.Must(t, cmp.Or(err, object.Close()))
	s.Put(t, key, change(bytes.Clone(was)))
	return func() { s.Put(t, key, was) }
}

// Put stores an object.
func (s *Server) Put(t *testing.T, key string, text []byte) {
	t.Helper()
	_, err := s.Client.PutObject(t.Context(), Bucket, key, bytes.NewReader(text), int64(len(text)), minio.PutObjectOptions{})
	harness.Must(t, err)
}
