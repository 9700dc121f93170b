package member

import (
	"encoding/binary"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"

	"drover.dev/drover/internal/engine/gluster/brick"
)

const (
	rootID = "00000000-0000-0000-0000-000000000001"
	// A report counts at most mostListed heals, and tells for mostExamined whom they are for. The rest count for both mates.
	mostListed, mostExamined = 100_000, 2_000
	// mostNamed bounds the files that a report names for each mate.
	mostNamed = 100
)

// handleOf is the link by which a brick finds a file from its ID.
func handleOf(path, id string) string { return filepath.Join(path, ".glusterfs", id[:2], id[2:4], id) }

func (m *Member) heals(volume *brick.Volume) (brick.Heals, error) {
	return readHeals(m.kernel, m.disk.path(), m.store.volume, volume.IndexOf(m.host.Name))
}

// readHeals reads the brick's own index of files that another brick lacks changes to.
// `gluster volume heal info` reads the same, but slowly, and does not say which brick that is.
func readHeals(kernel Kernel, path, volume string, index int) (brick.Heals, error) {
	heals := brick.Heals{Behind: map[int]int{}, Outdated: map[int][]string{}}
	var mates []int
	for mate := index - index%brick.Copies; len(mates) < brick.Copies-1; mate++ {
		if mate != index {
			mates = append(mates, mate)
		}
	}
	for _, mate := range mates {
		// Only a mark sets the data counter of a directory, which makes the heal go through all of it.
		if owed, _ := owedTo(kernel, path, volume, mate); owed.data && owed.entries {
			heals.Marked = append(heals.Marked, mate)
		}
	}
	// A heal lists a directory's children and then strikes the directory, so one pass can miss both.
	for pass := 0; pass < 2 && heals.Pending == 0; pass++ {
		ids, err := indexed(kernel, path)
		if err != nil {
			return heals, err
		}
		for i, id := range ids {
			pending := 0
			for _, mate := range mates {
				owed, lacking := changes{}, true
				if i < mostExamined {
					owed, lacking = lacks(kernel, handleOf(path, id), volume, mate)
				}
				if lacking {
					heals.Behind[mate]++
					pending = 1
				}
				// The entries of a directory are merged, so its copies never disagree.
				if owed.data && !owed.entries && len(heals.Outdated[mate]) < mostNamed {
					heals.Outdated[mate] = append(heals.Outdated[mate], id)
				}
			}
			heals.Pending += pending
		}
	}
	return heals, nil
}

func indexed(kernel Kernel, path string) (ids []string, err error) {
	names, err := kernel.Names(filepath.Join(path, ".glusterfs", "indices", "xattrop"), mostListed)
	for _, name := range names {
		if len(name) == len(rootID) && !strings.HasPrefix(name, "xattrop") {
			ids = append(ids, name)
		}
	}

	return ids, err
}

// lacks counts a file that cannot be examined as pending, unless it has been deleted.
func lacks(kernel Kernel, handle, volume string, mate int) (changes, bool) {
	owed, err := owedTo(kernel, handle, volume, mate)
	return owed, owed != changes{} || err != nil && !errors.Is(err, syscall.ENOENT)
}

// changes are the kinds that a brick has missed.
type changes struct{ data, metadata, entries bool }

func owedTo(kernel Kernel, path, volume string, mate int) (changes, error) {
	var counters [12]byte
	err := kernel.Attribute(path, fmt.Sprintf("trusted.afr.%s-client-%d", volume, mate), counters[:])
	set := func(at int) bool { return binary.BigEndian.Uint32(counters[at:]) != 0 }
	return changes{set(0), set(4), set(8)}, err
}

// usedBytes reads the quota's account of the whole brick.
func (m *Member) usedBytes() int64 {
	var account [24]byte
	_ = m.kernel.Attribute(m.disk.path(), "trusted.glusterfs.quota.size."+m.store.quotaVersion(), account[:]) // An empty brick has none.
	return max(int64(binary.BigEndian.Uint64(account[:])), 0)
}
