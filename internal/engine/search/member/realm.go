package member

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/bcrypt"

	"drover.dev/drover/internal/agent"
	"drover.dev/drover/internal/engine/search/node"
	"drover.dev/drover/internal/vfs"
)

// witnessOf names a user, and its role, that exist only in these settings. It can log in once Elasticsearch has read all three files.
func witnessOf(settings *node.Settings) string { return node.AgentName + "-" + settings.Password.ID }

// realmFiles returns those of Elasticsearch's file realm. The image's roles stay, since the user may have mounted them.
func realmFiles(host agent.Host, home string, settings *node.Settings) (map[string][]byte, error) {
	own, err := bcrypt.GenerateFromPassword([]byte(host.Key.Password(node.AgentName)), bcrypt.MinCost) // It is 256 random bits.
	witness := witnessOf(settings)
	accounts := append(slices.Clone(accountsOf(node.Elasticsearch, settings)),
		node.Account{Name: node.AgentName, Hash: string(own), Roles: []string{node.Elasticsearch.Superuser}},
		node.Account{Name: witness, Hash: string(own), Roles: []string{witness}})

	var users, memberships []byte
	holders := map[string][]string{}
	for _, account := range accounts {
		users = fmt.Appendf(users, "%s:%s\n", account.Name, account.Hash)
		for _, role := range account.Roles {
			holders[role] = append(holders[role], account.Name)
		}
	}
	for _, role := range slices.Sorted(maps.Keys(holders)) {
		memberships = fmt.Appendf(memberships, "%s:%s\n", role, strings.Join(holders[role], ","))
	}
	roles, _ := vfs.ReadFile(filepath.Join(home, "config", "roles.yml")) // An image need not have it.
	for _, role := range append(slices.Clone(settings.Logins.Roles), node.Role{Name: witness, Cluster: []string{"monitor"}}) {
		definition, _ := json.Marshal(struct { // It holds only strings.
			Cluster []string               `json:"cluster,omitempty"`
			Indices []node.IndexPrivileges `json:"indices,omitempty"`
		}{role.Cluster, role.Indices})
		roles = fmt.Appendf(roles, "\n%q: %s\n", role.Name, definition)
	}
	return map[string][]byte{"users": users, "users_roles": memberships, "roles.yml": roles}, err
}

// applyToRealm looks at what each user may do, since the server only logs a role that it cannot use.
func (m *Member) applyToRealm(ctx context.Context, server *api, settings *node.Settings) (refused string, err error) {
	witness := *server
	witness.user = witnessOf(settings)
	if _, err := witness.localNode(ctx); err != nil {
		files, err := realmFiles(m.host, m.home, settings)
		if err == nil {
			err = m.writeConfig(files)
		}
		for ; err == nil; err = ctx.Err() {
			agent.Pause(ctx, steadyInterval)
			if _, err := witness.localNode(ctx); err == nil {
				break
			}
		}
		if err != nil {
			return "", err
		}
	}
	for _, account := range settings.Logins.Accounts {
		user := *server
		user.runAs = account.Name
		may, err := get[struct{ Cluster, Indices, Applications []json.RawMessage }](ctx, &user, "/_security/user/_privileges")
		if isRefusal(err) {
			return fmt.Sprintf("user %s: %v", account.Name, err), nil
		} else if err != nil {
			return "", err
		}
		if len(may.Cluster)+len(may.Indices)+len(may.Applications) == 0 {
			return fmt.Sprintf("user %s may do nothing, since its roles %s do not exist or name a privilege that does not", account.Name, strings.Join(account.Roles, ", ")), nil
		}
	}
	return "", nil
}
