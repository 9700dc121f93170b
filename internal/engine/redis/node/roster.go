package node

import (
	"cmp"
	"net"
	"slices"
	"strconv"

	"drover.dev/drover/internal/agent/protocol"
	"drover.dev/drover/internal/engine/redis/slots"
)

// The verbs by which the agents of a Redis stand in for the cluster bus.
const (
	// Greet swaps what two agents know.
	Greet protocol.Verb[Greeting, Greeting] = "redis/greet"
	// Amend changes a roster, as a CLUSTER command changes a server's table of nodes.
	Amend protocol.Verb[Amendment, protocol.Nothing] = "redis/amend"
)

// Term says who is primary. Of two, the one with the higher epoch holds.
type Term struct {
	ID    string `json:"id,omitempty"`
	Epoch uint64 `json:"epoch,omitempty"`
}

func (c Term) outranks(other Term) bool {
	return cmp.Or(cmp.Compare(c.Epoch, other.Epoch), cmp.Compare(c.ID, other.ID)) > 0
}

// Card is what an agent says of itself.
type Card struct {
	ID string `json:"id"`
	IP string `json:"ip"`
	// Announce is its address for Sentinels, which outlasts its pod. It is zero where there are none.
	Announce Announce `json:"announce,omitzero"`
	// Primary is the highest term that it knows of.
	Primary Term `json:"primary,omitzero"`
	// Joined means that it has been primary or replica, and from then on follows whoever has the highest term.
	Joined bool `json:"joined,omitempty"`

	// Sentinel is the ordinal of a Sentinel plus one, and Names whom that takes for primary.
	Sentinel int  `json:"sentinel,omitempty"`
	Names    Term `json:"names,omitzero"`
	// Silent means that the holder of the card has not heard from its owner lately.
	Silent bool `json:"silent,omitempty"`
}

// Follows is the ID of its primary, or "".
func (c *Card) Follows() string {
	if !c.Joined || c.Primary.ID == c.ID {
		return ""
	}
	return c.Primary.ID
}

// Address is where replicas and Sentinels dial its server.
func (c *Card) Address() Announce { return cmp.Or(c.Announce, Announce{Host: c.IP, Port: Port}) }

func (a Announce) String() string { return net.JoinHostPort(a.Host, strconv.Itoa(a.Port)) }

// Roster is to a Redis what nodes.conf is to a RedisCluster: who is there, and who leads. So a Redis is planned for as one shard.
type Roster struct {
	Self  Card   `json:"self"`
	Peers []Card `json:"peers,omitempty"`
}

// Greeting has the primary's card too, so that nobody follows one whose address it lacks.
type Greeting struct {
	From    Card `json:"from"`
	Primary Card `json:"primary,omitzero"`
}

// Amendment holds one change.
type Amendment struct {
	// ID and Follows are what the agent's were when it was observed.
	ID      string `json:"id"`
	Follows string `json:"follows,omitempty"`
	// Meet holds IPs, and Forget IDs.
	Meet   []string `json:"meet,omitempty"`
	Forget []string `json:"forget,omitempty"`
	// Join makes it a replica of the primary with that ID.
	Join string `json:"join,omitempty"`
	// Lead, unless 0, makes it primary with at least that epoch.
	Lead uint64 `json:"lead,omitempty"`
}

// Clone returns a copy that can be changed freely.
func (r *Roster) Clone() Roster { return Roster{r.Self, slices.Clone(r.Peers)} }

// Find returns the card with the given ID, or nil.
func (r *Roster) Find(id string) *Card {
	if id == r.Self.ID {
		return &r.Self
	}
	if at := slices.IndexFunc(r.Peers, func(card Card) bool { return card.ID == id }); at >= 0 {
		return &r.Peers[at]
	}
	return nil
}

// Leads reports whether this member has the highest term that it knows of.
func (r *Roster) Leads() bool { return r.Self.Primary.ID == r.Self.ID }

// Greeting is what to tell a peer.
func (r *Roster) Greeting() Greeting {
	greeting := Greeting{From: r.Self}
	if primary := r.Find(r.Self.Primary.ID); primary != nil {
		greeting.Primary = *primary
	}
	return greeting
}

// Hear takes in a peer's greeting.
func (r *Roster) Hear(greeting Greeting) {
	from := greeting.From
	if from.ID == r.Self.ID {
		return
	}
	if known := r.Find(from.ID); known != nil {
		*known = from
	} else {
		r.Peers = append(r.Peers, from)
	}
	if !from.Primary.outranks(r.Self.Primary) || from.Primary.ID == r.Self.ID {
		return
	}
	r.Self.Primary, greeting.Primary.Silent = from.Primary, true
	// The sender's word on where the primary is came with the term, and so is newer than that of a silent card.
	if known := r.Find(from.Primary.ID); known == nil {
		r.Peers = append(r.Peers, greeting.Primary)
	} else if known.Silent {
		*known = greeting.Primary
	}
}

// Lead makes this member primary, with an epoch above all that it knows of and no less than the given one.
func (r *Roster) Lead(epoch uint64) {
	epoch = max(epoch, r.Self.Primary.Epoch+1)
	for _, peer := range r.Peers {
		epoch = max(epoch, peer.Names.Epoch+1)
	}
	r.Self.Primary, r.Self.Joined = Term{r.Self.ID, epoch}, true
}

// Announce changes this agent's address for Sentinels. They take a primary's new one only with a new epoch.
func (r *Roster) Announce(address Announce) {
	if r.Self.Announce != address && r.Leads() {
		r.Self.Primary.Epoch++
	}
	r.Self.Announce = address
}

// Amend does all of an amendment but Meet. It returns why it cannot, or "".
func (r *Roster) Amend(change *Amendment, holdsKeys bool) (refusal string) {
	switch {
	case change.ID != r.Self.ID:
		return "another member answers at its address"
	case change.Lead > 0 && !r.Leads() && change.Follows != r.Self.Follows():
		return "its role has changed since it was observed"
	case change.Lead > 0 && !r.Leads():
		r.Lead(change.Lead)
	case change.Join != "" && change.Join != r.Self.Primary.ID:
		return "it knows of another primary"
	case change.Join != "" && !r.Self.Joined && holdsKeys:
		return "it holds keys, which it would lose"
	case change.Join != "":
		r.Self.Joined = true
	}
	r.Peers = slices.DeleteFunc(r.Peers, func(card Card) bool { return card.ID != r.Self.Primary.ID && slices.Contains(change.Forget, card.ID) })
	return ""
}

// View shows the members as one shard whose primary owns every slot. It leaves out Sentinels.
func (r *Roster) View() View {
	view := make(View, 0, 1+len(r.Peers))
	for _, card := range append([]Card{r.Self}, r.Peers...) {
		entry := Entry{ID: card.ID, IP: card.IP, Myself: card.ID == r.Self.ID, Follows: card.Follows(), Unlinked: card.Silent}
		if card.ID == r.Self.Primary.ID {
			entry.Follows, entry.Epoch, entry.Slots = "", r.Self.Primary.Epoch, slots.All()
		}
		if card.Sentinel == 0 && card.ID != "" {
			view = append(view, entry)
		}
	}
	return view
}
