package lifecycle

import (
	"fmt"
	"path"

	"drover.dev/drover/internal/backup"
)

// Note is a step whose whole effect is in the record. It exists to be an Event.
type Note struct {
	Reason, Message string
	Destructive     bool
}

// Notef returns a Note.
func Notef(reason, format string, args ...any) Note {
	return Note{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// About describes the step.
func (n Note) About() About {
	return About{Reason: n.Reason, Message: n.Message, Destructive: n.Destructive}
}

// DeletePod deletes one pod, which its StatefulSet then creates anew.
type DeletePod struct {
	Member, UID string
	// Force does not wait for the node to confirm that the pod has stopped.
	Force bool
	// Hurry cuts short the grace period of a pod that has nothing to save, and is too starved to stop.
	Hurry bool
	Why   string
}

// About describes the step.
func (d DeletePod) About() About {
	return About{Reason: "DeletePod", Message: fmt.Sprintf("deleting pod %s: %s", d.Member, d.Why), Member: d.Member, Destructive: true}
}

// LabelPod gives a pod the label of its role.
type LabelPod struct{ Member, UID, Role string }

// About describes the step.
func (l LabelPod) About() About {
	return About{Reason: "LabelPod", Message: fmt.Sprintf("labelling pod %s as %s", l.Member, l.Role), Member: l.Member, Routine: true}
}

// ResizeClaim asks for another size of a member's volume.
type ResizeClaim struct {
	Member, UID string
	Size        int64
}

// About describes the step.
func (r ResizeClaim) About() About {
	return About{Reason: "ResizeVolume", Message: fmt.Sprintf("resizing the volume of %s to %s", r.Member, Bytes(r.Size)), Member: r.Member}
}

// PlacePiece is the job that fetches a piece. With no folder, it takes one away.
type PlacePiece struct {
	Member, IP, Backup, Folder, Group string
	Paths                             []string
	Cut                               backup.Cut
}

// About describes the step.
func (p PlacePiece) About() About {
	message := p.Member + " fetches its part of backup " + p.Backup
	if p.Folder == "" {
		message = p.Member + " discards what it has fetched of a backup"
	} else if p.Group == "" {
		message = p.Member + " checks backup " + p.Backup
	}
	return About{Reason: "PlaceBackup", Message: message, Member: p.Member, Subject: path.Join(p.Backup, p.Folder, p.Group)}
}

// LoadPiece is the job in which a running engine restores a piece. Members has the IP of each, by name.
type LoadPiece struct {
	PlacePiece
	Members map[string]string
}

// About describes the step.
func (l LoadPiece) About() About {
	return About{Reason: "LoadBackup", Message: "the cluster loads backup " + l.Backup, Subject: l.Backup} // Any member can pass it on.
}
