package peer

// Start is how a server takes part in elections from one start on.
type Start struct {
	Membership Membership
	// Founding is the epoch of the Founding that this start acts on, if any.
	Founding int64
	// VotesEmpty is true only for the founder of an empty ensemble. Any other empty server could elect a leader that lacks committed writes.
	VotesEmpty bool
}

// NextStart follows from the newest membership that a server knows, and the last Founding that it was given.
func NextStart(self ID, known Membership, founding Founding, founded bool) Start {
	if founding.Epoch == 0 || founded {
		return Start{Membership: known.ToStart(self)}
	}
	return Start{known.Newer(founding.Membership(self)).ToStart(self), founding.Epoch, founding.Empty}
}
