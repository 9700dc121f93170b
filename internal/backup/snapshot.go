package backup

import (
	"path"
	"regexp"
	"strings"
)

// RepositoriesDir has the snapshot repositories that the backups of a search cluster share. The name of each begins with its cluster's ID.
const RepositoriesDir = "repositories"

const snapshotPrefix = "drover-"

// Snapshot is a backup's place in such a repository.
type Snapshot struct {
	// Repository is a folder of the store.
	Repository string `json:"repository"`
	Name       string `json:"name"`
}

var (
	repositoryFolder = regexp.MustCompile(`^` + RepositoriesDir + `/[A-Za-z0-9][-A-Za-z0-9]*$`)
	snapshotName     = regexp.MustCompile(`^` + snapshotPrefix + `[-.a-z0-9]+$`)
)

// Valid reports whether it is one that Drover may have made.
func (s Snapshot) Valid() bool {
	return repositoryFolder.MatchString(s.Repository) && snapshotName.MatchString(s.Name)
}

// Series is what backups must have in common to share a repository.
type Series struct {
	ClusterID    string `json:"clusterID"`
	Distribution string `json:"distribution"`
	Version      string `json:"version"`
}

// Series returns that of the backup.
func (s *Summary) Series() Series { return Series{s.ClusterID, s.Distribution, s.Version} }

// SnapshotFor names the snapshot of the attempt in a folder, in a repository that no other has used.
func (s Series) SnapshotFor(folder string) Snapshot {
	attempt := path.Base(folder)
	return Snapshot{path.Join(RepositoriesDir, attempt), snapshotPrefix + path.Base(path.Dir(folder)) + strings.TrimPrefix(attempt, s.ClusterID)}
}

// Shares reports whether the backup is a snapshot in a shared repository.
func (s *Summary) Shares() bool { return s.Snapshot != Snapshot{} }

// FilesFolder is the one that the paths of the backup's files are within.
func (s *Summary) FilesFolder() string {
	if s.Shares() {
		return s.Snapshot.Repository
	}
	return s.Folder
}
