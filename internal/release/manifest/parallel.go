package manifest

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// perWorker is how many documents are worth a goroutine. Most releases have fewer, and get none.
const perWorker = 200

// inParallel calls a function for each index below n. Parsing and writing are most of the work, and each document stands alone.
func inParallel(n int, work func(i int)) {
	var next atomic.Int64
	drain := func() {
		for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
			work(int(i))
		}
	}
	var helpers sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0)-1, n/perWorker) {
		helpers.Go(drain)
	}
	drain()
	helpers.Wait()
}
