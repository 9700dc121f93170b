package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"syscall"

	"drover.dev/drover/internal/proof"
	"drover.dev/drover/internal/vfs"
)

// Tidy takes out of checked files the zeros that a server would fail on: at their ends, and in holes. That loses no command.
// It needs the server stopped. The marks of logs that had holes no longer hold.
func (s Seal) Tidy(root string) error {
	for _, p := range partsIn(filepath.Join(root, AppendDir)) {
		if !p.isSnapshot() {
			continue
		}
		if err := trimBase(filepath.Join(root, AppendDir, p.name)); err != nil {
			return fmt.Errorf("take the zeros out of %s: %w", p.name, err)
		}
	}
	for name, mark := range s.Logs {
		path := filepath.Join(root, AppendDir, name)
		tidy := trimZeros
		if mark.Holes {
			tidy = closeHoles
		}
		if err := tidy(path); err != nil {
			return fmt.Errorf("take the zeros out of %s: %w", name, err)
		}
	}
	return nil
}

// trimBase is needed because the server takes what follows a base for commands.
func trimBase(path string) error {
	length, err := vfs.Reading(path, proof.EndOfData)
	if err == nil && length < vfs.Size(path) { // The zeros may be part of the checksum.
		length, err = vfs.Reading(path, snapshotLength)
	}
	if err != nil || length == 0 || length == vfs.Size(path) {
		return err
	}
	return proof.TrimZeros(path, length)
}

func trimZeros(path string) error {
	end, err := vfs.Reading(path, proof.EndOfData)
	if err != nil || end == vfs.Size(path) {
		return err
	}
	return proof.TrimZeros(path, end)
}

func closeHoles(path string) error {
	draft := filepath.Join(filepath.Dir(path), "temp-without-holes")
	defer func() { _ = vfs.RemoveAll(draft) }()
	err := vfs.Fill(draft, func(to vfs.File) error {
		from, err := vfs.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = from.Close() }()
		reader, start := readLog(from, 0, vfs.Size(path)), int64(0)
		for ; err == nil && reader.offset < vfs.Size(path); start = reader.offset {
			end := start
			for !reader.skipHole() && reader.unit() == nil {
				end = reader.offset
			}
			_, err = io.CopyN(to, io.NewSectionReader(from, start, end-start), end-start)
		}
		return err
	})
	if err != nil {
		return err
	}
	return proof.Replace(path, draft, proof.Superseded(path, draft, func(draft string) error {
		_, err := checkLog(draft, Mark{}, false, true)
		return err
	}))
}

// salvageable lists the parts to go on from: by the manifest if that can be read, and else the latest base and all logs.
func (s Seal) salvageable(dir string) []part {
	parts, err := readManifest(dir)
	if err == nil && s.checkListed(parts) == nil {
		return parts
	}
	parts = partsIn(dir)
	for len(parts) > 1 && parts[1].isBase {
		parts = parts[1:]
	}
	return parts
}

// Lost estimates the bytes that Salvage would not bring back.
func (s Seal) Lost(root string) (lost int64) {
	const unknown = 1 << 20 // What a snapshot counts for beyond its own size, since it may have been far larger.
	dir := filepath.Join(root, AppendDir)
	snapshot, expected := filepath.Join(root, Snapshot), maps.Clone(s.Logs)
	if s.appends(root) {
		snapshot = filepath.Join(dir, "no base")
	}
	for _, p := range s.salvageable(dir) {
		path := filepath.Join(dir, p.name)
		if p.isSnapshot() {
			snapshot = path
			continue
		}
		if p.isBase {
			snapshot = ""
		}
		copied, _ := copyCommands(path, io.Discard)
		lost += max(vfs.Size(path), expected[p.name].Bytes) - copied
		delete(expected, p.name)
	}
	for _, missing := range expected {
		lost += missing.Bytes
	}
	if snapshot != "" && CheckSnapshot(snapshot) != nil {
		lost += vfs.Size(snapshot) + unknown
	}
	return lost
}

// Salvage writes all that can be read of the files under one root into an empty folder, in a form that a server loads.
func (s Seal) Salvage(root, into string, checker Checker) error {
	from, to := filepath.Join(root, AppendDir), filepath.Join(into, AppendDir)
	parts := s.salvageable(from)
	if len(parts) == 0 {
		_, err := salvageSnapshot(filepath.Join(root, Snapshot), filepath.Join(into, Snapshot), checker)
		return err
	}
	if err := vfs.MkdirAll(to, 0o750); err != nil {
		return err
	}
	const base, log = "appendonly.aof.1.base.rdb", "appendonly.aof.1.incr.aof"
	var hasBase bool
	err := vfs.Fill(filepath.Join(to, log), func(joined vfs.File) (err error) {
		for _, p := range parts {
			if path := filepath.Join(from, p.name); p.isSnapshot() {
				hasBase, err = salvageSnapshot(path, filepath.Join(to, base), checker)
			} else {
				_, err = copyCommands(path, joined)
			}
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return nil
	})
	if err == nil && !hasBase {
		err = vfs.Fill(filepath.Join(to, base), writing("REDIS0009\xff\x00\x00\x00\x00\x00\x00\x00\x00"))
	}
	if err != nil {
		return err
	}
	return errors.Join(vfs.Fill(filepath.Join(to, manifestName), writing("file "+base+" seq 1 type b\nfile "+log+" seq 1 type i\n")), vfs.Sync(to))
}

func writing(text string) func(vfs.File) error {
	return func(file vfs.File) error {
		_, err := io.WriteString(file, text)
		return err
	}
}

// salvageSnapshot leaves no file where nothing loads.
func salvageSnapshot(from, to string, checker Checker) (loads bool, err error) {
	if CheckSnapshot(from) == nil && vfs.Link(from, to) == nil { // The server never writes into a snapshot.
		return true, nil
	}
	source, err := vfs.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer func() { _ = source.Close() }()
	err = vfs.Fill(to, func(copied vfs.File) error {
		_, err := io.Copy(copied, source)
		if errors.Is(err, syscall.EIO) { // What came before the bad block still counts.
			err = nil
		}
		loads = err == nil && checker.trim(copied)
		return err
	})
	if err == nil && !loads {
		err = vfs.RemoveAll(to)
	}
	return loads, err
}
