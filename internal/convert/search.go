package convert

import (
	"fmt"
	"regexp"
	"slices"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/engine/search"
	"drover.dev/drover/internal/engine/search/node"
)

// The API's bounds.
const (
	maxNodeSets, maxSetMembers = 16, 256
	maxNamesTogether           = 44
	maxKeystore, maxPlugins    = 16, 32
)

var (
	imageReference  = regexp.MustCompile(`^\S{0,512}$`)
	pluginReference = regexp.MustCompile(`^[A-Za-z0-9][!-~]{0,999}$`)
)

// searchDraft is what all sources of search clusters share.
type searchDraft struct {
	*draft
	*v1.SearchClusterSpec
	dialect *node.Dialect
}

// startSearch reads the release from a mapping with a version and an image.
func (c *conversion) startSearch(s *source, dialect *node.Dialect, release *field, fallback string) searchDraft {
	d := asSearch(c.startResource(search.Driver, s), dialect)
	image, version := release.at("image"), release.at("version")
	if d.Image = image.word(); !imageReference.MatchString(d.Image) {
		image.fail("it must be an image reference")
	}
	if _, tag := splitImage(d.Image); !version.filled && image.filled {
		d.setVersion(image, tag, fallback)
	} else {
		d.setVersion(version, version.word(), fallback)
	}
	return d
}

func asSearch(d *draft, dialect *node.Dialect) searchDraft {
	spec := &d.cluster.(*v1.SearchCluster).Spec
	spec.Distribution = v1.SearchDistribution(dialect.Name)
	return searchDraft{d, spec, dialect}
}

// sets makes a node set for each item of a list.
func (d searchDraft) sets(from *field) []*field {
	items := from.items()
	d.makeSets(from, len(items))
	return items[:len(d.NodeSets)]
}

// makeSets makes room for all node sets at once, so that pointers to them last. It makes none if the count is refused.
func (d searchDraft) makeSets(from *field, count int) {
	if count == 0 || count > maxNodeSets {
		from.fail(fmt.Sprintf("it must give 1 to %d node sets", maxNodeSets))
		return
	}
	d.NodeSets = make([]v1.NodeSet, count)
	for i := range d.NodeSets {
		d.NodeSets[i].Config = v1.Config{}
	}
}

// size names a set whose roles are known, and counts its members.
func (d searchDraft) size(set *v1.NodeSet, name, count *field) {
	guess := "nodes"
	if roles := node.Roles(set.Roles); roles.Master() && !roles.Data() {
		guess = "masters"
	} else if roles.Data() && !roles.Master() {
		guess = "data"
	}
	set.Name = fitName(name, guess, maxNamesTogether-len(d.cluster.GetName()), func(candidate string) bool {
		return !slices.ContainsFunc(d.NodeSets, func(other v1.NodeSet) bool { return other.Name == candidate })
	})
	set.Members = count.within(count.count(0), 0, maxSetMembers)
	group := "search-" + set.Name
	d.groups[d.sourceName+"-es-"+name.value] = group
	if name.value != d.sourceName {
		d.groups[name.value] = group
	}
}

// addRole leaves out one that Drover does not offer.
func (d searchDraft) addRole(set *v1.NodeSet, from *field, role string) {
	if role == d.dialect.Master {
		role = node.Master
	}
	if !slices.Contains(d.dialect.Roles, role) {
		from.note(Dropped, fmt.Sprintf("Drover has no role %q for %s", role, d.dialect.Name))
	} else if !slices.Contains(set.Roles, role) {
		set.Roles = append(set.Roles, role)
	}
}

// ephemeral is for a set whose data is in an emptyDir.
func ephemeral(set *v1.NodeSet, from *field) {
	if node.Roles(set.Roles).Master() {
		from.guess("masters need volumes, so this set has them")
		return
	}
	set.Storage = v1.NodeSetStorage{Ephemeral: new(true)}
}

func setResources(set *v1.NodeSet, from *field) {
	if read := resources(from); read.Requests != nil || read.Limits != nil {
		set.Resources = &read
	}
}

// setStorage gives a set the volumes that a reader of whole clusters found.
func setStorage(set *v1.NodeSet, from *field, storage v1.Storage) {
	if storage.Ephemeral {
		ephemeral(set, from)
	} else {
		set.Storage = v1.NodeSetStorage{Size: storage.Size, ClassName: storage.ClassName}
	}
}

// settingsOf reads a mapping, or the text of a settings file.
func (d searchDraft) settingsOf(into v1.Config, from *field) {
	from.loadText()
	for _, entry := range flatten(from) {
		d.setting(into, entry)
	}
}

const noDemo = "Drover sets up security itself, with none of the demo's certificates and users"

// setting carries one over. That which turns security off becomes auth.disabled.
func (d searchDraft) setting(into v1.Config, entry leaf) {
	var open bool
	switch entry.name {
	case "xpack.security.enabled":
		open = !entry.flag(true)
	case "plugins.security.disabled":
		open = entry.flag(false)
	case "plugins.security.allow_unsafe_democertificates":
		entry.drop(noDemo)
		return
	default:
		d.configure(into, entry.name, entry.field)
		return
	}
	if open {
		d.disableAuth(entry.field)
	} else {
		d.mayLogIn(entry.field)
	}
}

// disableAuth is for a field that turns security off in so many words.
func (d searchDraft) disableAuth(from *field) {
	d.Auth.Auth = v1.Auth{Disabled: true}
	from.guess("became auth.disabled, which turns off the login and TLS of the whole cluster")
}

func (d searchDraft) addKeystore(name *field) {
	if !name.filled || len(d.Keystore) == maxKeystore {
		return
	}
	if secret := (v1.KeystoreSource{SecretName: name.reference()}); !slices.Contains(d.Keystore, secret) {
		d.Keystore = append(d.Keystore, secret)
	}
}

func (d searchDraft) addPlugin(from *field) { d.addPluginNamed(from, from.word()) }

func (d searchDraft) addPluginNamed(from *field, plugin string) {
	switch {
	case looksSecret("", plugin):
		from.drop(withheld)
	case !pluginReference.MatchString(plugin) || len(d.Plugins) == maxPlugins:
		from.drop(fmt.Sprintf("Drover takes up to %d names, coordinates or URLs", maxPlugins))
	case !slices.Contains(d.Plugins, plugin):
		d.Plugins = append(d.Plugins, plugin)
	}
}
