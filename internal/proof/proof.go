// Package proof is the one door to destruction.
//
// Whatever deletes a volume, a data file or a backup, lets a full sync replace a copy, or gives away a slot takes a Proof.
// Only this package can make one, and only after the check that stands behind it:
//
//   - Empty: the thing was looked at, and holds nothing.
//   - Served: other members serve every part of it now.
//   - Superseded: a newer copy is whole, and synced to the disk.
//   - Confirmed: a person gave the token of this very incident.
//   - Ordered: a person's standing order, such as a retention rule, covers it.
//
// What is in doubt needs no proof, since it is set aside on its volume and not destroyed.
// TestEveryRemovalIsListed holds the list of all places that remove anything.
package proof

import (
	"cmp"
	"fmt"
	"slices"
)

// Proof says why one thing may be destroyed. The zero value, which a failed check returns, allows nothing.
type Proof struct {
	// subject is a member's name, a path, a backup's name or a range of slots. It is empty only in the zero value.
	subject string
	grounds string
}

func given(holds bool, subject, grounds string) Proof {
	if !holds || subject == "" {
		return Proof{}
	}
	return Proof{subject, grounds}
}

// Look is what was seen of a thing. The zero value saw nothing, which is not the same as seeing it empty.
type Look struct{ Taken, FoundData bool }

// Empty proves that there is nothing to lose.
func Empty(subject string, look Look) Proof {
	return given(look.Taken && !look.FoundData, subject, "it holds nothing")
}

// Part is a share of the data, such as a shard. It lists the members that serve it now.
type Part []string

// Served proves that each part that the subject may hold is served by another member.
func Served(subject string, parts ...Part) Proof {
	unserved := func(part Part) bool {
		return !slices.ContainsFunc(part, func(server string) bool { return server != subject })
	}
	return given(len(parts) > 0 && !slices.ContainsFunc(parts, unserved), subject, "other members serve its data")
}

// Confirmed proves that a person has answered with the token that was asked for.
func Confirmed(subject, asked, answered string) Proof {
	return given(asked != "" && asked == answered, subject, "a person has confirmed it")
}

// Ordered proves that a rule of the user's, such as "deletionPolicy: Delete", covers the subject.
func Ordered(subject, rule string, covers bool) Proof { return given(covers, subject, rule) }

// Holds reports whether the check has passed.
func (p Proof) Holds() bool { return p.subject != "" }

// Or returns the other proof, unless this one holds.
func (p Proof) Or(other Proof) Proof { return cmp.Or(p, other) }

// Allows returns an error unless the proof holds for this very subject.
func (p Proof) Allows(subject string) error {
	if !p.Holds() || p.subject != subject {
		return fmt.Errorf("nothing proves that %s can go", subject)
	}
	return nil
}

// String gives the grounds.
func (p Proof) String() string { return p.grounds }
