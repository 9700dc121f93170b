package member

// duty is what a member is about, beyond running its server. It changes only by the transitions below, under Member.mu.
type duty int

const (
	serving duty = iota
	// takingOver is a replica whose primary has paused for it. It confirms no primary, since it may become one at any moment.
	takingOver
	// leaving has been told to stop. It hands over if it leads, and takes over from nobody.
	leaving
	// takingOverToLeave was told to stop while it took over. It finishes that first.
	takingOverToLeave
)

// beginTakeOver reports whether the member is free to.
func (d *duty) beginTakeOver() bool {
	if *d != serving {
		return false
	}
	*d = takingOver
	return true
}

func (d *duty) endTakeOver() {
	if d.leaves() {
		*d = leaving
	} else {
		*d = serving
	}
}

func (d *duty) beginLeaving() {
	if d.takesOver() {
		*d = takingOverToLeave
	} else {
		*d = leaving
	}
}

func (d *duty) takesOver() bool { return *d == takingOver || *d == takingOverToLeave }
func (d *duty) leaves() bool    { return *d == leaving || *d == takingOverToLeave }
