package convert

import (
	"fmt"
	"net"
	"strconv"
	"strings"
)

// The ports that clients use unless the source names another.
const redisPort, sentinelPort, zooKeeperPort = 6379, 26379, 2181

const unknownRelease = "its Service is named after the Helm release, which values do not hold; give that with --name"

// OldCluster says how the source's cluster is reached from inside Kubernetes. It is worked out from the input, and not tried.
type OldCluster struct {
	// Address is HOST:PORT, of the Sentinels if SentinelMasterName is set. It is "" exactly if UnknownAddress says why.
	Address, UnknownAddress string
	// SecretName and Key hold the password, in the old cluster's namespace.
	// They are "" if it has none, or if UnknownLogin says why they cannot be known.
	SecretName, Key, UnknownLogin string
	// User is "" for Redis's user "default".
	User               string
	SentinelMasterName string
	// OpenSentinels take no password, even if the servers do.
	OpenSentinels bool
	TLS           bool
	// ClientCertificate says that it admits only clients that show one.
	ClientCertificate bool
}

func (o OldCluster) String() string {
	if o.Address == "" {
		return "the old cluster's address is unknown: " + o.UnknownAddress
	}
	parts := []string{"the old cluster answers at " + o.Address}
	if o.SentinelMasterName != "" {
		parts = append(parts, "where Sentinels know it as "+o.SentinelMasterName)
	}
	if o.TLS {
		parts = append(parts, "over TLS")
	}
	if o.ClientCertificate {
		parts = append(parts, "to clients with a certificate")
	}
	if o.User != "" {
		parts = append(parts, "to the user "+o.User)
	}
	switch {
	case o.SecretName != "":
		parts = append(parts, fmt.Sprintf("with the password in the Secret %s, key %s", o.SecretName, o.Key))
	case o.UnknownLogin != "":
		parts = append(parts, "but "+o.UnknownLogin)
	default:
		parts = append(parts, "with no password")
	}
	return strings.Join(parts, ", ")
}

// answersAtName is answersAt for a Service that is named after the cluster.
func (d *draft) answersAtName(prefix, suffix string, port int32) {
	switch {
	case d.nameField.filled:
		d.answersAt(prefix+d.sourceName, suffix, port)
	case d.source.chart != nil:
		d.old.UnknownAddress = unknownRelease
	default:
		d.old.UnknownAddress = "the resource has no name"
	}
}

// answersAt records the old cluster's Service, whose name has a base that is "" if it depends on an unknown release.
func (d *draft) answersAt(base, suffix string, port int32) {
	if base == "" {
		d.old.UnknownAddress = unknownRelease
		return
	}
	host := base + suffix
	if namespace := d.cluster.GetNamespace(); namespace != "" {
		host += "." + namespace + ".svc"
	}
	d.old.Address = net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// hasPassword records the old cluster's Secret, unless its name is "".
func (d *draft) hasPassword(secretName, key string) {
	if secretName != "" {
		d.old.SecretName, d.old.Key = secretName, key
	}
}

// oldCluster is for a finished draft. It gives false for the kinds whose readers record none.
func (d *draft) oldCluster() (OldCluster, bool) {
	old := d.old
	if isOpen := d.login.auth != nil && d.login.auth.Disabled; old.SecretName == "" && !isOpen {
		old.UnknownLogin = "the input does not show whether it has a password, or in which Secret"
	}
	return old, old.Address != "" || old.UnknownAddress != ""
}
