package fix_test

import (
	"testing"

	"github.com/hookorder/hookorder/test/fixture"
)

func TestRepairs(t *testing.T) { fixture.Repairs(t) }
