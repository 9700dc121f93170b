package backup

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"drover.dev/drover/internal/proof"
)

// Rule says which of a cluster's backups may go.
type Rule struct {
	// Keep counts scheduled backups, and KeepFor is an age. A backup stays while either holds it. With neither, all stay.
	Keep                 int
	KeepFor              time.Duration
	Now                  time.Time
	Namespace, ClusterID string
	// BaseName begins the names of scheduled backups.
	BaseName string
	// ByHand and InUse name backups that stay: those that a person has asked for, and those that are being restored.
	ByHand, InUse []string
}

var scheduledSuffix = regexp.MustCompile(`^-\d{8}-\d{6}-[a-z0-9]{1,4}$`)

// KeepsAll reports whether no backup ever goes.
func (r Rule) KeepsAll() bool { return r.Keep == 0 && r.KeepFor == 0 }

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
		young := r.KeepFor > 0 && r.Now.Sub(entry.Began) < r.KeepFor
		stays := r.KeepsAll() || surplus <= 0 || young || slices.Contains(r.InUse, entry.Name)
		if old := proof.Ordered(entry.Name, "backup.keep", !stays); old.Holds() {
			expired[entry.Name] = old
		}
		surplus--
	}
	return expired
}
