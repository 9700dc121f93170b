package provisioner

import (
	"context"
	"maps"
	"slices"
	"sync"

	"drover.dev/drover/internal/engine/gluster/share"
)

// store is one pool's directories. Each change goes through step.
type store struct {
	step     func(func() error) error
	mutex    sync.Mutex
	limits   map[string]int64
	hasFiles map[string]bool
	// restored are the calls of Restore, which fails with damage unless that is nil.
	restored []share.Restoration
	damage   error
}

func (s *store) change(act func()) error {
	return s.step(func() error {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		act()
		return nil
	})
}

func (s *store) Create(_ context.Context, _ share.Pool, directory share.Directory) (share.Directory, error) {
	err := s.change(func() {
		if s.limits[directory.Name] == 0 {
			s.limits[directory.Name] = directory.Limit
		}
		directory.Limit = s.limits[directory.Name]
	})
	return directory, err
}

func (s *store) Raise(_ context.Context, _ share.Pool, directory share.Directory) (share.Directory, error) {
	err := s.change(func() {
		if limit := s.limits[directory.Name]; limit > 0 {
			s.limits[directory.Name] = max(limit, directory.Limit)
		}
		directory.Limit = s.limits[directory.Name]
	})
	return directory, err
}

func (s *store) Remove(_ context.Context, _ share.Pool, removal share.Removal) error {
	return s.change(func() {
		if !removal.OnlyIfEmpty || !s.hasFiles[removal.Name] {
			delete(s.limits, removal.Name)
			delete(s.hasFiles, removal.Name)
		}
	})
}

func (s *store) List(context.Context, share.Pool) ([]string, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Sorted(maps.Keys(s.limits)), nil
}

func (s *store) Restore(_ context.Context, _ share.Pool, wanted share.Restoration) error {
	if s.restored = append(s.restored, wanted); s.damage != nil {
		return s.damage
	}
	return s.change(func() { s.limits[wanted.Name], s.hasFiles[wanted.Name] = wanted.Limit, true })
}
