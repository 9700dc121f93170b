//go:build linux

package archive

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/backup/store"
)

// PartSize is what S3 takes as one object from an upload with the smallest buffers. The size of an archive is not known beforehand.
const PartSize = 32 << 30

// Save writes the archive of root, cut into files of partSize.
func Save(ctx context.Context, root *os.Root, whole func() error, partSize int64, write agent.WriteFile) error {
	source, sink := io.Pipe()
	defer func() { _ = source.Close() }()
	go func() {
		buffered := bufio.NewWriterSize(sink, blockSize)
		err := Pack(ctx, buffered, root, whole)
		if err == nil {
			err = buffered.Flush()
		}
		sink.CloseWithError(err)
	}()
	stream := bufio.NewReader(source)
	for part := 0; ; part++ {
		if _, err := stream.Peek(1); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := write(fmt.Sprintf("part-%05d.tar", part), io.LimitReader(stream, partSize), store.Size{}); err != nil {
			return err
		}
	}
}

// Restore unpacks the archive of one group. What it has written may be used only if it returns nil.
func Restore(ctx context.Context, from *store.Store, manifest *backup.Manifest, group string, root *os.Root) error {
	parts := slices.DeleteFunc(slices.Clone(manifest.Files), func(file backup.File) bool { return path.Dir(file.Path) != group })
	slices.SortFunc(parts, func(a, b backup.File) int { return strings.Compare(a.Path, b.Path) })
	source, sink := io.Pipe()
	go func() {
		var err error
		for _, part := range parts {
			if err == nil {
				err = from.Read(ctx, manifest, part, sink)
			}
		}
		sink.CloseWithError(err)
	}()
	err := Unpack(bufio.NewReaderSize(source, blockSize), root)
	// The checksum comes at the end. It also tells whether damage is why the archive made no sense.
	_, damage := io.Copy(io.Discard, source)
	return cmp.Or(damage, err)
}
