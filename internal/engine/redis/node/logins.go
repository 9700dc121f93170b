package node

import (
	"maps"
	"slices"
)

// Logins holds the users that clients log in as. Without an entry, the default user needs no password.
type Logins map[string]Login

// Login is one user.
type Login struct {
	// Hashes are those of all passwords that it may use.
	Hashes []string `json:"hashes"`
	// Rules are the user's own ACL rules. The default user may do everything if it has none.
	Rules []string `json:"rules,omitempty"`
}

// Equal reports whether both say the same.
func (l Login) Equal(other Login) bool {
	return slices.Equal(l.Hashes, other.Hashes) && slices.Equal(l.Rules, other.Rules)
}

// Equal reports whether both say the same.
func (l Logins) Equal(other Logins) bool { return maps.EqualFunc(l, other, Login.Equal) }
