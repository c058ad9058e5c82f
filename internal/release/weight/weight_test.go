package weight

import (
	"math"
	"testing"

	"github.com/hookorder/hookorder/internal/release/graph"
)

func TestShiftsKeepTheOrderAndNeverWrapAround(t *testing.T) {
	role, account := &graph.Node{}, &graph.Node{}
	for _, c := range []struct {
		shift     func(Weights, int) Weights
		limit     int
		low, high int
	}{
		{Weights.Below, 0, -30, -10},
		{Weights.Below, -10, -40, -20},
		{Weights.Below, math.MinInt, math.MinInt, math.MinInt},
		{Weights.Above, math.MinInt, -30, -10},
		{Weights.Above, 5, 15, 35},
	} {
		if w := c.shift(Weights{role: -30, account: -10}, c.limit); w[role] != c.low || w[account] != c.high {
			t.Errorf("limit %d: got %d and %d", c.limit, w[role], w[account])
		}
	}
}
