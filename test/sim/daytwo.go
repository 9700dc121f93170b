package sim

// DayTwo is the first seed whose scripts also stop the cluster and move its volumes. Earlier seeds keep the scripts that they have always had.
const DayTwo = 1_000_001

// dayTwoShare divides the seeds of a run for those from DayTwo on.
const dayTwoShare = 4

// fixedClass allows no expansion.
const fixedClass = "fixed"

var dayTwoFaults = []Fault{
	{"toggle stopped", 10, edit(func(_ *Engine, spec *Spec, _ int) { spec.Stopped = !spec.Stopped })},
	{"edit volume class", 20, edit(func(_ *Engine, spec *Spec, _ int) {
		spec.VolumeClass = chooseOther([]string{fixedClass, storageClass}, spec.VolumeClass, 0)
	})},
	{"halve or double volume size", 10, edit(func(_ *Engine, spec *Spec, _ int) {
		spec.VolumeSize = chooseOther([]int64{1 << 30, 2 << 30}, spec.VolumeSize, 0)
	})},
}
