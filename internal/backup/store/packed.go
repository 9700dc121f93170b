package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/klauspost/compress/zstd"

	"drover.dev/drover/internal/backup"
)

// packWindow keeps the memory small, since the engine shares the limit.
const packWindow = 1 << 20

var errGarbled = errors.New("cannot be unpacked")

// WritePacked is Write with compression. The object is a plain zstd stream.
func (s *Store) WritePacked(ctx context.Context, folder, name string, from io.Reader, size Size) (backup.File, error) {
	packed, sink := io.Pipe()
	encoder, err := zstd.NewWriter(sink, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(packWindow))
	if err != nil {
		return backup.File{}, err
	}
	plain := digestOf(from)
	go func() {
		_, err := io.Copy(encoder, plain)
		if err == nil {
			err = size.check(name, plain.bytes)
		}
		if err == nil {
			err = encoder.Close()
		}
		sink.CloseWithError(err)
	}()
	defer func() { _ = packed.Close() }()
	object, err := s.Write(ctx, folder, name+backup.PackedSuffix, packed, Size{Bytes: size.Bytes})
	if err != nil {
		return backup.File{}, err
	}
	file := plain.file(name)
	file.Packed = object.Bytes
	return file, nil
}

// readPacked stops just past the size that the file should have.
func (s *Store) readPacked(ctx context.Context, folder string, file backup.File, into io.Writer) (backup.File, error) {
	body, err := s.objects.get(ctx, path.Join(folder, file.Path+backup.PackedSuffix))
	if err != nil {
		return backup.File{}, err
	}
	defer func() { _ = body.Close() }()
	packed := digestOf(cancellable{ctx, body})
	decoder, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(packWindow))
	if err != nil {
		return backup.File{}, err
	}
	defer decoder.Close()
	plain := digestOf(io.LimitReader(decoder, file.Bytes+1))
	_, err = io.CopyBuffer(struct{ io.Writer }{into}, plain, make([]byte, copyBuffer))
	switch {
	case packed.failure != nil:
		err = packed.failure
	case plain.failure != nil:
		err = fmt.Errorf("%w: %w", errGarbled, plain.failure)
	}
	found := plain.file(file.Path)
	found.Packed = packed.bytes
	return found, err
}
