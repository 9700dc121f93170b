package agent

import (
	"context"
	"errors"

	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/vfs"
)

// Journal is a Database whose server writes a snapshot now and then, and a log of all writes with their times.
// Continuous backup copies those files as they grow, so it costs the server nothing, and the volume is its only buffer.
type Journal interface {
	// LookAtLog is called a few times a second, by one goroutine. It returns ErrNotLeading for a member that has no log to give.
	LookAtLog(ctx context.Context, wish LogWish) (LogView, error)
	// Rewind turns a base and the log that follows it into the files from which the server starts with the writes from before a second.
	// The base is in the folder, under its own name. It returns the names of the files, which are relative to RestoreDir.
	Rewind(folder, base string, log vfs.File, second int64) (names []string, err error)
}

// ErrNotLeading ends a stream, and is no trouble.
var ErrNotLeading = errors.New("this member does not lead")

// LogWish is what a stream needs of a member.
type LogWish struct {
	Piece backup.Piece
	// Since is when the timeline began. A log from before may hold data of other pieces, or lack the times.
	Since int64
	// NewBase means that the log has grown long since the last.
	NewBase bool
}

// LogView is the server's files at one moment.
type LogView struct {
	// Run changes whenever the log may not go on from where it was.
	Run string
	// Until is the second before which Logs hold every acknowledged write. It is 0 when that cannot be said now.
	Until int64
	// Logs are in order. All but the last are complete.
	Logs []LogFile
	Base BaseFile
	// MemoryLimit is as in a backup.Piece.
	MemoryLimit int64
}

// LogFile is one file of the log.
type LogFile struct {
	Path string
	// Sequence rises from file to file, and Previous is that of the one before.
	Sequence, Previous int64
	// Start and End bound what counts. An End of 0 is the file's.
	Start, End int64
}

// BaseFile is the newest snapshot that is whole.
type BaseFile struct {
	Path string
	// The logs from Sequence on complete it, and it has no write of the second From or later.
	Sequence, From int64
}
