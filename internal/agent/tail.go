package agent

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"sync"

	"drover.dev/drover/internal/vfs"
)

// logTail shows a server's log files as one run of bytes. It holds them open, so the server may delete them before they have been read.
type logTail struct {
	mu   sync.Mutex
	logs []*heldLog
	// bases are the one that is being copied, if any, and the newest.
	copying, newest *heldBase
	// shipped is how much of the run the store has.
	shipped int64
	// seen is the last base that was held.
	seen BaseFile
	// mark is the last that the server could vouch for.
	mark mark
}

// mark says that the log up to end has every write from before the second until.
type mark struct{ end, until, memoryLimit int64 }

type heldLog struct {
	LogFile
	file vfs.File
	// offset is where it begins in the run.
	offset int64
}

func (l *heldLog) end() int64 { return l.offset + l.End - l.Start }

type heldBase struct {
	BaseFile
	file         vfs.File
	offset, size int64
}

var errLogSkipped = errors.New("the server has deleted a part of its log before it was seen")

// extend takes in a view.
func (t *logTail) extend(view *LogView) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, log := range view.Logs {
		if err := t.hold(log, view); err != nil {
			return err
		}
	}
	end := int64(0)
	if len(t.logs) > 0 {
		last := t.logs[len(t.logs)-1]
		if err := last.measure(view); err != nil {
			return err
		}
		end = last.end()
	}
	if view.Until > 0 {
		t.mark = mark{end, view.Until, view.MemoryLimit}
	}
	return t.holdBase(view.Base, end)
}

func (t *logTail) hold(log LogFile, view *LogView) error {
	held := &heldLog{LogFile: log}
	if len(t.logs) > 0 {
		last := t.logs[len(t.logs)-1]
		switch {
		case log.Sequence <= last.Sequence:
			return nil
		case log.Previous != last.Sequence:
			return errLogSkipped
		}
		if err := last.measure(view); err != nil {
			return err
		}
		held.offset = last.end()
	} else if log.Sequence < view.Base.Sequence {
		return nil
	}
	var err error
	if held.file, err = vfs.Open(log.Path); err == nil {
		t.logs = append(t.logs, held)
	}
	return err
}

func (l *heldLog) measure(view *LogView) error {
	info, err := l.file.Stat()
	if err != nil {
		return err
	}
	end := info.Size()
	if at := slices.IndexFunc(view.Logs, func(log LogFile) bool { return log.Sequence == l.Sequence }); at >= 0 {
		end = cmp.Or(view.Logs[at].End, end)
	}
	if end < l.End {
		return errors.New("the server has cut its log short")
	}
	l.End = end
	return nil
}

func (t *logTail) holdBase(base BaseFile, end int64) error {
	if base == t.seen {
		return nil
	}
	held := &heldBase{BaseFile: base, offset: end}
	if at := slices.IndexFunc(t.logs, func(log *heldLog) bool { return log.Sequence >= base.Sequence }); at >= 0 {
		if held.offset = t.logs[at].offset; at == 0 && held.offset > 0 && t.logs[0].Sequence != base.Sequence {
			return nil // Its first log has been let go of. The next base will do.
		}
	}
	var err error
	if held.file, err = vfs.Open(base.Path); err != nil {
		return err
	}
	t.newest.close()
	t.newest, t.seen = held, base
	held.size, err = held.file.Seek(0, io.SeekEnd)
	return err
}

func (b *heldBase) close() {
	if b != nil {
		_ = b.file.Close()
	}
}

// nextBase ends the copying of one, and returns another or nil.
func (t *logTail) nextBase() *heldBase {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.copying.close()
	t.copying, t.newest = t.newest, nil
	return t.copying
}

func (t *logTail) lastMark() mark {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.mark
}

// pass notes how much the store has. Nothing before that is read again.
func (t *logTail) pass(offset int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.shipped = offset
}

// readAt must stay below the mark.
func (t *logTail) readAt(into []byte, offset int64) error {
	t.mu.Lock()
	var parts []io.Reader
	for _, log := range t.logs {
		if skip := max(offset-log.offset, 0); offset < log.end() {
			parts = append(parts, io.NewSectionReader(log.file, log.Start+skip, log.End-log.Start-skip))
		}
	}
	t.mu.Unlock()
	_, err := io.ReadFull(io.MultiReader(parts...), into)
	return err
}

// hoard lets go of the files that have been shipped, but for the newest two, in which a base may begin.
// It returns the room on the volume that only the tail still keeps in use.
func (t *logTail) hoard() (bytes int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.logs) > 1 && t.logs[0].end() <= t.shipped && (len(t.logs) > 2 || !vfs.Exists(t.logs[0].Path)) {
		_ = t.logs[0].file.Close()
		t.logs = t.logs[1:]
	}
	for _, log := range t.logs {
		if !vfs.Exists(log.Path) {
			bytes += log.End
		}
	}
	for _, base := range []*heldBase{t.copying, t.newest} {
		if base != nil && !vfs.Exists(base.Path) {
			bytes += base.size
		}
	}
	return bytes
}

func (t *logTail) close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, log := range t.logs {
		_ = log.file.Close()
	}
	t.copying.close()
	t.newest.close()
	t.logs, t.copying, t.newest = nil, nil, nil
}
