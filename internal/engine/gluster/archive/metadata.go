//go:build linux

package archive

import (
	"archive/tar"
	"errors"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// attributeRecord begins the PAX record of an extended attribute, as in GNU tar.
	attributeRecord = "SCHILY.xattr."
	// userAttributes are the only ones that are kept. Gluster has its own state, such as a claim's limit, in the others.
	userAttributes = "user."
	permissionBits = 0o7777
)

func headerOf(info fs.FileInfo, at string) *tar.Header {
	stat := info.Sys().(*syscall.Stat_t)
	return &tar.Header{Format: tar.FormatPAX, Name: at, Mode: int64(stat.Mode & permissionBits), Uid: int(stat.Uid), Gid: int(stat.Gid), ModTime: info.ModTime()}
}

// describe gives no type to what is neither a file nor a directory.
func describe(file *os.File, at string) (*tar.Header, *syscall.Stat_t, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, nil, err
	}
	header := headerOf(info, at)
	if info.IsDir() {
		header.Typeflag = tar.TypeDir
	} else if info.Mode().IsRegular() {
		header.Typeflag, header.Size = tar.TypeReg, info.Size()
	}
	header.PAXRecords, err = attributesOf(int(file.Fd()))
	return header, info.Sys().(*syscall.Stat_t), err
}

func attributesOf(fd int) (map[string]string, error) {
	names, err := readSized(func(into []byte) (int, error) { return unix.Flistxattr(fd, into) })
	if err != nil && !errors.Is(err, unix.ENOTSUP) && !errors.Is(err, unix.ENODATA) {
		return nil, err
	}
	records := map[string]string{}
	for name := range strings.SplitSeq(names, "\x00") {
		if !strings.HasPrefix(name, userAttributes) || strings.Contains(name, "=") { // No record's key may have that sign.
			continue
		}
		switch value, err := readSized(func(into []byte) (int, error) { return unix.Fgetxattr(fd, name, into) }); {
		case err == nil:
			records[attributeRecord+name] = value
		case !errors.Is(err, unix.ENODATA):
			return nil, err
		}
	}
	return records, nil
}

// readSized tries a small buffer first, and then the largest that Linux fills.
func readSized(read func([]byte) (int, error)) (string, error) {
	buffer := make([]byte, 1<<10)
	count, err := read(buffer)
	if errors.Is(err, unix.ERANGE) {
		buffer = make([]byte, 64<<10)
		count, err = read(buffer)
	}
	return string(buffer[:max(count, 0)]), err
}

// settle gives a file or directory that is filled its metadata, and syncs it. The owner comes first, since a new one clears setuid.
func settle(file *os.File, header *tar.Header) error {
	fd := int(file.Fd())
	err := file.Chown(header.Uid, header.Gid)
	for record, value := range header.PAXRecords {
		if name, is := strings.CutPrefix(record, attributeRecord); is && err == nil && strings.HasPrefix(name, userAttributes) {
			err = unix.Fsetxattr(fd, name, []byte(value), 0)
		}
	}
	if err == nil {
		err = unix.Fchmod(fd, uint32(header.Mode&permissionBits))
	}
	if err == nil {
		err = file.Sync()
	}
	return err
}

// setTime does not follow a link.
func setTime(directory *os.File, name string, header *tar.Header) error {
	at := unix.Timespec{Sec: header.ModTime.Unix(), Nsec: int64(header.ModTime.Nanosecond())}
	return unix.UtimesNanoAt(int(directory.Fd()), name, []unix.Timespec{at, at}, unix.AT_SYMLINK_NOFOLLOW)
}
