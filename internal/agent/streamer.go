package agent

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/backup"
)

// lookInterval is short, so that a new log file is held before a busy server deletes it.
const lookInterval = 200 * time.Millisecond

// streamer carries out the operator's order for continuous backup. The order has the store's keys, so it is never written down.
type streamer struct {
	host       Host
	journal    Journal
	timelineOn Note[timeline]
	ordered    Bell

	// run is the last that the member was seen leading in, since led. Only keep uses them.
	run string
	led int64

	mu     sync.Mutex
	order  backup.StreamOrder
	since  int64
	state  protocol.Streaming
	cancel context.CancelFunc
}

// timeline outlasts a restart, which would otherwise call for a new base.
type timeline struct {
	Token string `json:"token"`
	Since int64  `json:"since"`
}

func newStreamer(host Host, journal Journal) *streamer {
	return &streamer{host: host, journal: journal, timelineOn: NoteOn[timeline](host, "timeline"), ordered: NewBell(), cancel: func() {}}
}

func (s *streamer) setOrder(_ context.Context, order backup.StreamOrder) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if order.Token == s.order.Token {
		return nil
	}
	noted, _ := s.timelineOn.Read() // Without the note, the timeline only seems younger.
	if noted == nil || noted.Token != order.Origin.Timeline {
		noted = &timeline{order.Origin.Timeline, time.Now().Unix()}
		_ = s.timelineOn.Write(*noted)
	}
	s.cancel()
	s.order, s.since, s.state = order, noted.Since, protocol.Streaming{Order: order.Token}
	s.ordered.Ring()
	return nil
}

func (s *streamer) report() *protocol.Streaming {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return new(s.state)
}

// tell drops what is said under an earlier order.
func (s *streamer) tell(order *backup.StreamOrder, change func(*protocol.Streaming)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if order.Token == s.order.Token {
		change(&s.state)
	}
}

func (s *streamer) keep(ctx context.Context) {
	for ctx.Err() == nil {
		current, cancel := context.WithCancel(ctx)
		s.mu.Lock()
		order, since := s.order, s.since
		s.cancel = cancel
		s.mu.Unlock()
		pause := time.Hour
		if order.Token != "" {
			pause = s.stream(current, &order, since)
		}
		cancel()
		s.ordered.Pause(ctx, pause)
	}
}

// stream makes one, if the member leads. It returns how long to wait before the next.
func (s *streamer) stream(ctx context.Context, order *backup.StreamOrder, since int64) time.Duration {
	wish := LogWish{Piece: order.Origin.Piece, Since: since}
	view, err := s.journal.LookAtLog(ctx, wish)
	if err == nil && view.Until > 0 {
		if view.Run != s.run {
			s.run, s.led = view.Run, view.Until
		}
		err = ship(ctx, s, order, wish, &view)
		slog.Info("the stream of the log has ended", "cause", err)
	}
	trouble := ""
	if err != nil && !errors.Is(err, ErrNotLeading) && ctx.Err() == nil {
		trouble = err.Error()
	}
	if s.tell(order, func(state *protocol.Streaming) { state.Trouble = trouble }); trouble != "" {
		return time.Second
	}
	return 2 * lookInterval
}
