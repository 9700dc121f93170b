// Package access is what the agents of servers and Sentinels share: users, certificates, and the spelling of a config file.
package access

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"drover.dev/drover/internal/agent/channel"
	"drover.dev/drover/internal/engine/redis/node"
	"drover.dev/drover/internal/logins"
)

// Everything is the rules of a user with no limits.
var Everything = []string{"~*", "&*", "+@all"}

// OwnUser is the config line of one of Drover's users.
func OwnUser(key channel.Key, name string, rules ...string) []string {
	return append([]string{"user", name, "on", "#" + logins.Hash([]byte(key.Password(name)))}, rules...)
}

// Passwords are the rules that let a user in.
func Passwords(login node.Login) []string {
	rules := []string{"on"}
	for _, hash := range login.Hashes {
		rules = append(rules, "#"+hash)
	}
	if len(login.Hashes) == 0 {
		rules = append(rules, "nopass")
	}
	return rules
}

// DefaultRules are those of the user "default".
func DefaultRules(given node.Logins) []string {
	if rules := given[logins.DefaultUser].Rules; len(rules) > 0 {
		return rules
	}
	return Everything
}

// Users is the state of clients' users on one run of a server.
type Users struct {
	given node.Logins
	// Rejected holds the server's objection to each user's rules.
	Rejected map[string]string
	// Altered means that someone else has changed them since.
	Altered bool
}

// Has reports whether Apply has nothing to do.
func (u *Users) Has(wanted node.Logins) bool {
	return u.given != nil && !u.Altered && u.given.Equal(withDefault(wanted))
}

func withDefault(given node.Logins) node.Logins {
	all := node.Logins{logins.DefaultUser: {}}
	maps.Copy(all, given)
	return all
}

// Apply returns the state after giving the server these users. Rules returns a user's, and the last ones that a server took.
// A user whose rules are refused still gets its new passwords.
func (u *Users) Apply(ctx context.Context, server *redis.Client, wanted node.Logins, rules func(string) (own, proven []string)) (Users, error) {
	next := Users{given: withDefault(wanted), Rejected: map[string]string{}}
	for name := range u.given {
		if _, stays := next.given[name]; !stays {
			if err := server.ACLDelUser(ctx, name).Err(); err != nil {
				return *u, fmt.Errorf("remove the user %s: %w", name, err)
			}
		}
	}
	for name, login := range next.given {
		set := func(rules []string) error {
			return server.ACLSetUser(ctx, name, slices.Concat([]string{"reset"}, Passwords(login), rules)...).Err()
		}
		own, proven := rules(name)
		err := set(own)
		if _, refused := errors.AsType[redis.Error](err); refused && strings.HasPrefix(err.Error(), "ERR ") {
			next.Rejected[name] = strings.TrimPrefix(err.Error(), "ERR ")
			err = set(proven)
		}
		if err != nil {
			return *u, fmt.Errorf("set up the user %s: %w", name, err)
		}
		// The server does not know by which password a client came in. Those that have a current one come back.
		if before, known := u.given[name]; known && revokes(before, login) {
			if err := server.ClientKillByFilter(ctx, "USER", name).Err(); err != nil {
				return *u, fmt.Errorf("disconnect the user %s: %w", name, err)
			}
		}
	}
	return next, nil
}

// revokes reports whether some client that was let in before would not be now.
func revokes(before, now node.Login) bool {
	gone := func(hash string) bool { return !slices.Contains(now.Hashes, hash) }
	return len(now.Hashes) > 0 && (len(before.Hashes) == 0 || slices.ContainsFunc(before.Hashes, gone))
}

// Objection words the first of Rejected, or is empty.
func (u *Users) Objection() string {
	if len(u.Rejected) == 0 {
		return ""
	}
	name := slices.Min(slices.Collect(maps.Keys(u.Rejected)))
	return fmt.Sprintf("the rules of the user %s: %s", name, u.Rejected[name])
}
