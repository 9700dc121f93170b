package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
	"drover.dev/drover/internal/backup/store"
)

const (
	// shipInterval, with the second that times are rounded down by, bounds what the loss of a whole cluster costs.
	shipInterval = 2 * time.Second
	// reachBack is how long before a member began to lead its copy stands in for the leader's log. It bridges a failover.
	reachBack = 30
	// hoardPatience is how long deleted files are held for a store that takes nothing.
	hoardPatience = 30 * time.Second
	// longLog is the number of objects after which a restore would gain from a new base.
	longLog = 10_000
	// mostBases keeps a head small. Another stream then takes over.
	mostBases = 256
	// lastWords bounds the shipping of what is left when a stream ends.
	lastWords = 2 * time.Second
)

// shipment copies one stream to the store. Three loops share it: one looks at the server, one copies bases, and one the log and the head.
// A store that fails is tried again for as long as the files are there.
type shipment struct {
	*streamer
	order *backup.StreamOrder
	store *store.Store
	tail  logTail
	// whole passes on the bases that the store has. Due rings when the head should not wait for its time.
	whole chan backup.Base
	due   Bell

	// These belong to the loop for the log.
	log  *store.LogWriter
	head backup.Stream
	// dropped are bases that have left the head, and not yet the store.
	dropped []backup.Base
	buffer  []byte

	// shippedAt is when the store last took a part of the log, in Unix seconds.
	shippedAt atomic.Int64
	// chunks counts those shipped since the server last wrote a base.
	chunks atomic.Int64
}

// ship returns why the stream has ended.
func ship(ctx context.Context, from *streamer, order *backup.StreamOrder, wish LogWish, view *LogView) error {
	_, err := onStore(order.Location, func(to *store.Store) (none protocol.Nothing, err error) {
		s := &shipment{streamer: from, order: order, store: to, whole: make(chan backup.Base, 1), due: NewBell()}
		s.head = backup.Stream{Origin: order.Origin, Folder: store.StreamFolder(&order.Origin, view.Until), Led: from.led}
		s.shippedAt.Store(time.Now().Unix())
		defer s.tail.close()
		if s.log, err = to.WriteLog(s.head.Folder, order.Compress); err == nil {
			err = s.tail.extend(view)
		}
		if err != nil {
			return none, err
		}
		loops, running := errgroup.WithContext(ctx)
		loops.Go(func() error { return s.keepLooking(running, wish, *view) })
		loops.Go(func() error { return s.keepBases(running) })
		loops.Go(func() error { return cmp.Or(s.keepLog(running), errFull) })
		if err = loops.Wait(); !errors.Is(err, errHoard) {
			last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWords)
			defer cancel()
			_ = s.shipLog(last) // What is missing then shows as a gap.
		}
		return none, err
	})
	return err
}

var (
	errHoard = errors.New("the store has fallen too far behind the server's log")
	errFull  = errors.New("a new stream begins")
)

func (s *shipment) keepLooking(ctx context.Context, wish LogWish, last LogView) error {
	for roomyAt := time.Now(); Pause(ctx, lookInterval); {
		wish.NewBase = s.chunks.Load() > longLog
		view, err := s.journal.LookAtLog(ctx, wish)
		switch {
		case err != nil:
			return err
		case view.Run != last.Run:
			return ErrNotLeading
		case view.Base != last.Base:
			last = view
			s.chunks.Store(0)
		}
		if err := s.tail.extend(&view); err != nil {
			return err
		}
		hoard, stalled := s.tail.hoard(), time.Since(time.Unix(s.shippedAt.Load(), 0)) > hoardPatience
		if hoard == 0 || hoard <= diskOf(s.host.DataDir).Free/2 {
			roomyAt = time.Now()
		} else { // The server had that room in use a moment ago, so there is time for one try.
			s.due.Ring()
		}
		if hoard > 0 && stalled || time.Since(roomyAt) > shipInterval {
			return errHoard
		}
	}
	return ctx.Err()
}

func (s *shipment) keepBases(ctx context.Context) error {
	write := s.store.Write
	if s.order.Compress {
		write = s.store.WritePacked
	}
	for ; ctx.Err() == nil; Pause(ctx, lookInterval) {
		for base := s.tail.nextBase(); base != nil && ctx.Err() == nil; Pause(ctx, shipInterval) {
			name := path.Join(fmt.Sprint("base-", base.From, "-", base.offset), filepath.Base(base.Path))
			file, err := write(ctx, s.head.Folder, name, io.NewSectionReader(base.file, 0, base.size), store.Size{Bytes: base.size, Exact: true})
			if err != nil {
				s.tellTrouble(ctx, err)
				continue
			}
			select {
			case s.whole <- backup.Base{File: file, Offset: base.offset, From: base.From}:
				s.due.Ring()
			case <-ctx.Done():
			}
			break
		}
	}
	return ctx.Err()
}

func (s *shipment) keepLog(ctx context.Context) error {
	for ; ctx.Err() == nil; s.due.Pause(ctx, shipInterval) {
		if err := s.shipLog(ctx); err != nil {
			s.tellTrouble(ctx, err)
			Pause(ctx, shipInterval)
		} else if len(s.head.Bases) >= mostBases {
			return nil
		}
	}
	return ctx.Err()
}

func (s *shipment) tellTrouble(ctx context.Context, err error) {
	if ctx.Err() == nil {
		s.tell(s.order, func(state *protocol.Streaming) { state.Trouble = err.Error() })
	}
}

// shipLog brings the store up to the last mark.
func (s *shipment) shipLog(ctx context.Context) error {
	to := s.tail.lastMark()
	for more := true; more; {
		size, until := min(to.end-s.log.Offset, store.MaxChunk), to.until
		if more = s.log.Offset+size < to.end; more {
			until = 0
		}
		s.buffer = slices.Grow(s.buffer[:0], int(size))[:size]
		err := s.tail.readAt(s.buffer, s.log.Offset)
		if err == nil && size > 0 {
			err = s.log.Append(ctx, s.buffer, until)
		}
		if err != nil {
			return err
		}
		if s.tail.pass(s.log.Offset); size > 0 {
			s.chunks.Add(1)
			s.shippedAt.Store(time.Now().Unix())
		}
	}
	return s.shipHead(ctx, to)
}

func (s *shipment) shipHead(ctx context.Context, to mark) error {
	head := &s.head
	select {
	case base := <-s.whole:
		head.Bases = append(head.Bases, base)
	default:
	}
	if len(head.Bases) == 0 {
		return nil
	}
	newest := &head.Bases[len(head.Bases)-1]
	newest.MemoryLimit = max(newest.MemoryLimit, to.memoryLimit)
	for horizon := to.until - int64(s.order.KeepFor.Seconds()); len(head.Bases) > 1 && head.Bases[1].From <= horizon; {
		s.dropped, head.Bases = append(s.dropped, head.Bases[0]), head.Bases[1:]
	}
	head.From, head.Until, head.Bytes = max(head.Bases[0].From, head.Led-reachBack), to.until, to.end
	if err := s.store.WriteHead(ctx, head); err != nil {
		return err
	}
	s.shippedAt.Store(time.Now().Unix())
	s.tell(s.order, func(state *protocol.Streaming) {
		state.Folder, state.From, state.Until, state.Trouble = head.Folder, head.From, head.Until, ""
	})
	if len(s.dropped) > 0 {
		dropped, trimmed := s.dropped, *head
		s.dropped = nil
		_ = s.store.Trim(ctx, &trimmed, dropped) // What the store will not let go of goes with the whole stream.
	}
	return nil
}
