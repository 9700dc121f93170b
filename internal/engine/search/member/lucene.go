package member

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"drover.dev/drover/internal/vfs"
)

// Every file of an index, and every state file, ends with Lucene's footer: a magic number, 4 zeros, and a CRC-32 in 8 bytes.
const (
	footerMagic = "\xc0\x28\x93\xe8\x00\x00\x00\x00"
	footerBytes = len(footerMagic) + 8
)

// checkFooter reads all of a file, at the pace that rest allows. One with no footer may still be being written.
func checkFooter(path string, rest func(bytes int64)) (hasFooter, matches bool, err error) {
	file, err := vfs.Open(path)
	if err != nil {
		return false, false, err
	}
	defer func() { _ = file.Close() }()
	size, err := file.Seek(0, io.SeekEnd)
	footer := make([]byte, footerBytes)
	if err != nil || size < int64(footerBytes) {
		return false, false, err
	}
	if _, err := file.ReadAt(footer, size-int64(footerBytes)); err != nil || !bytes.HasPrefix(footer, []byte(footerMagic)) {
		return false, false, err
	}
	sum, body := crc32.NewIEEE(), io.NewSectionReader(file, 0, size-8)
	for err == nil {
		var read int64
		read, err = io.CopyN(sum, body, 4<<20)
		rest(read)
	}
	if !errors.Is(err, io.EOF) {
		return true, false, err
	}
	return true, uint64(sum.Sum32()) == binary.BigEndian.Uint64(footer[len(footerMagic):]), nil
}
