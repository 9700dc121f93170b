// Package share is how a pool's one Gluster volume is shared out: a directory with a size limit for each claim.
//
// On every node a mounter pod keeps the whole volume mounted. The CSI plugin binds directories from that
// mount into pods, and the operator asks any one mounter to make and remove them.
package share

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"drover.dev/drover/internal/agent/protocol"
)

const (
	// Driver is the name of the CSI driver.
	Driver = "gluster.drover.dev"
	// PoolParameter of a StorageClass names the pool, as NAMESPACE/NAME.
	PoolParameter = "pool"
	// MounterLabel is on a pool's mounter pods, and holds the pool's name.
	MounterLabel = "drover.dev/mounter-of"

	// EnvPool tells a mounter its pool's name.
	EnvPool = "DROVER_POOL"
	// MounterDir is the pool's NodeDir as a mounter sees it.
	MounterDir = "/drover-node"
	// MountPoint is where the volume is mounted, inside a pool's NodeDir.
	MountPoint = "mount"
	// ClaimsDir holds the claims' directories, inside the volume.
	ClaimsDir = "claims"
)

var (
	dnsLabel      = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)
	directoryName = regexp.MustCompile(`^[a-z0-9][-a-z0-9]{0,62}$`)
)

// ValidName reports whether a claim's directory may have that name.
func ValidName(name string) bool { return directoryName.MatchString(name) }

// Pool names a GlusterPool.
type Pool struct{ Namespace, Name string }

// ParsePool reads NAMESPACE/NAME.
func ParsePool(text string) (Pool, error) {
	namespace, name, _ := strings.Cut(text, "/")
	if !dnsLabel.MatchString(namespace) || !dnsLabel.MatchString(name) {
		return Pool{}, fmt.Errorf("%q does not name a pool as NAMESPACE/NAME", text)
	}
	return Pool{namespace, name}, nil
}

func (p Pool) String() string { return p.Namespace + "/" + p.Name }

// PoolsDir holds the NodeDir of every pool.
func PoolsDir(kubeletDir string) string { return path.Join(kubeletDir, "plugins", Driver, "pools") }

// NodeDir is the pool's folder on each node.
func (p Pool) NodeDir(kubeletDir string) string {
	return path.Join(PoolsDir(kubeletDir), p.Namespace+"."+p.Name)
}

// Handle identifies a volume. It is stored in PersistentVolumes, so its text never changes; another format would have a prefix with a colon.
type Handle struct {
	Pool      Pool
	Directory string
}

// ParseHandle reads NAMESPACE/NAME/DIRECTORY.
func ParseHandle(text string) (Handle, error) {
	front, directory := path.Split(text)
	pool, err := ParsePool(strings.TrimSuffix(front, "/"))
	if err != nil || !ValidName(directory) {
		return Handle{}, fmt.Errorf("%q does not name a volume as NAMESPACE/POOL/DIRECTORY", text)
	}
	return Handle{pool, directory}, nil
}

func (h Handle) String() string { return h.Pool.String() + "/" + h.Directory }

// Directory is a claim's directory.
type Directory struct {
	Name string `json:"name"`
	// Limit is in bytes. In a reply, 0 means that there is no such directory.
	Limit int64 `json:"limit"`
}

// Removal asks for a directory to be deleted.
type Removal struct {
	Name string `json:"name"`
	// OnlyIfEmpty leaves a directory that holds anything, and is no error then.
	OnlyIfEmpty bool `json:"onlyIfEmpty,omitempty"`
}

// The verbs of a mounter. Each is safe to repeat and to interrupt.
const (
	// Create makes a directory. One that has a limit already keeps it, and the reply tells.
	Create protocol.Verb[Directory, Directory] = "create-directory"
	// Raise lifts the limit to at least the one given. A limit of 0 thus only reads it.
	Raise protocol.Verb[Directory, Directory] = "raise-limit"
	// Remove deletes a directory with its files. The work goes on if the caller gives up.
	Remove protocol.Verb[Removal, protocol.Nothing] = "remove-directory"
	// List names all directories, and those for which a restore has left files. Remove always deletes such files.
	List protocol.Verb[protocol.Nothing, []string] = "list-directories"
)
