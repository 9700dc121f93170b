package lifecycle

import "drover.dev/drover/internal/backup"

// Database is an Engine whose data can be backed up.
type Database interface {
	Sources() Sources
	// Layout names how the data is spread. A backup during which that changes is void.
	Layout() string
}

// Sources says who saves a backup now.
type Sources struct {
	// Wait is why nobody can.
	Wait   string
	Pieces []Source
}

// Source is the member that saves one piece.
type Source struct {
	backup.Piece
	Member *Member
	After  backup.Mark
}

// Sources says who saves a backup beside this plan. A pod that the plan deletes would not live to finish.
func (p *Plan) Sources(s *Snapshot, engine Database) Sources {
	switch {
	case s.Desired.Paused:
		return Sources{Wait: "the cluster is paused"}
	case !s.Record.Bootstrapped || s.Record.Restore != nil:
		return Sources{Wait: "the cluster has not formed yet"}
	case p.Destructive():
		return Sources{Wait: "members are being restarted or removed"}
	}
	return engine.Sources()
}
