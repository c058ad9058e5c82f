package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// deferCollection puts off the first garbage collection until the heap holds
// 128 MB, which few releases reach. After it the heap may triple between two,
// until it nears 2 GiB.
func deferCollection() {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	const first, later = 3200, 200 // percent; the first is of the runtime's least heap, 4 MB
	const softLimit = 1600 << 20
	debug.SetGCPercent(first)
	debug.SetMemoryLimit(softLimit)
	runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, later)
}
