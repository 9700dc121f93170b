package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/zstd"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
)

const (
	// MaxChunk bounds the bytes of a log in one object.
	MaxChunk = 2 << 20
	// chunksPerShelf keeps each listing to one request.
	chunksPerShelf = 1000
	// chunksDir, in a stream's folder, has shelves, each named for the offset at which it begins.
	chunksDir = "log"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// chunk is a stretch of a stream's log. Its name says all this, so that a listing is the index.
type chunk struct {
	offset, end int64
	// until is the stream's Until once this chunk is in, or 0.
	until    int64
	checksum uint32
}

const chunkName = "%d-%d-%d-%x"

// LogWriter appends to the log of one stream.
type LogWriter struct {
	store  *Store
	folder string
	packer *zstd.Encoder
	packed []byte
	// Offset is how much the store has.
	Offset        int64
	chunks, shelf int64
}

// WriteLog begins one.
func (s *Store) WriteLog(folder string, compress bool) (w *LogWriter, err error) {
	w = &LogWriter{store: s, folder: folder}
	if compress {
		w.packer, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(packWindow))
	}
	return w, err
}

// Append adds at most MaxChunk bytes. After an error, the same ones may be added again, and more with them.
func (w *LogWriter) Append(ctx context.Context, text []byte, until int64) error {
	if w.chunks%chunksPerShelf == 0 {
		w.shelf = w.Offset
	}
	end := w.Offset + int64(len(text))
	name := fmt.Sprintf(chunkName, w.Offset, end, until, crc32.Checksum(text, castagnoli))
	if w.packer != nil {
		w.packed = w.packer.EncodeAll(text, w.packed[:0])
		name, text = name+backup.PackedSuffix, w.packed
	}
	key := path.Join(w.folder, chunksDir, strconv.FormatInt(w.shelf, 10), name)
	err := w.store.objects.put(ctx, key, bytes.NewReader(text), Size{int64(len(text)), true})
	if err == nil {
		w.Offset, w.chunks = end, w.chunks+1
	}
	return err
}

// shelves returns their offsets in order, and which of them has the given one.
func (s *Store) shelves(ctx context.Context, folder string, offset int64) (starts []int64, holder int, err error) {
	names, err := s.objects.list(ctx, path.Join(folder, chunksDir), false)
	for name := range names {
		if start, err := strconv.ParseInt(name, 10, 64); err == nil {
			starts = append(starts, start)
		}
	}
	slices.Sort(starts)
	after, _ := slices.BinarySearch(starts, offset+1)
	return starts, max(after-1, 0), err
}

func shelfKey(folder string, start int64) string {
	return path.Join(folder, chunksDir, strconv.FormatInt(start, 10))
}

// ReadLog writes a stream's log from an offset on, at least as far as the second needs.
func (s *Store) ReadLog(ctx context.Context, stream *backup.Stream, offset, second int64, into io.Writer) error {
	unpacker, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(2*MaxChunk))
	if err != nil {
		return err
	}
	defer unpacker.Close()
	starts, first, err := s.shelves(ctx, stream.Folder, offset)
	if err != nil {
		return err
	}
	for _, start := range starts[first:] {
		run, done, err := s.chunksFrom(ctx, shelfKey(stream.Folder, start), offset, stream.Bytes, second)
		if err == nil {
			offset, err = s.copyChunks(ctx, run, offset, unpacker, into)
		}
		if err != nil || done {
			return err
		}
	}
	if offset < stream.Bytes {
		return protocol.Lasting("the log in %s is damaged: a part is missing after %d bytes", stream.Folder, offset)
	}
	return nil
}

type listedChunk struct {
	chunk
	key string
}

// chunksFrom returns those of a shelf that go on from an offset with no hole, and whether they reach the second.
func (s *Store) chunksFrom(ctx context.Context, shelf string, offset, end, second int64) (run []listedChunk, done bool, err error) {
	names, err := s.objects.list(ctx, shelf, false)
	var all []listedChunk
	for name := range names {
		var c chunk
		plain := strings.TrimSuffix(name, backup.PackedSuffix)
		_, _ = fmt.Sscanf(plain, chunkName, &c.offset, &c.end, &c.until, &c.checksum)
		if fmt.Sprintf(chunkName, c.offset, c.end, c.until, c.checksum) == plain { // A claim also has drafts.
			all = append(all, listedChunk{c, path.Join(shelf, name)})
		}
	}
	slices.SortFunc(all, func(a, b listedChunk) int { return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(b.end, a.end)) })
	for _, c := range all {
		if c.offset <= offset && offset < min(c.end, end) && !done {
			run, offset, done = append(run, c), c.end, c.until >= second
		}
	}
	return run, done, err
}

// copyChunks fetches a few at once, since most are small.
func (s *Store) copyChunks(ctx context.Context, run []listedChunk, offset int64, unpacker *zstd.Decoder, into io.Writer) (int64, error) {
	for batch := range slices.Chunk(run, readers) {
		var texts sync.Map
		err := each(ctx, batch, func(ctx context.Context, c listedChunk) error {
			text, err := s.readChunk(ctx, c, unpacker)
			texts.Store(c.key, text)
			return err
		})
		for _, c := range batch {
			if text, _ := texts.Load(c.key); err == nil {
				_, err = into.Write(text.([]byte)[offset-c.offset:])
				offset = c.end
			}
		}
		if err != nil {
			return offset, err
		}
	}
	return offset, nil
}

func (s *Store) readChunk(ctx context.Context, c listedChunk, unpacker *zstd.Decoder) ([]byte, error) {
	text, err := s.readAll(ctx, c.key, 2*MaxChunk)
	if err != nil && !errors.Is(err, errAbsent) {
		return nil, err
	}
	if strings.HasSuffix(c.key, backup.PackedSuffix) {
		text, err = unpacker.DecodeAll(text, nil)
	}
	if err != nil || int64(len(text)) != c.end-c.offset || crc32.Checksum(text, castagnoli) != c.checksum {
		return nil, protocol.Lasting("the log is damaged: %s does not match its checksum", c.key)
	}
	return text, nil
}

func (s *Store) readAll(ctx context.Context, key string, limit int64) ([]byte, error) {
	body, err := s.objects.get(ctx, key)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	return io.ReadAll(io.LimitReader(body, limit))
}
