package files

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc64"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/proof"
	"drover.dev/drover/internal/vfs"
)

// A snapshot ends with this opcode, and then a checksum of all before it. That is 0 where the server was told to make none.
const (
	endOfSnapshot = 0xff
	checksumBytes = 8
)

// jones is the server's CRC-64. Unlike Go's, it does not invert the sum.
var jones = crc64.MakeTable(0x95ac9329ac4bc9b5)

// CheckSnapshot reads all of a snapshot.
func CheckSnapshot(path string) error {
	name := filepath.Base(path)
	if length, err := vfs.Reading(path, snapshotLength); err != nil || length > 0 {
		return inFile(name, err)
	}
	return flawf("%s is cut short, or does not match its checksum", name)
}

// snapshotLength is 0 unless the file is a whole snapshot. Zeros may follow that.
func snapshotLength(file vfs.File) (int64, error) {
	end, err := proof.EndOfData(file)
	if err != nil {
		return 0, err
	}
	// The checksum may itself end in zeros, so it begins at one of several places.
	first, sum := max(end-checksumBytes, 1), ^uint64(0)
	block := make([]byte, 64<<10)
	for body := io.NewSectionReader(file, 0, first-1); err == nil; {
		var count int
		count, err = body.Read(block)
		sum = crc64.Update(sum, jones, block[:count])
	}
	if !errors.Is(err, io.EOF) {
		return 0, err
	}
	for at := first; at <= end; at++ {
		var tail [1 + checksumBytes]byte
		if _, err := file.ReadAt(tail[:], at-1); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return 0, err
		}
		sum = crc64.Update(sum, jones, tail[:1])
		if stated := binary.LittleEndian.Uint64(tail[1:]); tail[0] == endOfSnapshot && (stated == ^sum || stated == 0 && at+checksumBytes == vfs.Size(file.Name())) {
			return at + checksumBytes, nil
		}
	}
	return 0, nil
}

// BegunAt is the Unix second in which the server began a snapshot, or 0.
func BegunAt(path string) int64 {
	head := make([]byte, 256)
	if file, err := vfs.Open(path); err == nil {
		_, _ = io.ReadFull(file, head)
		_ = file.Close()
	}
	if _, value, found := bytes.Cut(head, []byte("\xfa\x05ctime\xc2")); found && len(value) >= 4 {
		return int64(binary.LittleEndian.Uint32(value))
	}
	return 0
}

// Checker runs the server's own check of a snapshot.
type Checker func(path string) (report []byte, loads bool)

// CheckerOf uses that a server's program checks a snapshot when it is called by another name.
func CheckerOf(host agent.Host, server string) Checker {
	return func(path string) ([]byte, bool) {
		name := strings.Replace(filepath.Base(server), "-server", "-check-rdb", 1)
		report, err := host.RunTool(context.Background(), agent.Command{Path: server, As: name, Args: []string{path}})
		return []byte(report), err == nil
	}
}

var (
	keysRead   = regexp.MustCompile(`(?m)^\[info\] ([1-9]\d*) keys read`)
	failedAt   = regexp.MustCompile(`--- RDB ERROR DETECTED ---\n\[offset (\d+)\]`)
	failingKey = regexp.MustCompile(`(?m)^\[additional info\] Reading key '(.+)'$`)
)

// HoldsKeys reports whether a snapshot does.
func (c Checker) HoldsKeys(path string) bool {
	report, _ := c(path)
	return keysRead.Match(report)
}

// trim ends a damaged snapshot after its last key that loads, and reports whether that has worked. The file must be a copy.
func (c Checker) trim(file vfs.File) bool {
	const attempts, reach = 64, 64 << 20
	endAt := func(length int64) (report []byte, loads bool) {
		if _, err := file.WriteAt(append([]byte{endOfSnapshot}, make([]byte, checksumBytes)...), length); err != nil || file.Truncate(length+1+checksumBytes) != nil {
			return nil, false
		}
		return c(file.Name())
	}
	length := max(vfs.Size(file.Name())-1-checksumBytes, 0)
	for range attempts {
		report, loads := endAt(length)
		if loads {
			return true
		}
		// The checker says how far it has read, and often in which key. That key begins two bytes before its name.
		if length--; length < 0 {
			break
		}
		if found := failedAt.FindSubmatch(report); found != nil {
			offset, _ := strconv.ParseInt(string(found[1]), 10, 64)
			length = min(length, offset)
		}
		if key := failingKey.FindSubmatch(report); key != nil {
			if at := lastIndex(file, append([]byte{byte(len(key[1]))}, key[1]...), max(length-reach, 0), length); at > 0 {
				length = at - 1
			}
		}
	}
	return false
}

// lastIndex searches backwards between two offsets, and returns -1 if the text is not there.
func lastIndex(file vfs.File, text []byte, start, end int64) int64 {
	const stride = 64 << 10
	block := make([]byte, stride+len(text))
	for ; end > start; end -= stride {
		from := max(end-stride, start)
		count, _ := file.ReadAt(block[:end-from+int64(len(text))], from)
		if at := bytes.LastIndex(block[:count], text); at >= 0 {
			return from + int64(at)
		}
	}
	return -1
}
