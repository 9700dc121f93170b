package node

// AdminUser is the one user that every secured cluster has.
const AdminUser = "admin"

// Password is that of AdminUser, which is all that the first release's agents take.
type Password struct {
	// ID changes with any of the Logins, and gives none away.
	ID string `json:"id,omitempty"`
	// Hash is by bcrypt. Reports leave it out.
	Hash string `json:"hash,omitempty"`
}

// Logins are who may log in, and to do what. Reports leave them out.
type Logins struct {
	Accounts []Account `json:"accounts,omitempty"`
	Roles    []Role    `json:"roles,omitempty"`
}

// Account is a name with one password, hashed by bcrypt.
type Account struct {
	Name  string   `json:"name"`
	Hash  string   `json:"hash"`
	Roles []string `json:"roles"`
}

// Role is a set of privileges, in the distribution's own words.
type Role struct {
	Name    string            `json:"name"`
	Cluster []string          `json:"cluster,omitempty"`
	Indices []IndexPrivileges `json:"indices,omitempty"`
}

// IndexPrivileges are what a role may do to some indices.
type IndexPrivileges struct {
	Names      []string `json:"names"`
	Privileges []string `json:"privileges"`
}

// AdminHash is that of AdminUser.
func (l Logins) AdminHash() string {
	for _, account := range l.Accounts {
		if account.Name == AdminUser {
			return account.Hash
		}
	}
	return ""
}
