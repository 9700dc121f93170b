package store

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"
	"sync"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/proof"
)

// StreamFolder is new each time. It begins with the second, which dates a stream that never got a head.
func StreamFolder(origin *backup.Origin, now int64) string {
	return path.Join(backup.LogsDir, origin.ClusterID, fmt.Sprintf("%d-%s-%s", now, origin.Piece.Group, strings.ToLower(rand.Text()[:6])))
}

// WriteHead makes all that the stream describes restorable.
func (s *Store) WriteHead(ctx context.Context, stream *backup.Stream) error {
	text, err := stream.Encode()
	if err != nil {
		return err
	}
	return s.objects.put(ctx, path.Join(stream.Folder, backup.HeadFile), bytes.NewReader(text), Size{int64(len(text)), true})
}

// Stream reads the head in a folder.
func (s *Store) Stream(ctx context.Context, folder string) (*backup.Stream, error) {
	text, err := s.readAll(ctx, path.Join(folder, backup.HeadFile), maxManifest)
	if err != nil {
		return nil, err
	}
	stream, err := backup.DecodeStream(folder, text)
	if err != nil {
		return nil, unusableError{protocol.Lasting("the head of the log in %s %w", folder, err)}
	}
	return stream, nil
}

// Streams leaves out those whose heads cannot be used, so they show as gaps.
func (s *Store) Streams(ctx context.Context, survey backup.Survey) (streams []backup.Stream, err error) {
	clusters := map[string]int64{survey.ClusterID: 0}
	if survey.ClusterID == "" {
		clusters, err = s.objects.list(ctx, backup.LogsDir, false)
	}
	var folders []string
	for _, cluster := range sorted(clusters) {
		names, listErr := s.objects.list(ctx, path.Join(backup.LogsDir, cluster), false)
		for _, name := range sorted(names) {
			folders = append(folders, path.Join(backup.LogsDir, cluster, name))
		}
		err = errors.Join(err, listErr)
	}
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	err = each(ctx, folders, func(ctx context.Context, folder string) error {
		stream, err := s.Stream(ctx, folder)
		begun, _, _ := strings.Cut(path.Base(folder), "-")
		end, undated := strconv.ParseInt(begun, 10, 64)
		switch {
		case errors.As(err, &unusableError{}) || undated != nil:
			return nil
		case err == nil:
			end = stream.Until
		case !errors.Is(err, errAbsent):
			return err
		}
		if expired := proof.Ordered(folder, "backup.keepFor", survey.ClusterID != "" && end < survey.Expired); expired.Holds() {
			_ = s.dropStream(ctx, folder, expired) // A store that lets nothing go must still be listed.
		} else if stream != nil {
			mu.Lock()
			defer mu.Unlock()
			stream.Bases = []backup.Base{stream.BaseFor(cmp.Or(survey.Second, stream.Until))}
			streams = append(streams, *stream)
		}
		return nil
	})
	return streams, err
}

// dropStream removes the head first, so that no stream is listed without its files.
func (s *Store) dropStream(ctx context.Context, folder string, expired proof.Proof) error {
	if err := expired.Allows(folder); err != nil {
		return err
	}
	if err := s.objects.remove(ctx, path.Join(folder, backup.HeadFile)); err != nil {
		return err
	}
	return s.objects.removeFolder(ctx, folder)
}

// Trim removes the bases that the stream's head no longer names, and the log before its first.
func (s *Store) Trim(ctx context.Context, stream *backup.Stream, dropped []backup.Base) error {
	starts, needed, err := s.shelves(ctx, stream.Folder, stream.Bases[0].Offset)
	for _, start := range starts[:needed] {
		err = errors.Join(err, s.objects.removeFolder(ctx, shelfKey(stream.Folder, start)))
	}
	for _, base := range dropped {
		err = errors.Join(err, s.objects.removeFolder(ctx, path.Join(stream.Folder, path.Dir(base.Path))))
	}
	return err
}

// ReadCut writes the base and the log from which a second is restored. Open is given the base's own name.
func (s *Store) ReadCut(ctx context.Context, cut backup.Cut, base func(name string, fill func(io.Writer) error) error, log io.Writer) error {
	stream, err := s.Stream(ctx, cut.Stream)
	if errors.Is(err, errAbsent) || err == nil && !stream.Covers(cut.Second) {
		return protocol.Lasting("the log in %s no longer covers %s", cut.Stream, backup.Stamp(cut.Second))
	}
	if err != nil {
		return err
	}
	from := stream.BaseFor(cut.Second)
	manifest := &backup.Manifest{Name: backup.Stamp(cut.Second), Folder: stream.Folder}
	if err := base(path.Base(from.Path), func(into io.Writer) error { return s.Read(ctx, manifest, from.File, into) }); err != nil {
		return err
	}
	return s.ReadLog(ctx, stream, from.Offset, cut.Second, log)
}
