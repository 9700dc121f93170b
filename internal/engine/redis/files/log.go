package files

import (
	"bufio"
	"bytes"
	"errors"
	"hash/crc32"
	"io"
	"path/filepath"
	"regexp"
	"strconv"

	"drover.dev/drover/internal/proof"
	"drover.dev/drover/internal/vfs"
)

var (
	errGarbled = errors.New("not a command")
	// errTorn is a command or a transaction that the end of the file cuts off, as after a crash. The server drops it.
	errTorn = errors.New("an unfinished command")

	commandName = regexp.MustCompile(`^[\w.:|-]+\r\n$`)
	castagnoli  = crc32.MakeTable(crc32.Castagnoli)
)

// longestName bounds that of a command.
const longestName = 128

// logReader reads the commands of a log. It holds no value in memory.
type logReader struct {
	from   *bufio.Reader
	offset int64
	// stamp is the last timestamp that was read, in Unix seconds.
	stamp int64
}

func readLog(file io.ReaderAt, start, end int64) *logReader {
	return &logReader{from: bufio.NewReaderSize(io.NewSectionReader(file, start, end-start), 64<<10), offset: start}
}

// skipHole passes over zeros between two commands. A server leaves them where a write failed, and then writes all of it again.
func (r *logReader) skipHole() (found bool) {
	for {
		if next, err := r.from.Peek(1); err != nil || next[0] != 0 {
			return found
		}
		_ = r.skip(1)
		found = true
	}
}

// unit reads what the server applies whole or not at all: a command, or a transaction.
func (r *logReader) unit() error {
	for inTransaction := false; ; {
		multi, exec, err := r.command()
		if inTransaction = (inTransaction || multi) && !exec; err != nil || !inTransaction {
			return err
		}
	}
}

func (r *logReader) command() (multi, exec bool, err error) {
	if next, _ := r.from.Peek(1); bytes.Equal(next, []byte("#")) { // A timestamp.
		line, err := r.line()
		if stamp, isStamp := bytes.CutPrefix(line, []byte("#TS:")); isStamp {
			r.stamp, _ = strconv.ParseInt(string(stamp), 10, 64)
		}
		return false, false, err
	}
	words, err := r.number('*')
	if err == nil && words == 0 {
		err = errGarbled
	}
	for word := 0; err == nil && word < words; word++ {
		var length int
		if length, err = r.number('$'); err != nil {
			break
		}
		if word == 0 {
			name, peekErr := r.from.Peek(min(length, longestName) + 2)
			if peekErr == nil && !commandName.Match(name) {
				return false, false, errGarbled
			}
			multi, exec = bytes.EqualFold(name, []byte("MULTI\r\n")), bytes.EqualFold(name, []byte("EXEC\r\n"))
		}
		var rest []byte
		if err = r.skip(length); err == nil {
			rest, err = r.line()
		}
		if len(rest) > 0 {
			err = errGarbled
		}
	}
	return multi, exec, err
}

func (r *logReader) number(kind byte) (int, error) {
	if next, err := r.from.Peek(1); err == nil && next[0] != kind {
		return 0, errGarbled
	}
	line, err := r.line()
	if err != nil {
		return 0, err
	}
	number, err := strconv.Atoi(string(line[1:]))
	if err != nil || number < 0 {
		return 0, errGarbled
	}
	return number, nil
}

func (r *logReader) line() ([]byte, error) {
	line, err := r.from.ReadSlice('\n')
	r.offset += int64(len(line))
	line, ended := bytes.CutSuffix(line, []byte("\r\n"))
	switch {
	case errors.Is(err, io.EOF):
		return nil, errTorn
	case errors.Is(err, bufio.ErrBufferFull), err == nil && !ended:
		return nil, errGarbled
	}
	return line, err
}

func (r *logReader) skip(count int) error {
	skipped, err := r.from.Discard(count)
	if r.offset += int64(skipped); errors.Is(err, io.EOF) {
		return errTorn
	}
	return err
}

// Mark vouches for the beginning of a log: it was on the disk, and held whole commands.
type Mark struct {
	Bytes    int64  `json:"bytes"`
	Checksum uint32 `json:"crc32c"`
	// Holes means that the server could not load it as it is.
	Holes bool `json:"holes,omitempty"`
}

// advance moves the mark over the whole commands before end. It fails with errTorn or errGarbled if anything else follows them.
func (m Mark) advance(file vfs.File, end int64) (Mark, error) {
	next, reader := m, readLog(file, m.Bytes, end)
	var stop error
	for stop == nil && reader.offset < end {
		next.Holes = reader.skipHole() || next.Holes
		if stop = reader.unit(); stop == nil {
			next.Bytes = reader.offset
		}
	}
	var err error
	if next.Checksum, err = checksumOf(file, m, next.Bytes); err != nil {
		return m, err
	}
	return next, stop
}

// checksumOf goes on from a mark.
func checksumOf(file vfs.File, from Mark, end int64) (uint32, error) {
	sum, block := from.Checksum, make([]byte, min(end-from.Bytes, 64<<10))
	for offset := from.Bytes; offset < end; offset += int64(len(block)) {
		block = block[:min(int64(len(block)), end-offset)]
		if _, err := file.ReadAt(block, offset); err != nil {
			return 0, err
		}
		sum = crc32.Update(sum, castagnoli, block)
	}
	return sum, nil
}

// checkLog returns the mark for all whole commands of a log. Only the last log may end in a torn one. If thorough, what was marked is read again.
func checkLog(path string, marked Mark, last, thorough bool) (Mark, error) {
	name := filepath.Base(path)
	file, err := vfs.Open(path)
	if err != nil {
		return marked, inFile(name, err)
	}
	defer func() { _ = file.Close() }()
	end, err := proof.EndOfData(file)
	if err != nil {
		return marked, inFile(name, err)
	}
	if end < marked.Bytes {
		return marked, flawf("%s is cut short, to %d of %d bytes", name, end, marked.Bytes)
	}
	if thorough {
		if sum, err := checksumOf(file, Mark{}, marked.Bytes); err != nil {
			return marked, inFile(name, err)
		} else if sum != marked.Checksum {
			return marked, flawf("%s does not match its checksum", name)
		}
	}
	next, err := marked.advance(file, end)
	switch {
	case errors.Is(err, errGarbled), errors.Is(err, errTorn) && !last:
		return marked, flawf("%s is garbled after %d bytes", name, next.Bytes)
	case err != nil && !errors.Is(err, errTorn):
		return marked, inFile(name, err)
	case next.Bytes > marked.Bytes:
		if err := file.Sync(); err != nil { // A mark must not vouch for what a power cut could take back.
			return marked, inFile(name, err)
		}
	}
	return next, nil
}

// copyCommands writes all whole commands of a log, and goes on after each stretch that is garbled. It returns the bytes that they take.
func copyCommands(path string, to io.Writer) (copied int64, err error) {
	file, err := vfs.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	end, err := proof.EndOfData(file)
	for start := int64(0); err == nil && start < end; {
		reader, good := readLog(file, start, end), start
		for reader.unit() == nil {
			good = reader.offset
		}
		if _, err = io.CopyN(to, io.NewSectionReader(file, start, good-start), good-start); err == nil {
			copied += good - start
			start = nextCommand(file, good+1, end)
		}
	}
	return copied, err
}

var commandStart = regexp.MustCompile(`\*\d{1,10}\r\n\$\d{1,3}\r\n`)

// nextCommand finds where commands go on, or the end. One alone could be part of a value, so it takes a few in a row.
func nextCommand(file vfs.File, from, end int64) int64 {
	const inARow = 3
	for from < end {
		found := commandStart.FindReaderIndex(bufio.NewReader(io.NewSectionReader(file, from, end-from)))
		if found == nil {
			break
		}
		from += int64(found[0])
		reader, whole := readLog(file, from, end), 0
		for whole < inARow && reader.unit() == nil {
			if whole++; reader.skipHole() || reader.offset == end {
				whole = inARow
			}
		}
		if whole == inARow {
			return from
		}
		from++
	}
	return end
}
