//go:build servers

package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
)

// startMinIO runs a real server on loopback, with TLS, a key for encryption, and buckets as hosts under example.com.
func startMinIO(t *testing.T) backup.Location {
	program, folder := os.Getenv("DROVER_TEST_MINIO"), t.TempDir()
	if program == "" {
		t.Fatal("DROVER_TEST_MINIO is not set; run make unit")
	}
	donor := httptest.NewTLSServer(nil) // Of a free port, and a certificate.
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	must(t, err)
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})
	must(t, os.WriteFile(filepath.Join(folder, "public.crt"), certificate, 0o600))
	must(t, os.WriteFile(filepath.Join(folder, "private.key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	at := backup.Location{Endpoint: donor.URL, Region: "us-east-1", Prefix: "db", AccessKey: "tester", SecretKey: "a-key-for-tests", Authority: string(certificate)}

	server := exec.CommandContext(t.Context(), program, "server", "--quiet", "--certs-dir", folder, "--address", donor.Listener.Addr().String(), t.TempDir())
	server.Env = []string{
		"HOME=" + folder, "MINIO_ROOT_USER=" + at.AccessKey, "MINIO_ROOT_PASSWORD=" + at.SecretKey, "MINIO_UPDATE=off", "MINIO_BROWSER=off",
		"MINIO_DOMAIN=example.com", "MINIO_KMS_SECRET_KEY=ours:" + base64.StdEncoding.EncodeToString(make([]byte, 32)),
	}
	must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	_, b := openBucketAt(t, at)
	for began := time.Now(); ; time.Sleep(100 * time.Millisecond) {
		if _, err := b.client.ListBuckets(t.Context()); err == nil {
			return at
		} else if time.Since(began) > 2*time.Minute {
			t.Fatal(err)
		}
	}
}

func openBucketAt(t *testing.T, at backup.Location) (*Store, *bucket) {
	t.Helper()
	s, err := Open(at, "")
	must(t, err)
	t.Cleanup(s.Close)
	b := s.objects.(*bucket)
	b.transport.Proxy = nil
	b.transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		_, port, _ := net.SplitHostPort(address)
		return dialWatched(ctx, network, net.JoinHostPort("127.0.0.1", port))
	}
	return s, b
}

// backUpAndVerify has a file of each way of uploading: small, in parts, of unknown size, and packed.
func backUpAndVerify(t *testing.T, s *Store) {
	t.Helper()
	manifest, text := draft(t, s, "first", "id", 1), make([]byte, leastPart+1000)
	_, _ = rand.Read(text)
	for name, size := range map[string]int{"g/empty": 0, "g/small": 1000, "g/large": len(text), "g/packed": len(text)} {
		write := s.Write
		if name == "g/packed" {
			write = s.WritePacked
		}
		file, err := write(t.Context(), manifest.Folder, name, bytes.NewReader(text[:size]), Size{int64(size), true})
		must(t, err)
		manifest.Files = append(manifest.Files, file)
	}
	_, err := s.Commit(t.Context(), manifest)
	must(t, err)
	_, err = s.Verify(t.Context(), "first")
	must(t, err)
}

// between passes each exchange with the server through a function, as a server with other habits would have it.
func between(b *bucket, edit func(*http.Request, *http.Response)) {
	direct := b.transport.Clone()
	b.transport.RegisterProtocol("https", roundTripper(func(request *http.Request) (*http.Response, error) {
		response, err := direct.RoundTrip(request)
		if err == nil {
			edit(request, response)
		}
		return response, err
	}))
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func deny(response *http.Response) {
	_ = response.Body.Close()
	response.StatusCode, response.Body = http.StatusForbidden, io.NopCloser(strings.NewReader("<Error><Code>AccessDenied</Code></Error>"))
	response.Header.Del("X-Minio-Error-Code")
}

func TestBucketsOfARealServer(t *testing.T) {
	server, made := startMinIO(t), 0
	newBucket := func(t *testing.T, options minio.MakeBucketOptions) backup.Location {
		made++
		at := server
		at.Bucket = fmt.Sprint("bucket-", made)
		_, b := openBucketAt(t, at)
		must(t, b.client.MakeBucket(t.Context(), at.Bucket, options))
		return at
	}

	for _, kind := range []struct{ encryption, key string }{{"", ""}, {"AES256", ""}, {"aws:kms", "ours"}} {
		t.Run("encryption "+kind.encryption, func(t *testing.T) {
			at := newBucket(t, minio.MakeBucketOptions{})
			at.Encryption, at.KMSKeyID = kind.encryption, kind.key
			s, b := openBucketAt(t, at)
			backUpAndVerify(t, s)
			objects, err := b.list(t.Context(), ".", true)
			if must(t, err); len(objects) != 6 {
				t.Errorf("the objects are %v", objects)
			}
			for key := range objects {
				object, err := b.client.StatObject(t.Context(), at.Bucket, b.prefix+key, minio.StatObjectOptions{})
				if must(t, err); object.Metadata.Get("X-Amz-Server-Side-Encryption") != kind.encryption {
					t.Errorf("%s has %v", key, object.Metadata)
				}
			}
		})
	}
	t.Run("Object Lock", func(t *testing.T) {
		s, b := openBucketAt(t, newBucket(t, minio.MakeBucketOptions{ObjectLocking: true}))
		must(t, b.client.SetObjectLockConfig(t.Context(), b.name, new(minio.Governance), new(uint(1)), new(minio.Days)))
		between(b, func(request *http.Request, _ *http.Response) { // Amazon demands what MinIO does not.
			if request.Method == http.MethodPut && request.Header.Get("Content-Md5") == "" {
				t.Errorf("%s has no checksum", request.URL)
			}
		})
		backUpAndVerify(t, s)
		must(t, s.Delete(t.Context(), "first"))
		if left, err := s.List(t.Context()); err != nil || len(left) > 0 {
			t.Errorf("there are %v, %v", left, err)
		}
	})
	for _, addressing := range []string{backup.ByPath, backup.ByVirtualHost} {
		t.Run(addressing, func(t *testing.T) {
			at := newBucket(t, minio.MakeBucketOptions{})
			at.Endpoint, at.Addressing = strings.Replace(at.Endpoint, "127.0.0.1", "example.com", 1), addressing
			s, b := openBucketAt(t, at)
			between(b, func(request *http.Request, _ *http.Response) {
				if strings.HasPrefix(request.URL.Host, at.Bucket+".") != (addressing == backup.ByVirtualHost) {
					t.Errorf("it asks for %s", request.URL)
				}
			})
			backUpAndVerify(t, s)
		})
	}
	t.Run("a missing key is denied", func(t *testing.T) {
		s, b := openBucketAt(t, newBucket(t, minio.MakeBucketOptions{}))
		forbidden := false
		between(b, func(request *http.Request, response *http.Response) {
			if response.StatusCode == http.StatusNotFound || forbidden && strings.HasSuffix(request.URL.Path, ".json") {
				deny(response)
			}
		})
		backUpAndVerify(t, s)
		forbidden = true
		if _, err := s.Find(t.Context(), "first"); !errors.Is(err, protocol.ErrLasting) {
			t.Errorf("a backup that may not be read is taken for absent: %v", err)
		}
	})
	t.Run("workload identity", func(t *testing.T) {
		at, token := newBucket(t, minio.MakeBucketOptions{}), filepath.Join(t.TempDir(), "token")
		must(t, os.WriteFile(token, []byte("the-pods-token"), 0o600))
		issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.FormValue("WebIdentityToken") != "the-pods-token" || r.FormValue("RoleArn") != "the-role" {
				t.Errorf("it sends %v", r.Form)
			}
			_, _ = fmt.Fprintf(w, `<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><AssumeRoleWithWebIdentityResult><Credentials>`+
				`<AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey></Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`,
				server.AccessKey, server.SecretKey)
		}))
		defer issuer.Close()
		withoutLogin(t)
		t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", token)
		t.Setenv("AWS_ROLE_ARN", "the-role")
		t.Setenv("AWS_ENDPOINT_URL_STS", issuer.URL)
		at.AccessKey, at.SecretKey = "", ""
		s, _ := openBucketAt(t, at)
		backUpAndVerify(t, s)
	})
}
