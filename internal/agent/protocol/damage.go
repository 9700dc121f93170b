package protocol

// AsideDir, on the volume, holds files that were in doubt. Drover never deletes them.
const AsideDir = "drover/aside"

// Mend tells an agent what to do about the Damage that it reports.
const Mend Verb[Repair, Nothing] = "mend"

// Damage is what keeps an engine from starting on its files.
type Damage struct {
	What string `json:"what"`
	// Lost estimates the bytes that a salvage would not bring back. It orders damaged copies.
	Lost int64 `json:"lost,omitempty"`
	// Aside is how many bytes had been set aside when it was found. It tells this damage from an earlier one that reads the same.
	Aside int64 `json:"aside,omitempty"`
}

// Repair sets the damaged files aside. The member then starts empty, or with all that can be salvaged.
type Repair struct {
	// Of is the damage as it was observed. An agent that has found other damage since refuses.
	Of      Damage `json:"of"`
	Salvage bool   `json:"salvage,omitempty"`
}

// Aside sums up what is in AsideDir. Why is the cause of the latest incident.
type Aside struct {
	Bytes int64  `json:"bytes,omitempty"`
	Why   string `json:"why,omitempty"`
}
