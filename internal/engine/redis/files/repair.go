package files

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"syscall"

	"drover.dev/drover/internal/proof"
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
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	length, err := proof.EndOfData(file)
	if err == nil && length < sizeOf(path) { // The zeros may be part of the checksum.
		length, err = snapshotLength(file)
	}
	if err != nil || length == 0 || length == sizeOf(path) {
		return err
	}
	return proof.TrimZeros(path, length)
}

func trimZeros(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	end, err := proof.EndOfData(file)
	if err != nil || end == sizeOf(path) {
		return err
	}
	return proof.TrimZeros(path, end)
}

func closeHoles(path string) error {
	draft := filepath.Join(filepath.Dir(path), "temp-without-holes")
	defer func() { _ = os.Remove(draft) }()
	err := create(draft, func(to *os.File) error {
		from, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = from.Close() }()
		reader, start := readLog(from, 0, sizeOf(path)), int64(0)
		for ; err == nil && reader.offset < sizeOf(path); start = reader.offset {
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

func create(path string, fill func(*os.File) error) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(fill(file), file.Sync(), file.Close())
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
		lost += max(sizeOf(path), expected[p.name].Bytes) - copied
		delete(expected, p.name)
	}
	for _, missing := range expected {
		lost += missing.Bytes
	}
	if snapshot != "" && CheckSnapshot(snapshot) != nil {
		lost += sizeOf(snapshot) + unknown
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
	if err := os.MkdirAll(to, 0o750); err != nil {
		return err
	}
	const base, log = "appendonly.aof.1.base.rdb", "appendonly.aof.1.incr.aof"
	var hasBase bool
	err := create(filepath.Join(to, log), func(joined *os.File) (err error) {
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
		err = create(filepath.Join(to, base), writing("REDIS0009\xff\x00\x00\x00\x00\x00\x00\x00\x00"))
	}
	if err != nil {
		return err
	}
	return errors.Join(create(filepath.Join(to, manifestName), writing("file "+base+" seq 1 type b\nfile "+log+" seq 1 type i\n")), proof.Sync(to))
}

func writing(text string) func(*os.File) error {
	return func(file *os.File) error {
		_, err := file.WriteString(text)
		return err
	}
}

// salvageSnapshot leaves no file where nothing loads.
func salvageSnapshot(from, to string, checker Checker) (loads bool, err error) {
	if CheckSnapshot(from) == nil && os.Link(from, to) == nil { // The server never writes into a snapshot.
		return true, nil
	}
	source, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer func() { _ = source.Close() }()
	err = create(to, func(copied *os.File) error {
		_, err := io.Copy(copied, source)
		if errors.Is(err, syscall.EIO) { // What came before the bad block still counts.
			err = nil
		}
		loads = err == nil && checker.trim(copied)
		return err
	})
	if err == nil && !loads {
		err = os.Remove(to)
	}
	return loads, err
}
