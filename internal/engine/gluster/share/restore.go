package share

import (
	"cmp"
	"path"
	"strings"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
)

// Restore makes a directory that has the files of a claim in a backup, unless it exists. The call lasts as long as the work.
const Restore protocol.Verb[Restoration, protocol.Nothing] = "restore-directory"

// OldMounters says why neither a backup nor a restore can begin.
const OldMounters = "the pool's mounters are too old for backups; drain one node, and then delete its mounter pod"

// Restoration asks for a new claim's directory.
type Restoration struct {
	Directory
	Backup backup.Ref `json:"backup"`
	// Namespace is that of the new claim, and Claim names the one in the backup.
	Namespace string `json:"namespace"`
	Claim     string `json:"claim"`
}

// GroupOf is the group of a claim's piece in a backup.
func GroupOf(namespace, claim string) string { return namespace + "/" + claim }

// Group is that of the piece that is asked for.
func (r Restoration) Group() string { return GroupOf(r.Namespace, r.Claim) }

// Check returns why the backup cannot fill the directory. That reaches the claim's owner, so it tells nothing of other namespaces.
func (r Restoration) Check(summary *backup.Summary) error {
	var others []string
	for _, piece := range summary.Pieces {
		switch {
		case piece.Capacity == 0 || path.Dir(piece.Group) != r.Namespace:
		case piece.Group != r.Group():
			others = append(others, path.Base(piece.Group))
		case piece.Capacity > r.Limit:
			return protocol.Lasting("the claim %s in backup %s has %d MiB; ask for at least that", r.Claim, summary.Name, (piece.Capacity+1<<20-1)>>20)
		default:
			return nil
		}
	}
	return protocol.Lasting("backup %s has no claim %s of this namespace; it has: %.300s", summary.Name, r.Claim, cmp.Or(strings.Join(others, ", "), "none"))
}
