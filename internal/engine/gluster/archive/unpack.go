//go:build linux

package archive

import (
	"archive/tar"
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// level is a directory that is being filled.
type level struct {
	root   *os.Root
	file   *os.File
	header *tar.Header
}

type unpacker struct {
	in *tar.Reader
	// open leads from the top to the directory that was made last.
	open         []level
	block, zeros []byte
}

// Unpack fills an empty directory, which nobody else may use meanwhile, and syncs all of it.
func Unpack(from io.Reader, root *os.Root) error {
	u := &unpacker{in: tar.NewReader(from), block: make([]byte, blockSize), zeros: make([]byte, blockSize)}
	defer func() {
		for _, left := range u.open {
			left.close()
		}
	}()
	top, err := u.in.Next()
	if err != nil || top.Typeflag != tar.TypeDir || path.Clean(top.Name) != "." {
		return errors.New("the archive does not begin with its own directory")
	}
	top.Name = "."
	for err = u.enter(root, ".", top); err == nil; {
		var header *tar.Header
		if header, err = u.in.Next(); errors.Is(err, io.EOF) {
			return u.leaveUpTo("")
		} else if err == nil {
			header.Name = path.Clean(header.Name)
			err = about(header.Name, u.add(header))
		}
	}
	return err
}

func (l level) close() { _, _ = l.file.Close(), l.root.Close() }

func (u *unpacker) enter(parent *os.Root, name string, header *tar.Header) error {
	root, err := parent.OpenRoot(name)
	if err != nil {
		return err
	}
	file, err := root.Open(".")
	if err != nil {
		_ = root.Close()
		return err
	}
	u.open = append(u.open, level{root, file, header})
	return nil
}

// leaveUpTo finishes the directories below the one named. Only now does their time stay.
func (u *unpacker) leaveUpTo(name string) error {
	for len(u.open) > 0 && u.open[len(u.open)-1].header.Name != name {
		last := u.open[len(u.open)-1]
		u.open = u.open[:len(u.open)-1]
		err := cmp.Or(settle(last.file, last.header), setTime(last.file, ".", last.header))
		if last.close(); err != nil {
			return about(last.header.Name, err)
		}
	}
	return nil
}

func (u *unpacker) add(header *tar.Header) error {
	if err := u.leaveUpTo(path.Dir(header.Name)); err != nil {
		return err
	}
	if len(u.open) == 0 || !filepath.IsLocal(header.Name) {
		return errors.New("it is in no directory of the archive")
	}
	in, name := u.open[len(u.open)-1], path.Base(header.Name)
	var err error
	switch header.Typeflag {
	case tar.TypeDir:
		if err := in.root.Mkdir(name, 0o700); err != nil {
			return err
		}
		return u.enter(in.root, name, header)
	case tar.TypeLink:
		return u.open[0].root.Link(header.Linkname, header.Name)
	case tar.TypeReg:
		err = u.addFile(in.root, name, header)
	case tar.TypeSymlink:
		if err = in.root.Symlink(header.Linkname, name); err == nil {
			err = in.root.Lchown(name, header.Uid, header.Gid)
		}
	case tar.TypeFifo:
		if err = unix.Mkfifoat(int(in.file.Fd()), name, 0o600); err == nil {
			err = cmp.Or(in.root.Lchown(name, header.Uid, header.Gid), in.root.Chmod(name, header.FileInfo().Mode().Perm()))
		}
	default:
		err = errors.New("it is of a type that no backup has")
	}
	if err != nil {
		return err
	}
	return setTime(in.file, name, header)
}

// addFile leaves a hole for each block of zeros, so that a sparse file fits the claim again.
func (u *unpacker) addFile(directory *os.Root, name string, header *tar.Header) error {
	file, err := directory.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|unix.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	for done := int64(0); done < header.Size && err == nil; done += blockSize {
		block := u.block[:min(blockSize, header.Size-done)]
		last := done+blockSize >= header.Size
		if _, err = io.ReadFull(u.in, block); err == nil && (last || !bytes.Equal(block, u.zeros)) {
			_, err = file.WriteAt(block, done)
		}
	}
	if err == nil {
		err = settle(file, header)
	}
	return cmp.Or(err, file.Close())
}
