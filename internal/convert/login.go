package convert

import (
	"regexp"

	v1 "drover.dev/drover/api/v1"
)

// login is settled last, since any part of a source may set a password by the back door.
type login struct {
	auth *v1.Auth
	// openBy is the field by which the source has no login, and doubtedBy one by which it may have one after all.
	openBy, doubtedBy *field
}

var (
	loginSetting  = regexp.MustCompile(`(?i)^(requirepass|user|aclfile|include)$|authProvider|RequireClient|enforce\.auth|\.security\.authc\.`)
	loginVariable = regexp.MustCompile(`(?i)password|auth|_acl|security`)
	loginOption   = regexp.MustCompile(`(?i)requirepass|aclfile|jaas|sasl`)
)

// withoutLogin records that the field, or its absence, lets clients in with no password.
func (d *draft) withoutLogin(auth *v1.Auth, from *field) { d.login.auth, d.login.openBy = auth, from }

// mayLogIn records fields that, where they hold something, could demand a login in a way that convert does not follow.
func (d *draft) mayLogIn(fields ...*field) {
	if from := first(fields...); from.filled && d.login.doubtedBy == nil {
		d.login.doubtedBy = from
	}
}

// settleLogin turns authentication off only if nothing in the source speaks against that.
func (d *draft) settleLogin() {
	for _, s := range d.settings {
		if loginSetting.MatchString(s.name) {
			d.mayLogIn(s.from)
		}
	}
	switch open, doubt := d.login.openBy, d.login.doubtedBy; {
	case open == nil || d.login.auth.Disabled:
	case doubt != nil:
		open.guess("gives no login, but " + doubt.path() + " may, so Drover generates a password")
	default:
		d.login.auth.Disabled = true
		open.guess("gives no login, so auth is disabled as in the source; remove auth to have a password generated")
	}
}
