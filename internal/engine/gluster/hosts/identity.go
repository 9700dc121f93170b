package hosts

import (
	"crypto/tls"
	"errors"
	"path/filepath"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/pki"
	"drover.dev/drover/internal/vfs"
)

// Gluster reads its identity from fixed places: OpenSSL's folder, which differs between builds, and glusterd's default one.
const secureAccess = "/var/lib/glusterd/secure-access"

var identityDirs = []string{"/etc/ssl", "/usr/lib/ssl"}

// Identify makes every Gluster program in this container show the pool's certificate, and trust no other.
// It returns the same for the agent's own calls.
func Identify(host agent.Host) (*tls.Config, error) {

	identity, err := pki.Shared(host.Key.Password("gluster-peers"))
	if err != nil {
		return nil, err
	}
	own, err := tls.X509KeyPair([]byte(identity.Certificate), []byte(identity.Key))
	for _, dir := range identityDirs {
		for suffix, text := range map[string]string{"pem": identity.Certificate, "ca": identity.Certificate, "key": identity.Key} {
			err = errors.Join(err, vfs.EnsureFile(filepath.Join(host.Root+dir, "glusterfs."+suffix), []byte(text)))
		}
	}
	// The agent calls only its own pod, and learns no more than whether that answers.
	config := &tls.Config{Certificates: []tls.Certificate{own}, InsecureSkipVerify: true, MinVersion: tls.VersionTLS12}
	return config, errors.Join(err, vfs.EnsureFile(host.Root+secureAccess, []byte("\n")))
}
