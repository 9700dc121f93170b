package member

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/adler32"
	"io"
	"math"
	"strings"

	"drover.dev/drover/internal/proof"
	"drover.dev/drover/internal/vfs"
)

// The format of the server's FileTxnLog: a header, and then records of a checksum, a length, a transaction and an end mark.
const (
	logHeader    = "ZKLG\x00\x00\x00\x02\x00\x00\x00\x00\x00\x00\x00\x00"
	recordHeader = 12
	endOfRecord  = 'B'
	// zxidAt is the place of the zxid in a transaction.
	zxidAt = 12
	// longestTorn bounds the length of a record that a crash may have cut off. A greater one is garbage.
	longestTorn = 64 << 20
)

// record is where a whole transaction lies in a log.
type record struct{ zxid, start, end int64 }

// logReader reads a log. It holds no transaction in memory.
type logReader struct {
	file vfs.File
	from *bufio.Reader
	// offset is the end of the last whole record.
	offset int64
	err    error
}

func readLog(file vfs.File, offset int64) *logReader {
	return &logReader{file: file, from: bufio.NewReaderSize(io.NewSectionReader(file, offset, math.MaxInt64-offset), 64<<10), offset: offset}
}

// records ends at the first that is not whole.
func (r *logReader) records(yield func(record) bool) {
	for block := make([]byte, 4<<10); ; {
		head, err := r.from.Peek(recordHeader + zxidAt + 8)
		if r.note(err); err != nil || lengthIn(head) == 0 {
			return
		}
		checksum, length, zxid := binary.BigEndian.Uint64(head), lengthIn(head), int64(binary.BigEndian.Uint64(head[recordHeader+zxidAt:]))
		sum := adler32.New()
		_, _ = r.from.Discard(recordHeader)
		_, err = io.CopyBuffer(sum, io.LimitReader(r.from, length), block)
		mark, markErr := r.from.ReadByte()
		if r.note(cmp.Or(err, markErr)); mark != endOfRecord || uint64(sum.Sum32()) != checksum {
			return
		}
		whole := record{zxid, r.offset, r.offset + recordHeader + length + 1}
		if r.offset = whole.end; !yield(whole) {
			return
		}
	}
}

func (r *logReader) note(err error) {
	if !errors.Is(err, io.EOF) {
		r.err = cmp.Or(r.err, err)
	}
}

func lengthIn(head []byte) int64 { return int64(binary.BigEndian.Uint32(head[8:])) }

// resume returns a reader at the next whole record before end, or nil.
func (r *logReader) resume(end int64) *logReader {
	search := readLog(r.file, r.offset)
	for at := r.offset; at < end; at++ {
		head, err := search.from.Peek(recordHeader)
		if err != nil {
			break
		}
		if binary.BigEndian.Uint32(head) == 0 && lengthIn(head) > zxidAt && marksEnd(r.file, at+recordHeader+lengthIn(head)) {
			for range readLog(r.file, at).records {
				return readLog(r.file, at)
			}
		}
		_, _ = search.from.Discard(1)
	}
	return nil
}

func marksEnd(file vfs.File, at int64) bool {
	var mark [1]byte
	_, _ = file.ReadAt(mark[:], at) // What cannot be read is no mark.
	return mark[0] == endOfRecord
}

// logEnd is a log's last whole transaction, and the offset after it. It is zero for a log that has none.
type logEnd struct{ zxid, offset int64 }

func scanLog(file vfs.File) (last logEnd, err error) {
	reader := readLog(file, int64(len(logHeader)))
	for whole := range reader.records {
		last = logEnd{whole.zxid, whole.end}
	}
	return last, reader.err
}

// logState is what the server would make of a log.
type logState struct {
	// last is 0 if it would read no transaction.
	last int64
	// longest is the most bytes that it must take in at once.
	longest int64
	// garbled means that more follows than a record that a crash has torn.
	garbled bool
}

func checkLog(path string) (state logState, err error) {
	file, err := vfs.Open(path)
	if err != nil {
		return state, err
	}
	defer func() { _ = file.Close() }()
	end, err := proof.EndOfData(file)
	magic := make([]byte, min(end, 8))
	if _, readErr := file.ReadAt(magic, 0); err != nil || readErr != nil || !strings.HasPrefix(logHeader, string(magic)) {
		return logState{garbled: true}, cmp.Or(err, readErr)
	}
	reader := readLog(file, int64(len(logHeader)))
	for whole := range reader.records {
		state.last, state.longest = whole.zxid, max(state.longest, whole.end-whole.start)
	}
	if reader.offset < end {
		head := make([]byte, recordHeader)
		_, _ = file.ReadAt(head, reader.offset) // The file may end within it.
		torn := lengthIn(head) <= longestTorn && reader.offset+recordHeader+lengthIn(head) >= end
		state.garbled, state.longest = !torn || reader.resume(end) != nil, max(state.longest, min(lengthIn(head), longestTorn))
	}
	return state, reader.err
}

// copyRecords writes every whole record of a log that comes after a zxid, and returns the last.
func copyRecords(path string, after int64, to io.Writer) (last int64, err error) {
	file, err := vfs.Open(path)
	if err != nil {
		return after, err
	}
	defer func() { _ = file.Close() }()
	end, err := proof.EndOfData(file)
	for reader := readLog(file, int64(len(logHeader))); err == nil && reader != nil; reader = reader.resume(end) {
		for whole := range reader.records {
			if whole.zxid > after && err == nil {
				after = whole.zxid
				_, err = io.Copy(to, io.NewSectionReader(file, whole.start, whole.end-whole.start))
			}
		}
	}
	return after, err
}
