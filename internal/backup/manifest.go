// Package backup describes backups: how one is laid out in a store, and what the operator asks of agents. It does no I/O.
package backup

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"
)

// The versions of the manifest and of the layout around it. A backup has the lowest that describes it, so that older versions of Drover read all that they can.
const (
	plainFormat  = 1
	packedFormat = 2
	sharedFormat = 3
)

// PackedSuffix ends the key of a file that is stored compressed.
const PackedSuffix = ".zst"

// The two folders of a store.
const (
	ManifestsDir = "manifests"
	DataDir      = "data"
)

// ManifestKey is the object whose presence makes a backup exist.
func ManifestKey(name string) string { return path.Join(ManifestsDir, name+".json") }

// Folder differs for each attempt, so that one which was given up can never write into a backup that is whole.
func Folder(name, clusterID, attempt string) string {
	return path.Join(DataDir, name, clusterID+"-"+attempt)
}

// Manifest describes one whole backup.
type Manifest struct {
	Summary
	Files []File `json:"files"`
}

// Weighed returns the summary with the size of each piece.
func (m *Manifest) Weighed() *Summary {
	summary := m.Summary
	summary.Pieces = slices.Clone(m.Pieces)
	for i := range summary.Pieces {
		piece := &summary.Pieces[i]
		for _, file := range m.Files {
			if piece.Group == "" || strings.HasPrefix(file.Path, piece.Group+"/") {
				piece.Bytes += file.Bytes
			}
		}
	}
	return &summary
}

// Summary is a manifest less its files, which may be very many.
type Summary struct {
	Name string `json:"name"`
	// Request is the UID of the DataBackup.
	Request      string    `json:"request"`
	Kind         string    `json:"kind"`
	Namespace    string    `json:"namespace"`
	Cluster      string    `json:"cluster"`
	ClusterID    string    `json:"clusterID"`
	Distribution string    `json:"distribution"`
	Version      string    `json:"version"`
	Began        time.Time `json:"began"`
	Folder       string    `json:"folder"`
	Bytes        int64     `json:"bytes"`
	Pieces       []Piece   `json:"pieces"`
	// Snapshot is set for a backup whose files are in a shared repository, and not in its folder.
	Snapshot Snapshot `json:"snapshot,omitzero"`
}

// Piece is what one member saves, and one member restores.
type Piece struct {
	// Group is the one that it is restored into. It is empty where the running engine spreads the data by itself.
	// For a claim of a pool it is NAMESPACE/NAME.
	Group string `json:"group,omitempty"`
	// Capacity is the size that such a claim had, in bytes.
	Capacity int64 `json:"capacity,omitempty"`
	// Slots are those of a Redis shard.
	Slots string `json:"slots,omitempty"`
	// Paths are where in the store its files are, if Drover did not write them.
	Paths []string `json:"paths,omitempty"`
	// Cut is set for a piece of a continuous backup.
	Cut Cut `json:"cut,omitzero"`
	// Bytes is what its files take on a volume, as far as that is known. A stored manifest does not have it.
	Bytes int64 `json:"bytes,omitempty"`
	// MemoryLimit is the least that is known to hold it, for an engine that keeps all data in memory.
	MemoryLimit int64 `json:"memoryLimit,omitempty"`
}

// File is one object of a backup.
type File struct {
	// Path is within FilesFolder, and begins with the piece's group.
	Path   string `json:"path"`
	Bytes  int64  `json:"bytes"`
	SHA256 string `json:"sha256"`
	// Packed is the size of the object, if that is compressed. The rest describes the file before that.
	Packed int64 `json:"packed,omitempty"`
}

// Stored is the object's key within the folder, and its size.
func (f File) Stored() (key string, size int64) {
	if f.Packed > 0 {
		return f.Path + PackedSuffix, f.Packed
	}
	return f.Path, f.Bytes
}

// sealed is the stored form. Its checksum covers the manifest itself, less white space.
type sealed struct {
	Format int             `json:"format"`
	SHA256 string          `json:"sha256"`
	Backup json.RawMessage `json:"backup"`
}

func checksum(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// Encode returns the stored form.
func (m *Manifest) Encode() ([]byte, error) {
	text, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	format := plainFormat
	if slices.ContainsFunc(m.Files, func(file File) bool { return file.Packed > 0 }) {
		format = packedFormat
	}
	if m.Shares() {
		format = sharedFormat
	}
	return json.MarshalIndent(sealed{format, checksum(text), text}, "", " ")
}

// Decode reads the stored manifest of the named backup. Its error completes "the manifest …".
func Decode(name string, text []byte) (*Manifest, error) {
	var stored sealed
	if err := json.Unmarshal(text, &stored); err != nil {
		return nil, fmt.Errorf("is damaged or truncated: %w", err)
	}
	if stored.Format < plainFormat || stored.Format > sharedFormat {
		return nil, fmt.Errorf("has format %d, and this version of Drover reads only %d to %d", stored.Format, plainFormat, sharedFormat)
	}
	var compact bytes.Buffer
	manifest := &Manifest{}
	if json.Compact(&compact, stored.Backup) != nil || checksum(compact.Bytes()) != stored.SHA256 || json.Unmarshal(stored.Backup, manifest) != nil {
		return nil, errors.New("is damaged: it does not match its checksum")
	}
	inside := func(name string) bool { return fs.ValidPath(name) && name != "." }
	if manifest.Name != name || !inside(manifest.Folder) || !strings.HasPrefix(manifest.Folder, path.Join(DataDir, name)+"/") || len(manifest.Pieces) == 0 {
		return nil, fmt.Errorf("does not describe a backup named %s", name)
	}
	if manifest.Shares() && !manifest.Snapshot.Valid() {
		return nil, fmt.Errorf("names the repository %q, which is not one of Drover's", manifest.Snapshot.Repository)
	}
	for _, file := range manifest.Files {
		if !inside(file.Path) {
			return nil, fmt.Errorf("names the file %q, which is outside the backup", file.Path)
		}
	}
	return manifest, nil
}
