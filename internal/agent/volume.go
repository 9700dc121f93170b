package agent

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"math"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/vfs"
)

type owner struct {
	ClusterID string `json:"clusterID"`
	Member    string `json:"member"`
	// Namespace, KeyID and Lineage are those of the last start. They tell a copy of the volume from the original.
	Namespace string `json:"namespace,omitempty"`
	KeyID     string `json:"keyID,omitempty"`
	Lineage   string `json:"lineage,omitempty"`
}

// Emigrant is a Member whose volume tells who and where its peers are.
type Emigrant interface {
	// ForgetOriginal runs before the first start on a copied volume, after which the engine must reach no member of the original.
	// It may be run again.
	ForgetOriginal() error
}

// claimVolume marks an empty volume as this member's, and cuts a copied one loose. For any other's, it says whose it is.
func (h Host) claimVolume(hasData bool, forgetOriginal func() error) (foreign string, err error) {
	note, me := NoteOn[owner](h, "owner"), owner{h.ClusterID, h.Name, h.Namespace, h.Key.Password("key ID")[:16], h.Key.Lineage()}
	found, err := note.Read()
	if err != nil {
		return "", err
	}
	if found == nil && hasData {
		return "its volume holds data that Drover did not put there", nil
	}
	if found == nil {
		return "", note.Write(me)
	}
	moved := found.Namespace != "" && found.Namespace != me.Namespace
	switch {
	case found.ClusterID != me.ClusterID || found.Member != me.Member:
		return fmt.Sprintf("its volume belongs to %s of the cluster with ID %s", found.Member, found.ClusterID), nil
	case moved && found.KeyID == me.KeyID:
		return "its volume was copied from namespace " + found.Namespace + ", and the cluster has no key of its own yet", nil
	case moved || me.Lineage != "" && me.Lineage != found.Lineage:
		slog.Info("this volume is a copy; forgetting the original's members")
		if err := forgetOriginal(); err != nil {
			return "", err
		}
		return "", note.Write(me)
	case *found != me:
		_ = note.Write(me) // A full disk must not keep the engine from starting.
	}
	return "", nil
}

func diskOf(path string) (disk protocol.Disk) {
	disk.Free, disk.Total = vfs.Space(path)
	return disk
}

// measure adds up the files, since the file system may be shared with others. Where there are very many, it takes the file system's word.
func (h Host) measure(context.Context, protocol.Nothing) (used int64, err error) {
	disk, left := diskOf(h.DataDir), 10_000
	err = vfs.WalkDir(h.DataDir, func(path string, entry fs.DirEntry, _ error) error { // A file that has just gone takes no room.
		if left--; left == 0 {
			used = math.MaxInt64
			return fs.SkipAll
		}
		if entry != nil && entry.Type().IsRegular() {
			used += vfs.Size(path)
		}
		return nil
	})
	return min(used, disk.Total-disk.Free), err
}
