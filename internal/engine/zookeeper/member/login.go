package member

import (
	"embed"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"drover.dev/drover/internal/engine/zookeeper/peer"
	"drover.dev/drover/internal/vfs"
)

// classes are compiled from the folder java by make generate, since the stock image has no compiler.
//
//go:embed classes
var classes embed.FS

const (
	classesDir      = "classes"
	passwordsFile   = "passwords"
	clientTrustFile = "client-trust.pem"
	saslProvider    = "org.apache.zookeeper.server.auth.SASLAuthenticationProvider"
)

// gate is the part of a login that the server reads only as it starts.
type gate struct {
	required    bool
	authorities string
}

func gateOf(login *peer.Login) gate {
	if login == nil {
		return gate{}
	}
	return gate{required: true, authorities: login.Authorities}
}

// requireLogin completes the server's settings.
func (l launch) requireLogin(settings map[string]string) {
	schemes := []string{"drover"}
	if l.gate.authorities != "" {
		schemes = append(schemes, "x509")
		settings["ssl.clientAuth"], settings["ssl.trustStore.location"] = "want", filepath.Join(l.runDir, clientTrustFile)
	}
	if slices.Contains(slices.Collect(maps.Values(settings)), saslProvider) {
		schemes = append(schemes, "sasl")
	}
	maps.Copy(settings, map[string]string{
		"authProvider.droverPassword": "drover.PasswordCheck", "authProvider.droverAdmitted": "drover.Admitted",
		"drover.passwords":     filepath.Join(l.runDir, passwordsFile),
		"enforce.auth.enabled": "true", "enforce.auth.schemes": strings.Join(schemes, ","),
	})
}

func (l launch) writeLoginFiles() error {
	err := fs.WalkDir(classes, classesDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		class, err := classes.ReadFile(path)
		return errors.Join(err, vfs.WriteFile(filepath.Join(l.runDir, path), class))
	})
	return errors.Join(err, vfs.WriteFile(filepath.Join(l.runDir, clientTrustFile), []byte(l.gate.authorities)))
}

// writePasswords takes effect at once. When the login is turned off, the last ones stay valid until the server restarts.
func writePasswords(runDir string, login *peer.Login) error {
	if login == nil {
		return nil
	}
	return vfs.EnsureFile(filepath.Join(runDir, passwordsFile), []byte(strings.Join(login.Hashes, "\n")))
}
