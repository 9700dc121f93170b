package backup

import (
	"regexp"
	"slices"
	"strings"

	"drover.dev/drover/internal/proof"
)

// Rule says which of a cluster's backups may go.
type Rule struct {
	// Keep counts scheduled backups. Zero keeps all.
	Keep                 int
	Namespace, ClusterID string
	// BaseName begins the names of scheduled backups.
	BaseName string
	// ByHand and InUse name backups that stay: those that a person has asked for, and those that are being restored.
	ByHand, InUse []string
}

var scheduledSuffix = regexp.MustCompile(`^-\d{8}-\d{6}-[a-z0-9]{1,4}$`)

// Expired returns the proofs for the backups that go, by name. Entries are the oldest first. The one in the folder has just been made, and stays.
func (r Rule) Expired(entries []Entry, folder string) map[string]proof.Proof {
	counted := slices.DeleteFunc(slices.Clone(entries), func(entry Entry) bool {
		suffix, named := strings.CutPrefix(entry.Name, r.BaseName)
		ours := entry.ClusterID == r.ClusterID && entry.Namespace == r.Namespace
		return !ours || !named || !scheduledSuffix.MatchString(suffix) || slices.Contains(r.ByHand, entry.Name)
	})
	expired, surplus := map[string]proof.Proof{}, len(counted)-r.Keep
	for _, entry := range counted {
		if entry.Folder == folder {
			continue
		}
		if old := proof.Ordered(entry.Name, "backup.keep", r.Keep > 0 && surplus > 0 && !slices.Contains(r.InUse, entry.Name)); old.Holds() {
			expired[entry.Name] = old
		}
		surplus--
	}
	return expired
}
