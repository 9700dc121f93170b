package member

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"strings"
	"sync"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/gluster/brick"
	"drover.dev/drover/internal/vfs"
)

var errBrickGone = errors.New("the brick's files are gone, or the pool has gone on with another brick; starting over")

// offer is the brick that a disk offers to the volume.
type offer struct {
	Path string `json:"path"`
	// Served means that the volume has been started with it.
	Served bool `json:"served,omitempty"`
	// Filling is set before it replaces a lost brick, and stays until it has all files.
	Filling bool `json:"filling,omitempty"`
}

// disk makes sure that a brick which has lost its files never serves under its old name, where it would pass for complete.
type disk struct {
	member, bricks string
	note           agent.Note[offer]

	mu     sync.Mutex
	offer  offer
	volume string
}

func newDisk(host agent.Host) *disk {
	return &disk{member: host.Name, bricks: filepath.Join(host.DataDir, "bricks"), note: agent.NoteOn[offer](host, "brick")}
}

// open runs before glusterd does. It sets aside a brick that cannot be trusted, and deletes nothing.
func (d *disk) open(volume *brick.Volume) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	var known offer
	if err := d.note.ReadInto(&known); err != nil {
		return err
	}
	if known.Path != "" && !d.spoilt(known, volume) {
		d.offer = known
		return nil
	}
	for _, old := range []string{known.Path, listedPath(volume, d.member)} {
		if vfs.Exists(old) {
			if err := vfs.Rename(old, old+".old"); err != nil {
				return err
			}
		}
	}
	fresh := offer{Path: filepath.Join(d.bricks, strings.ToLower(rand.Text()[:8]))}
	if err := errors.Join(vfs.MkdirAll(d.bricks, 0o700), d.note.Write(fresh)); err != nil {
		return err
	}
	d.offer = fresh
	return nil
}

func (d *disk) spoilt(known offer, volume *brick.Volume) bool {
	listed := listedPath(volume, d.member)
	return known.Served && (!hasRoot(known.Path) || listed != "" && listed != known.Path)
}

// check notes when the brick first serves, and fails once it is gone.
func (d *disk) check(volume *brick.Volume) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if volume != nil && volume.Started { // A client that came sooner would miss the options for TLS, and never take them up.
		d.volume = volume.ID
	}
	if noted, err := d.note.Read(); err == nil && noted == nil || d.spoilt(d.offer, volume) {
		return errBrickGone
	}
	served := d.offer
	served.Served = true
	if !d.offer.Served && volume.Serves(brick.Brick{Host: d.member, Path: served.Path}) && hasRoot(served.Path) && d.note.Write(served) == nil {
		d.offer = served
	}
	return nil
}

// filling notes that the volume lists a lost brick for this member, before anyone can hear of that.
func (d *disk) filling(volume *brick.Volume) (bool, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if listed := listedPath(volume, d.member); listed != "" && listed != d.offer.Path {
		return true, d.setFilling(true)
	}
	return d.offer.Filling, nil
}

func (d *disk) filled(_ context.Context, path string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if path != d.offer.Path {
		return channel.NotDone("it has another brick by now")
	}
	return d.setFilling(false)
}

// setFilling needs mu.
func (d *disk) setFilling(filling bool) (err error) {
	next := d.offer
	if next.Filling = filling; next != d.offer {
		err = d.note.Write(next)
	}
	if err == nil {
		d.offer = next
	}
	return err
}

func (d *disk) path() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.offer.Path
}

// hasFiles is false for a brick that a failed add-brick has set up for this volume, so that it can be added again.
func (d *disk) hasFiles(volume *brick.Volume) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return hasRoot(d.offer.Path) && (d.offer.Served || volume == nil)
}

// volumeID is that of the definition last seen started.
func (d *disk) volumeID() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.volume
}

func listedPath(volume *brick.Volume, member string) string {
	if at := volume.IndexOf(member); at >= 0 {
		return volume.Bricks[at].Path
	}
	return ""
}

// hasRoot reports whether a brick process has set the folder up.
func hasRoot(path string) bool { return path != "" && vfs.Exists(handleOf(path, rootID)) }
