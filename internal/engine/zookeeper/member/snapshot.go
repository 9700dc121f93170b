package member

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"hash"
	"hash/adler32"
	"io"
	"path/filepath"

	"github.com/klauspost/compress/s2"

	"drover.dev/drover/internal/vfs"
)

// A snapshot ends with a seal: the Adler-32 of all before it in 8 bytes, and then the string "/".
const (
	sealEnd   = "\x00\x00\x00\x01/"
	sealBytes = 8 + len(sealEnd)
)

// sealChecker sums up all that is written to it, but for what may be the seal.
type sealChecker struct {
	sum  hash.Hash32
	tail []byte
}

func (s *sealChecker) Write(text []byte) (int, error) {
	s.tail = append(s.tail, text...)
	body := max(len(s.tail)-sealBytes, 0)
	_, _ = s.sum.Write(s.tail[:body])
	s.tail = append(s.tail[:0], s.tail[body:]...)
	return len(text), nil
}

func sealFor(sum uint32) []byte {
	return append(binary.BigEndian.AppendUint64(nil, uint64(sum)), sealEnd...)
}

// soundSnapshot reads all of one, and reports whether the server would load it.
func soundSnapshot(path string) (bool, error) {
	file, err := vfs.Open(path)
	if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }()
	checker := &sealChecker{sum: adler32.New()}
	switch filepath.Ext(path) {
	case ".gz":
		var plain io.Reader
		if plain, err = gzip.NewReader(file); err == nil {
			_, err = io.Copy(checker, plain)
		}
	case ".snappy":
		err = copySnappy(checker, bufio.NewReader(file))
	default:
		_, err = io.Copy(checker, file)
	}
	return err == nil && bytes.Equal(checker.tail, sealFor(checker.sum.Sum32())), nil
}

// copySnappy reads the framing of snappy-java. The library's own reader for that takes a whole file in memory.
func copySnappy(to io.Writer, from *bufio.Reader) error {
	const header, longestBlock = 16, 1 << 20
	_, err := from.Discard(header)
	for err == nil {
		var length uint32
		if err = binary.Read(from, binary.BigEndian, &length); errors.Is(err, io.EOF) {
			return nil
		}
		block := make([]byte, min(length, longestBlock))
		if _, err = io.ReadFull(from, block); err != nil {
			break
		}
		if size, _ := s2.DecodedLen(block); size > longestBlock {
			return s2.ErrCorrupt
		}
		if block, err = s2.Decode(nil, block); err == nil {
			_, err = to.Write(block)
		}
	}
	return err
}

// emptySnapshot has no session and no ACL, and only the znodes that every tree has.
func emptySnapshot() []byte {
	const openACL, statBytes = "\xff\xff\xff\xff\xff\xff\xff\xff", 60
	text := []byte("ZKSN\x00\x00\x00\x02\xff\xff\xff\xff\xff\xff\xff\xff" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00")
	for _, path := range []string{"", "/zookeeper", "/zookeeper/config", "/zookeeper/quota"} {
		text = append(binary.BigEndian.AppendUint32(text, uint32(len(path))), path+"\x00\x00\x00\x00"+openACL...)
		text = append(text, make([]byte, statBytes)...)
	}
	text = append(text, sealEnd...)
	return append(text, sealFor(adler32.Checksum(text))...)
}
