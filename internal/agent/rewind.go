package agent

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"syscall"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/backup/store"
	"drover.dev/drover/internal/vfs"
)

// fetchCut stages the files for one second of a stream.
func (l *landing) fetchCut(ctx context.Context, s *store.Store, cut backup.Cut) (names []string, err error) {
	journal, has := l.database.(Journal)
	if !has {
		return nil, protocol.Lasting("this engine cannot go back to a point in time")
	}
	if err := vfs.MkdirAll(l.staging, 0o750); err != nil {
		return nil, err
	}
	log, err := vfs.Create(filepath.Join(l.staging, "stream"))
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	var base string
	err = s.ReadCut(ctx, cut, func(name string, fill func(io.Writer) error) error {
		base = name
		return vfs.Fill(filepath.Join(l.staging, name), func(file vfs.File) error { return fill(file) })
	}, log)
	if err == nil {
		names, err = journal.Rewind(l.staging, base, log, cut.Second)
	}
	if errors.Is(err, syscall.ENOSPC) {
		err = protocol.Lasting("the volume has no room for the snapshot and the log of %s; raise storage.size", backup.Stamp(cut.Second))
	}
	return names, err
}

func registerStreams(server *channel.Server, streams *streamer) {
	channel.HandleAction(server, backup.SetStream, streams.setOrder)
	channel.Handle(server, backup.Streams, func(ctx context.Context, survey backup.Survey) ([]backup.Stream, error) {
		return onStore(survey.Location, func(s *store.Store) ([]backup.Stream, error) { return s.Streams(ctx, survey) })
	})
	channel.Handle(server, backup.CheckPiece, func(ctx context.Context, piece backup.Placement) (protocol.Nothing, error) {
		return onStore(piece.Location, func(s *store.Store) (protocol.Nothing, error) {
			discard := func(_ string, fill func(io.Writer) error) error { return fill(io.Discard) }
			return protocol.Nothing{}, s.ReadCut(ctx, piece.Cut, discard, io.Discard)
		})
	})
}
